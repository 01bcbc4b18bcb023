"""The methods that run the command's jobs must agree with the command."""

import inspect
import itertools
import json
import re
import subprocess
import sys
from pathlib import Path

import graft
import onnx
import pytest
from folders import contents
from graft import _core, _jobs
from models import META_GRAPH

METHODS = {
    "partition": ["plan", "partition"],
    "convert": ["set_sizes"],
    "draw": ["draw", "picture"],
}
LOADING = {"from": "format", "tags": "tags", "op-list": "op_list"}
# Python has these in other forms: a path or save(), .data, and to_notation().
ELSEWHERE = {"output", "json", "nodes", *LOADING}
PYTHON_ONLY = {"supports", "accepts", "backends"}


@pytest.mark.parametrize("command", sorted({command for command, _, _ in _core.options()}))
def test_the_keywords_are_the_commands_options(command):
    options = {option for each, option, _ in _core.options() if each == command} - ELSEWHERE
    for method in METHODS.get(command, [command]):
        parameters = inspect.signature(getattr(graft.Graph, method)).parameters.values()
        keywords = {each.name for each in parameters if each.kind is each.KEYWORD_ONLY} - PYTHON_ONLY
        assert {_jobs.option_of(keyword) for keyword in keywords} == options, method
    assert set(LOADING.values()) <= set(inspect.signature(graft.load).parameters)


def test_every_command_is_there(cli):
    commands = re.findall(r"^  (\w+)  ", cli("--help").stdout, re.MULTILINE)
    assert len(commands) > 10
    assert {name for name in commands if not hasattr(graft.Graph, name)} == {"convert", "backends"}


@pytest.mark.parametrize(
    ("command", "path", "keywords", "flags"),
    [
        ("simplify", "export.onnx", {}, ""),
        ("simplify", "export.onnx", {"dims": {"batch": 1}, "backend": "qnn"}, "--dim batch=1 --backend qnn"),
        ("simplify", "export.onnx", {"dims": {"batch": (1, 8)}, "exact": True}, "--dim batch=1..8 --exact"),
        ("simplify", "export.onnx", {"shapes": {"x": ("n", 2, 2)}}, "--shape x=nx2x2"),
        (
            "simplify",
            "frozen.pb",
            {"outputs": ["conv2/Relu"], "skip": {"weights"}},
            "--outputs conv2/Relu --skip weights",
        ),
        ("partition", "frozen.pb", {"except_": ["MaxPool"], "min_size": 3}, "--except MaxPool --min-size 3"),
        ("partition", "frozen.pb", {"ops": [], "engine": False, "name": None}, "--ops ,"),
        (
            "partition",
            "frozen.pb",
            {"pin": {"conv1/*": None, "dense/*": "default"}},
            "--pin conv1/*,dense/*=default",
        ),
        (
            "partition",
            "frozen.pb",
            {"group": [["conv1/Relu", "conv1/MaxPool"]], "except_": "MaxPool"},
            "--group conv1/Relu+conv1/MaxPool --except MaxPool",
        ),
        (
            "partition",
            "export.onnx",
            {"stages": 2, "link": 2e9, "dims": "batch=4"},
            "--stages 2 --link 2000000000 --dim batch=4",
        ),
        ("partition", "export.onnx", {"why": ("h", "y"), "except_": "Erf"}, "--why h,y --except Erf"),
    ],
)
def test_an_edit_gives_the_commands_model_and_reports(cli, command, path, keywords, flags):
    graph, out = graft.load(path), "out" + Path(path).suffix
    report = getattr(graph, command)(**keywords)
    assert cli(command, path, "-o", out, *flags.split()).stdout == f"{report}\n\nWrote {out}\n"
    assert graph.to_bytes() == Path(out).read_bytes()
    assert report.data == json.loads(cli(command, path, "-o", out, *flags.split(), "--json").stdout)


