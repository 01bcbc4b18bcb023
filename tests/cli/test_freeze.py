"""Freezing: its options, its report and its messages. The interop tests compare results in TensorFlow."""

import json
import shutil
import struct
from pathlib import Path

import pytest
from folders import contents
from graphdefs import field

EXAMPLES = Path(__file__).parents[2] / "examples"
SHARD = "variables.data-00000-of-00001"
BIAS = struct.pack("<3f", 0.5, 0, -0.5)


@pytest.fixture
def variables(graft) -> Path:
    return shutil.copytree(EXAMPLES / "tiny_saved_model", graft.folder / "model") / "variables"


def test_the_report_names_the_signatures_tensors(graft, variables):
    before = contents(variables.parent)
    assert graft("freeze", "model", "-o", "out.pb").stdout.splitlines()[:3] == [
        'Froze 2 variables (60 B) of the signature "serving_default"',
        "  input   x is the tensor serving_default_x:0",
        "  output  y is the tensor StatefulPartitionedCall_1:0",
    ]
    assert BIAS in (graft.folder / "out.pb").read_bytes()
    assert contents(variables.parent) == before
    report = json.loads(graft("freeze", "model", "-o", "out.pbtxt", "--json").stdout)
    assert report["inputs"] == [{"key": "x", "tensor": "serving_default_x:0"}]
    assert (report["signature"], report["variables"], report["bytes"]) == ("serving_default", 2, 60)
    graft("diff", "out.pb", "out.pbtxt")


def test_split_and_extract_say_what_they_froze(graft, variables):
    done = graft("split", "model", "-o", "stages", "--except", "Softmax", "--json")
    assert "froze 2 variables" in done.stderr
    plan = json.loads(done.stdout)
    assert [stage["backend"] for stage in plan["stages"]] == ["default", "host"]
    assert plan["frozen"]["outputs"][0]["tensor"] in plan["stages"][1]["outputs"]
    done = graft("extract", "model", "-o", "bias.pb", "--outputs", "bias/Read/ReadVariableOp")
    assert "froze 1 variable " in done.stderr
    assert BIAS in (graft.folder / "bias.pb").read_bytes()


def test_simplify_keeps_variables_and_points_to_freeze(graft, variables):
    assert "graft freeze" in graft("simplify", "model", "-o", "small").stderr
    assert contents(graft.folder / "small/variables") == contents(variables)


@pytest.mark.parametrize("command", ["freeze", "split"])
@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        (SHARD, None, f"{SHARD}: cannot open it"),
        (SHARD, lambda data: data[:20], f"{SHARD}: it ends too soon"),
        (SHARD, lambda data: data.replace(BIAS, bytes(12)), f"{SHARD}: the checksum is wrong"),
        ("variables.index", None, "variables.index, is missing"),
        ("variables.index", lambda data: data[:-9], "variables.index: it is truncated"),
        ("variables.index", lambda data: data.replace(b"bias", b"bean"), "variables.index: it is damaged"),
    ],
)
def test_a_bad_checkpoint_is_named(graft, variables, command, file, damage, message):
    if damage:
        (variables / file).write_bytes(damage((variables / file).read_bytes()))
    else:
        (variables / file).unlink()
    found = graft(command, "model", "-o", "out", status=1).stderr
    assert message in found and (file != SHARD or 'variable "' in found)
    assert not (graft.folder / "out").exists()


def test_a_signature_that_changes_a_variable_is_refused(graft, variables):
    message = graft("freeze", "model", "-o", "out.pb", "--signature", "nudge", status=1).stderr
    assert '(AssignAddVariableOp): it changes the variable "bias"' in message


def test_what_has_to_be_named_is_bad_usage(graft, variables):
    message = graft("freeze", "model", "-o", "out.pb", "--signature", "serve", status=2).stderr
    assert '"nudge"' in message and '"serving_default"' in message
    assert (
        "outputs must be named" in graft("freeze", EXAMPLES / "tiny_model.pb", "-o", "o.pb", status=2).stderr
    )
    # A SavedModel's message is its version and then its meta graph.
    message = (variables.parent / "saved_model.pb").read_bytes()
    graft.write("alone.meta", message[5:])
    assert message == field(1, 1) + field(2, message[5:])
    assert "has no checkpoint" in graft("freeze", "alone.meta", "-o", "out.pb", status=2).stderr
    graft("freeze", "alone.meta", "-o", "out.pb", "--checkpoint", "model")
    message = graft("freeze", EXAMPLES / "tiny_model.onnx.pbtxt", "-o", "out.onnx", status=1).stderr
    assert "only TensorFlow's models" in message


@pytest.mark.parametrize(
    "named",
    [
        "run/é 1.ckpt-7",
        "run/é 1.ckpt-7.index",
        "run/é 1.ckpt-7.data-00000-of-00001",
        "run/",
        "run/checkpoint",
    ],
)
def test_a_checkpoint_may_be_named_in_any_usual_way(graft, variables, named):
    graft("freeze", "model", "-o", "expected.pb")
    run = variables.rename(graft.folder / "run")
    for file in list(run.iterdir()):
        file.rename(run / f"é 1.ckpt-7{file.suffix}")
    lines = [r'model_checkpoint_path: "D:\\old\\\303\251 1.ckpt-7"', "all_model_checkpoint_timestamps: 1.5e9"]
    (run / "checkpoint").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    assert "1.ckpt-7" in graft("freeze", "model", "-o", "out.pb", "--checkpoint", named).stdout
    assert (graft.folder / "out.pb").read_bytes() == (graft.folder / "expected.pb").read_bytes()


@pytest.mark.posix
def test_private_weights_stay_private(graft, variables):
    (variables / SHARD).chmod(0o600)
    graft("freeze", "model", "-o", "out.pb")
    assert (graft.folder / "out.pb").stat().st_mode & 0o777 == 0o600


def test_the_frozen_graph_does_not_replace_the_model(graft, variables):
    before = contents(variables.parent)
    for target in ("model", "model/saved_model.pb", variables / "variables.index", variables / SHARD):
        assert graft("freeze", "model", "-o", target, status=None).returncode
    assert contents(variables.parent) == before


def test_variables_cost_no_more_than_the_constants_that_they_become(graft):
    def seconds(model):
        report = graft(
            "partition", model, "--except", "Softmax", "--shape", "serving_default_x=1x4", "--json"
        ).stdout
        return json.loads(report)["cost"]["host_seconds"]

    model = EXAMPLES / "tiny_saved_model"
    graft("freeze", model, "-o", "frozen.pb")
    # The SavedModel also saves, restores and nudges its variables.
    assert 0 < seconds(model) < 100 * seconds("frozen.pb")
