"""Strategies, constraints, engine nodes and dedupe-ports keep TensorFlow's results."""

import json
from pathlib import Path

import pytest
import random_graphs
from models import op_list
from notation import parse
from oracle import Baseline, GraphDef, Step

EXAMPLES = Path(__file__).parents[3] / "examples"
X = {"x": [1.0, -2.0]}
OPTIONS = [
    "--strategy connected",
    "--strategy connected --min-size 2 --max-size 4",
    "--max-size 3 --max-segments 5",
    "--stateful",
    "--stateful --strategy connected",
]


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("seed", range(20))
def test_random_graphs_keep_results(graft, seed, options):
    made = random_graphs.generate(seed)
    scenario = made.declared if seed % 2 else made.bare
    result = graft.partition(made.graph, *op_list(made.graph, seed), *scenario.options, *options.split())
    Baseline(made.graph, scenario.steps).check(result.model)


def test_stateful_ops_move_but_not_handles_or_random_streams(graft):
    graph = parse("""x = Placeholder(); v = VarHandleOp() {shape=[2], shared_name='v'}
        set = AssignVariableOp(v, x); add = AssignAddVariableOp(v, x, ^set); read = ReadVariableOp(v, ^add)
        shape = Const() {value=[2], dtype='int32'}; noise = RandomUniform(shape) {T='int32', seed=3}
        out = AddV2(read, noise)""")
    result = graft.partition(graph, "--except", "Erf", "--stateful")
    assert result.segments == [{"set", "add", "read", "out"}]
    assert "not constants" in result.reasons["v"]
    Baseline(graph, [Step(["out"], X)] * 2).check(result.model)


def test_a_constant_stays_with_its_group_on_the_host(graft):
    graph = parse("x = Placeholder(); k = Const() {value=1.0}; a = AddV2(x, k); u = Erf(a); out = Neg(u)")
    result = graft.partition(graph, "--except", "Erf", "--group", "k+out")
    assert [(each["nodes"], each["weights"]) for each in result.report["segments"]] == [(["a"], ["k"])]
    Baseline(graph, [Step(["out"], X)]).check(result.model)


def test_a_full_type_goes_when_its_outputs_do(graft):
    graph = with_repeated_ports("PartitionedCall")
    for node in graph.node:
        if node.name == "same":
            node.experimental_type.type_id = "TFT_PRODUCT"
            node.experimental_type.args.extend(type(node.experimental_type)() for _ in range(3))
    made = GraphDef.FromString(graft.rewrite("run", graph, "--passes", "dedupe-ports"))
    (call,) = (node for node in made.node if node.name == "same")
    assert len(call.attr["Tout"].list.type) == 2 and not call.HasField("experimental_type")


def with_repeated_ports(op: str) -> GraphDef:
    """Two calls of f(a, b) = (a - 2b, the same, -b), of which only the first repeats an input."""
    graph = parse("x = Placeholder(); y = Neg(x); out = AddN(same, same:1, same:2, other:1, other:2)")
    function = graph.library.function.add()
    function.signature.name = "f"
    function.attr["_noinline"].b = op != "f"
    body = "d = AddV2(b, b); s = Sub(a, d:z:0); i = Identity(s:z:0); n = Neg(b)"
    function.node_def.extend(parse(body).node)
    for name in "ab":
        function.signature.input_arg.add(name=name, type=1)
    for name, source in (("p", "s:z:0"), ("q", "i:output:0"), ("r", "n:y:0")):
        function.signature.output_arg.add(name=name, type=1)
        function.ret[name] = source
    for name, inputs in (("same", "xx"), ("other", "xy")):
        call = graph.node.add(name=name, op=op, input=list(inputs))
        if op != "f":
            call.attr["f"].func.name = "f"
            call.attr["Tin"].list.type.extend([1] * 2)
            call.attr["Tout"].list.type.extend([1] * 3)
    return graph


@pytest.mark.parametrize("op", ["PartitionedCall", "f"])
def test_dedupe_ports(graft, op):
    graph = with_repeated_ports(op)
    saved = graft.rewrite("run", graph, "--passes", "dedupe-ports")
    result = GraphDef.FromString(saved)
    signatures = [function.signature for function in result.library.function]
    assert sorted((len(each.input_arg), len(each.output_arg)) for each in signatures) == [(1, 2), (2, 2)]
    assert graft.rewrite("run", saved, "--passes", "dedupe-ports") == saved
    Baseline(graph, [Step(["out"], X)]).check(saved)


def test_dedupe_ports_keeps_fetched_outputs(graft):
    graph = with_repeated_ports("PartitionedCall")
    saved = graft.rewrite("run", graph, "--passes", "dedupe-ports", "--outputs", "same:1,same:2")
    Baseline(graph, [Step(["same:1", "same:2"], X)]).check(saved)


def test_example_back_end(graft):
    done = graft(
        "partition", EXAMPLES / "tiny_model.pb", "--backend", EXAMPLES / "gpu.backend.json", "--json"
    )
    assert [segment["backend"] for segment in json.loads(done.stdout)["segments"]] == ["gpu"]
    assert not done.stderr