def test_a_plan_changes_nothing(model):
    before = model.to_bytes()
    plan = model.plan(except_="Erf", exact=True, simplify=True, dims={"batch": 1})
    assert model.to_bytes() == before
    assert model.inputs[0].shape == ("batch", 2, 2)
    assert [(each.inputs, each.outputs) for each in plan.segments] == [
        (["x"], ["h", "scaled"]),
        (["h", "erf"], ["y"]),
    ]
    assert [each[:2] for each in plan.left_out] == [("erf", "Erf")]
    assert plan.lower_bound == 2
    assert repr(plan) == "<graft.Plan 2 segments, 6 of 7 nodes>"


def test_split_writes_the_commands_folder(cli, model, folder):
    before = model.to_bytes()
    split = model.split(folder / "ours", except_="Erf", simplify=True, exact=True)
    cli("split", "export.onnx", "-o", "theirs", "--except", "Erf", "--simplify", "--exact")
    assert contents(folder / "ours") == contents(folder / "theirs")
    assert split.data == json.loads((folder / "ours/plan.json").read_text())
    assert [(each.path.exists(), each.backend) for each in split.stages] == [
        (True, "default"),
        (True, "host"),
        (True, "default"),
    ]
    assert model.to_bytes() == before


def without_names():
    graph = graft.create("onnx")
    tensor = graph.add_input("x", "float32", (2,))
    for op in ("Neg", "Erf", "Neg"):
        (tensor,) = graph.add_node(op, [tensor]).outputs
    graph.add_output(tensor)
    return graph


def ends_of(proto):
    return [each.name for each in proto.graph.input], [each.name for each in proto.graph.output]


@pytest.mark.parametrize("names_nodes", [True, False])
def test_stages_have_the_plans_names_for_nameless_tensors(names_nodes):
    graph = without_names()
    for node in graph if not names_nodes else ():
        node.name = ""
    before, names = graph.to_bytes(), ["x", *(node.outputs[0].name for node in graph)]
    stages = graph.split("stages", except_="Erf").stages
    expected = [([first], [second]) for first, second in itertools.pairwise(names)]
    assert [(each.inputs, each.outputs) for each in stages] == expected
    assert [ends_of(onnx.load(each.path)) for each in stages] == expected
    assert graph.to_bytes() == before


def test_options_take_nodes_and_tensors_that_nobody_named():
    graph = without_names()
    first, erf, last = graph.nodes
    assert [graph.node(node.name) for node in graph] == graph.nodes
    assert [each.nodes for each in graph.plan(pin=[first]).segments] == [[erf.name, last.name]]
    expected = [first.outputs[0].name], [erf.outputs[0].name]
    graph.extract(inputs=first.outputs, outputs=erf.outputs)
    assert ends_of(graph.to_proto()) == expected


def test_an_output_is_always_a_file(model):
    assert model.split("-", except_="Erf").stages[0].path.exists()
    model.draw(".dot")
    assert Path(".dot").read_text() == str(model.picture("dot")) + "\n"


def test_a_meta_graph_keeps_its_signatures_until_it_is_cut():
    graph = graft.load(META_GRAPH, format="metagraph")
    before = graph.to_bytes()
    assert len(graph.split("stages", ops="Neg").stages) == 2
    with pytest.raises(graft.NotFoundError):
        graph.extract(outputs="y", types={"nothing": "float32"})
    assert (graph.format, graph.to_bytes()) == ("metagraph", before)
    assert [each.name for each in graph.inputs + graph.outputs] == ["x", "z"]
    graph.extract(outputs=[graph.tensor("y")])
    assert (graph.format, [node.name for node in graph]) == ("graphdef", ["x", "y"])


def test_run_info_and_draw_say_what_the_command_says(cli, frozen, capsys):
    assert f"{frozen.info(list_shapes=True)}\n" == cli("info", "frozen.pb", "--shapes").stdout
    assert frozen.to_notation() == cli("info", "frozen.pb", "--nodes").stdout
    cli("draw", "frozen.pb", "-o", "theirs.dot", "--except", "MaxPool")
    frozen.draw("ours.dot", except_="MaxPool")
    assert (
        Path("ours.dot").read_text()
        == Path("theirs.dot").read_text()
        == f"{frozen.picture('dot', except_='MaxPool')}\n"
    )
    done = cli("run", "frozen.pb", "-o", "out.pb", "--passes", "sort,partition(ops=Relu)", "--dump")
    assert f"{frozen.run(['sort', 'partition(ops=Relu)'], dump=True)}\n" == done.stdout
    assert capsys.readouterr().err == done.stderr
    assert graft.backends()["qnn"] == json.loads(cli("backends", "qnn").stdout)


