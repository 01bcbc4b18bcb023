"""--shape, --dim and info --shapes."""

import json

import onnx
import pytest
from onnx_text import parse

FLATTEN = """g (float[batch, 3, height, 4] image, float[batch, max_extra] extra) => (float[batch, n] y)
<int64[2] to = {0, -1}> { flat = Reshape(image, to) y = Concat<axis = 1>(flat, extra) }"""


@pytest.fixture
def model(graft):
    return graft.write("in.onnx", parse(FLATTEN))


def shapes_in(graft, *args):
    return {
        t["name"]: t["shape"]
        for t in json.loads(graft("info", *args, "--shapes", "--json").stdout)["tensors"]
    }


def stated(values):
    return {v.name: [d.dim_param or d.dim_value for d in v.type.tensor_type.shape.dim] for v in values}


def test_info_lists_every_tensor(graft, model):
    assert shapes_in(graft, model) == {
        "image": ["batch", 3, "height", 4],
        "extra": ["batch", "max_extra"],
        "to": [2],
        "flat": ["batch", "12*height"],
        "y": ["batch", "12*height+max_extra"],
    }
    text = graft("info", model, "--shapes").stdout
    assert "(batch, 12*height)" in text
    assert "(2) = [0, -1]" in text
    assert "axis 2 of image" in text


def test_info_names_only_the_first_loss(graft):
    text = "g (float[4] x) => (float[4] y) { a = my.Odd(x) b = Neg(a) i = NonZero(x) j = Neg(i) y = Neg(b) }"
    model = graft.write("in.onnx", parse(text, my=1))
    lost = json.loads(graft("info", model, "--shapes", "--json").stdout)["lost_at"]
    assert [(each["tensor"], each["reason"]) for each in lost] == [
        ("a", "graft has no shape function for this op"),
        ("i", "it depends on values that are known only at run time"),
    ]
    assert "  i (NonZero): it depends on" in graft("info", model, "--shapes").stdout


def test_info_says_when_a_bound_would_keep_a_shape(graft):
    text = """g (float[batch,n] x) => (float[?,?] y) <int64[1] k = {-1}> {
        s = Shape <end = 1> (x) t = Concat <axis = 0> (s, k)
        r = Reshape <allowzero = 1> (x, t) y = Neg(r) }"""
    model = graft.write("in.onnx", parse(text))
    assert "r (Reshape): its -1 is ambiguous" in graft("info", model, "--shapes").stdout
    assert "first lost" not in graft("info", model, "--shapes", "--dim", "batch=1..").stdout


@pytest.mark.parametrize(
    "typed",
    [
        "2x3x5x4",
        "2X3X5X4",
        "2,3,5,4",
        "[2, 3, 5, 4]",
        "(2, 3, 5, 4)",
        "2 x 3 x 5 x 4",
        "2\u00d73\u00d75\u00d74",
        " 2x3x5x4\r",
    ],
)
def test_a_shape_as_people_type_it(graft, model, typed):
    assert shapes_in(graft, model, "--shape", f"image={typed}")["flat"] == [2, 60]


@pytest.mark.parametrize(
    ("options", "y"),
    [
        (["--dim", "batch=2,height=5", "--dim", "max_extra=1"], [2, 61]),
        (["--dim", "max_extra=2*height"], ["batch", "14*height"]),
        (["--shape", "image=nx3x1x4", "--shape", "extra=nxmax_extra"], ["n", "max_extra+12"]),
    ],
)
@pytest.mark.parametrize(
    "command", [["convert"], ["partition", "--ops", "Concat"], ["run", "--passes", "sort"]]
)
def test_sizes_reach_the_output(graft, model, command, options, y):
    graft(command[0], model, "-o", "out.onnx", *command[1:], *options)
    result = onnx.load(graft.folder / "out.onnx")
    onnx.checker.check_model(result, full_check=True)
    assert stated(result.graph.output) == {"y": y}


@pytest.mark.parametrize(
    ("option", "value", "status", "message"),
    [
        ("--shape", "imge=1x3x4x4", 1, 'no input is named "imge"; did you mean "image"?'),
        ("--shape", "flat=1x3", 1, '"flat" is not an input of the model'),
        ("--shape", "image=1x3", 2, "the input has 4 axes, and this shape has 2"),
        ("--shape", "image:1x3x4x4", 2, "expected a name and a value, such as image=1x3x224x224"),
        ("--shape", "image=1x3x4x4,extra=1x2", 2, "give the shape of each input on its own"),
        ("--shape", "image=1x3x4.5x4", 2, '"4.5" is not a size'),
        ("--shape", "image=1,3,1,024", 2, "write 1,024 as 1024"),
        ("--shape", "image=1x3x-2x4", 2, '"-2" is not a size'),
        ("--shape", "image=1x3x99999999999999999999x4", 2, "is not a size"),
        ("--shape", "image=1*3*4*4", 2, "separate the sizes by x or by commas"),
        ("--dim", "batch=1;height=2", 2, "separate the sizes by commas"),
        ("--dim", "batch=1 height=2", 2, "separate the sizes by commas"),
        ("--shape", "image=", 2, "the shape is empty"),
        ("--dim", "bacth=1", 1, 'no input has a size named "bacth"; did you mean "batch"?'),
        ("--dim", "batch=1,batch=2", 2, '"batch" is given twice'),
        ("--dim", "batch=9..1", 2, "the smaller first"),
        ("--dim", "batch=height,height=batch", 2, "in terms of itself"),
    ],
)
def test_bad_sizes(graft, model, option, value, status, message):
    assert message in graft("convert", model, "-o", "out.onnx", option, value, status=status).stderr
    assert not (graft.folder / "out.onnx").exists()


def test_a_shape_that_cannot_fit_names_the_node_and_both_shapes(graft):
    model = graft.write(
        "in.onnx", parse("g (float[n] x) => (float[2, 3] y) <int64[2] to = {2, 3}> { y = Reshape(x, to) }")
    )
    message = graft("check", model, "--shape", "x=7", status=1).stderr
    assert all(part in message for part in ('"y"', "Reshape", "[7]", "[2,3]")), message


def test_an_input_takes_one_shape(graft, model):
    assert shapes_in(graft, model, "--shape", "extra=1x2", "--shape", "extra=1,2")["extra"] == [1, 2]
    assert (
        "two shapes" in graft("info", model, "--shape", "extra=1x2", "--shape", "extra=1x3", status=2).stderr
    )


POSITIONS = """g (float[n] x, float[300, 2] table) => (float[n, 2] y)
<int64 zero = {{0}}, int64 one = {{1}}, int64[1] last = {{-1}}> {{
    s = Shape(x) n = Squeeze(s) r = Range(zero, n, one) u = Unsqueeze(r, last) y = {} }}"""


@pytest.mark.parametrize("lookup", ["Gather(table, r)", "GatherND(table, u)"])
def test_a_size_that_takes_an_index_past_the_end_is_refused(graft, lookup):
    command = ("simplify", graft.write("in.onnx", parse(POSITIONS.format(lookup))), "-o", "out.onnx")
    message = graft(*command, "--dim", "n=301", "--ops", "Gather", status=1).stderr
    assert "index 300 is outside an axis of size 300" in message
    assert not (graft.folder / "out.onnx").exists()
    graft(*command, "--dim", "n=300")
