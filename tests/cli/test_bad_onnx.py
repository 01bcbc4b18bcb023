"""A broken model gets a message that names the fault, and nothing is written."""

import random
import subprocess

import onnx_text
import pytest
import random_models
from onnx import TensorProto, helper

HEAD = "g (float[2] x, bool c) => (float[2] r)"
FUNCTION = '<domain: "my", opset_import: ["": 21, "my": 1]>'
IF = "r = If(c) <then_branch = t () => (p) {{ {} }}, else_branch = e () => (q) {{ q = Neg(x) }}>"
CASES = {
    "dangling input": ("{ relu = Relu(x) r = Neg(rellu) }", ['"r" (Neg)', '"rellu"', 'did you mean "relu"']),
    "dangling output": ("{ s = Relu(x) }", ["output 0", '"r"']),
    "dangling capture": (f"{{ {IF.format('p = Neg(lost)')} }}", ["then_branch", '"lost"']),
    "defined twice": ("{ r = Relu(x) r = Neg(x) }", ['"r" is defined twice', "Neg"]),
    "input defined again": ("{ x = Constant <value_int = 1> () r = Neg(x) }", ['"x" is defined twice']),
    "cycle": ("{ a = Add(x, r) r = Neg(a) }", ["cycle", '"a"', '"r"']),
    "cycle through a capture": (f"{{ a = Neg(r) {IF.format('p = Neg(a)')} }}", ["cycle", '"a"']),
    "recursion": (
        f"{{ r = my.F(x) }} {FUNCTION} F (a) => (b) {{ b = my.G(a) }}"
        f"{FUNCTION} G (a) => (b) {{ b = my.F(a) }}",
        ['"my.F" is recursive', '"my.G"'],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_the_message_names_the_fault(graft, name):
    text, expected = CASES[name]
    path = graft.write("in.onnx", onnx_text.parse(f"{HEAD} {text}", my=1))
    message = graft("partition", path, "-o", "out.onnx", "--except", "Erf", status=1).stderr
    assert all(part in message for part in expected), message
    assert list(graft.folder.iterdir()) == [path]
    graft("check", path, status=1)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{ r = Relu <T = 1> (x) }", 'no attribute "T"'),
        ("<float[3] w = {1, 2, 3}> { r = Add(x, w) }", "the shapes of its inputs are [2], [3]"),
    ],
)
def test_check_finds_what_loading_lets_through(graft, text, expected):
    path = graft.write("in.onnx", onnx_text.parse(f"{HEAD} {text}"))
    graft("info", path)
    assert expected in graft("check", path, status=1).stderr


def test_an_incomplete_model_can_be_inspected(graft):
    path = graft.write("in.onnx", onnx_text.parse(f"{HEAD} {{ a = Cast(x) r = Add(lost, gone) }}"))
    assert "Add" in graft("info", path).stdout
    done = graft("check", path, status=1)
    assert all(part in done.stdout + done.stderr for part in ('"lost"', '"gone"', 'attribute "to"'))


def test_a_truncated_file_is_refused(graft):
    whole = onnx_text.parse(f"{HEAD} {{ {IF.format('p = Abs(x)')} }}").SerializeToString()
    for size in range(2, len(whole), 3):
        assert (
            "truncated"
            in graft("convert", graft.write("in.onnx", whole[:size]), "-o", "out", status=1).stderr
        )


def test_a_damaged_file_gives_an_error_or_a_model_that_loads(graft):
    rng, outcomes = random.Random(1), set()
    for seed in range(300):
        data = bytearray(random_models.generate(seed % 20).model.SerializeToString())
        data[rng.randrange(len(data))] = rng.randrange(256)
        command = [
            *graft.launcher,
            graft.binary,
            "partition",
            graft.write("in.onnx", bytes(data)),
            "-o",
            "out.onnx",
        ]
        done = subprocess.run(
            [*command, "--except", "Erf"], cwd=graft.folder, capture_output=True, timeout=60, check=False
        )
        outcomes.add(done.returncode)
        assert done.returncode in (0, 1), f"seed {seed}: {done.stderr}"
        if done.returncode == 0:
            graft("convert", "out.onnx", "-o", "again.onnx")
    assert outcomes == {0, 1}


@pytest.mark.parametrize("producer", ["", "pytorch"])
def test_ir_version_1_is_named(graft, producer):
    model = onnx_text.parse("g (float[2] x) => (float[2] y) { y = Neg(x) }", 1)
    model.producer_name = producer
    assert "IR version 1;" in graft("info", graft.write("old.onnx", model), status=1).stderr


@pytest.mark.parametrize("count", [10_000, 10_001])
def test_the_limit_on_functions(graft, count):
    nodes = [helper.make_node(("Relu", "Erf")[i % 2], [f"v{i}"], [f"v{i + 1}"]) for i in range(2 * count)]
    ends = [[helper.make_tensor_value_info(f"v{i}", TensorProto.FLOAT, [2])] for i in (0, 2 * count)]
    path = graft.write("in.onnx", helper.make_model(helper.make_graph(nodes, "g", *ends)))
    fits = count <= 10_000
    done = graft("partition", path, "-o", "out.onnx", "--except", "Erf", status=0 if fits else 1)
    assert (graft.folder / "out.onnx").exists() == fits
    assert fits or "10001 functions" in done.stderr