def test_check_and_diff_give_verdicts(cli, frozen):
    other = graft.load("frozen.pb")
    assert frozen.check() and frozen.diff(other).same and frozen.diff(frozen).same
    other.node("conv1/Relu").op = "Rulu"
    other.save("other.pb")
    other = graft.load("other.pb")
    diff, check = frozen.diff(other), other.check()
    assert not diff.same and not check
    assert (
        diff.differences
        == str(diff).splitlines()
        == cli("diff", "frozen.pb", "other.pb", status=1).stdout.splitlines()
    )
    assert len(check.problems) == 1 and "Rulu" in check.problems[0]
    assert cli("check", "other.pb", status=1).stderr.startswith(f"{check}\n")


def test_a_notebook_gets_a_picture_or_else_the_repr(model, monkeypatch):
    assert "<svg" in model._repr_svg_()
    assert "graft_segment_1" in model.picture(except_="Erf")._repr_svg_()
    monkeypatch.setenv("PATH", "")
    assert model._repr_svg_() is None
    with pytest.raises(graft.FileError, match="needs Graphviz"):
        model.draw("model.svg")


def test_times_may_be_a_mapping(model):
    for slow, first in (("flat", "flat"), ("y", "doubled")):
        times = {node.name: 1.0 if node.name == slow else 1e-3 for node in model}
        assert model.plan(stages=2, times=times, dims={"batch": 1}).segments[0].nodes[-1] == first


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"min_sise": 2}, TypeError, "did you mean 'min_size'"),
        ({"output": "out.onnx"}, TypeError, "unexpected keyword argument 'output'"),
        ({"min_size": 3, "max_size": 2}, graft.ArgumentError, "^min_size 3 is above max_size 2"),
        ({"min_size": True}, TypeError, "min_size: expected a name or a number"),
        ({"min_size": -1}, ValueError, "min_size"),
        ({"ops": "Neg", "except_": "Erf"}, graft.ArgumentError, "only one of ops, except_ and backend"),
        ({"outputs": ["y,h"]}, graft.ArgumentError, "several names"),
        ({"outputs": "y\0"}, graft.ArgumentError, "null character"),
        ({"outputs": "no --ops"}, graft.NotFoundError, '"no --ops"'),
        ({"dims": {"bach": 1}}, KeyError, 'did you mean "batch"'),
        ({"backend": "qnn"}, graft.UnsupportedError, 'fix them with dims={"batch": N}'),
        ({"backend": []}, graft.ArgumentError, "empty"),
        ({"backend": "npu.json"}, FileNotFoundError, "npu.json"),
        ({"backend": {"op": []}}, graft.InvalidError, 'did you mean "ops"'),
        ({"supports": "Neg"}, TypeError, "callable"),
    ],
)
def test_a_mistake_raises(model, keywords, error, message):
    with pytest.raises(error, match=message):
        model.partition(**keywords)
    assert model.to_bytes() == Path("export.onnx").read_bytes()


def test_a_warning_blames_the_callers_line(model):
    with pytest.warns(graft.GraftWarning, match='^ops: "Erff".*"Erf"') as caught:
        model.plan(ops=["Erff"])
    assert caught[0].filename == __file__


@pytest.mark.filterwarnings("error")
def test_a_warning_that_raises_undoes_the_edit(model):
    with pytest.raises(graft.GraftWarning):
        model.partition(except_="Erff")
    assert model.to_bytes() == Path("export.onnx").read_bytes()


def test_the_main_job_needs_no_other_package():
    script = """import graft
model = graft.load("export.onnx")
model.simplify(dims={"batch": 1}, backend="qnn")
print(model.plan(backend="qnn"))
print(model.split("stages", backend="qnn"), model.tensor("w").memoryview().nbytes)"""
    done = subprocess.run([sys.executable, "-S", "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout.endswith("stages/plan.json 32\n")
