"""Pipeline stages and memory limits."""

import json
import re

import numpy as np
import onnx
import pytest
from onnx_text import parse


def layers(graft, widths):
    """A chain of products `m0`, `m1`..., each with its `r`elu, through tensors of these widths."""
    count = len(widths) - 1
    steps = " ".join(
        f"m{i} = MatMul({f'r{i - 1}' if i else 'x'}, w{i}) r{i} = Relu(m{i})" for i in range(count)
    )
    model = parse(f"g (float[1, {widths[0]}] x) => (float[1, {widths[-1]}] r{count - 1}) {{ {steps} }}")
    for i in range(count):
        model.graph.initializer.append(
            onnx.numpy_helper.from_array(np.ones(widths[i : i + 2], np.float32), f"w{i}")
        )
    return graft.write("in.onnx", model)


def segments(graft, model, *options):
    return [
        segment["nodes"]
        for segment in json.loads(graft("partition", model, "--json", *options).stdout)["segments"]
    ]


def products(graft, model, *options):
    return [" ".join(n for n in nodes if n.startswith("m")) for nodes in segments(graft, model, *options)]


def test_stages_even_out_time_not_nodes(graft):
    model = layers(graft, [128, 128, 64, 64, 64])
    assert products(graft, model, "--stages", "2") == ["m0", "m1 m2 m3"]
    assert [len(segments(graft, model, "--stages", str(k))) for k in range(1, 9)] == list(range(1, 9))


def test_a_slow_link_moves_the_cut_to_a_narrow_tensor(graft):
    model = layers(graft, [8, 64, 64, 64, 2, 8])
    assert products(graft, model, "--stages", "2", "--link", "100G") == ["m0 m1", "m2 m3 m4"]
    assert products(graft, model, "--stages", "2", "--link", "1M") == ["m0 m1 m2 m3", "m4"]
    assert products(graft, model, "--stages", "2", "--link", "1M", "--balance", "weights") == [
        "m0 m1",
        "m2 m3 m4",
    ]


def test_pins_groups_and_limits_hold(graft):
    model = layers(graft, [64] * 7)
    assert products(graft, model, "--stages", "2") == ["m0 m1 m2", "m3 m4 m5"]
    assert products(graft, model, "--stages", "2", "--group", "m1+m3") == ["m0 m1 m2 m3", "m4 m5"]
    assert products(graft, model, "--stages", "3", "--pin", "r1") == ["m0 m1", "m2 m3", "m4 m5"]
    assert products(graft, model, "--stages", "2", "--pin", "r0") == ["m0", "m1 m2 m3 m4 m5"]
    uneven = layers(graft, [8, 64, 64, 64, 2, 8])
    assert products(graft, uneven, "--stages", "2", "--link", "1M", "--max-weights", "20K") == [
        "m0 m1",
        "m2 m3 m4",
    ]


def test_a_limit_on_weights_cuts_where_the_traffic_is_least(graft):
    assert products(graft, layers(graft, [64, 4, 64, 64, 8]), "--max-weights", "19K") == ["m0", "m1 m2 m3"]


def test_a_limit_on_activations_cuts_a_long_lived_tensor_loose(graft):
    body = "skip = Neg(x) a = Abs(skip) b = Erf(a) c = Add(a, b) d = Sin(c) y = Add(d, skip)"
    model = graft.write("in.onnx", parse(f"g (float[256] x) => (float[256] y) {{ {body} }}"))
    assert len(segments(graft, model, "--max-activations", "4K")) == 1
    cut = segments(graft, model, "--max-activations", "3K")
    assert all("c" not in nodes or not {"a", "y"} & set(nodes) for nodes in cut)
    assert sum(map(len, cut)) == 6
    done = graft("partition", model, "--max-activations", "2K", status=1)
    assert '"c"' in done.stderr
    assert "alone has 3072 bytes of activations, above the limit of 2048" in done.stderr


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--stages 7", 1, "can have at most 6"),
        ("--stages 6 --group m0+r0", 1, "can have at most 5"),
        ("--stages 1 --pin r0", 1, "already falls into 2 segments"),
        ("--stages 2 --max-weights 16K", 1, "within the limits, which take 3"),
        ("--stages 3 --max-weights 1K", 1, "alone has 16384 bytes of weights, above the limit of 1024"),
        ("--stages 3 --min-size 3", 1, "found no cuts"),
        ("--stages 3 --max-segments 2", 1, "keep at most 2"),
        ("--stages 2 --strategy connected", 1, 'needs the strategy "fewest"'),
        ("--stages 0", 2, "--stages"),
        ("--stages 2 --balance nodes", 2, "--balance"),
        ("--balance weights", 2, "needs a number of stages"),
    ],
)
def test_what_cannot_be_done_is_an_error(graft, options, status, message):
    assert message in graft("partition", layers(graft, [64] * 4), *options.split(), status=status).stderr


def test_open_sizes_are_asked_for(graft):
    model = graft.write("in.onnx", parse("g (float[batch] x) => (float[batch] y) { a = Neg(x) y = Abs(a) }"))
    assert "--dim batch=N" in graft("partition", model, "--stages", "2", status=1).stderr
    assert segments(graft, model, "--stages", "2", "--dim", "batch=8") == [["a"], ["y"]]


def test_a_picture_gathers_each_stages_own_inputs(graft):
    inputs = ", ".join(f"float[4] c{i}" for i in range(400))
    steps = " ".join(f"v{i + 1} = Add(v{i}, c{i})" for i in range(400))
    model = graft.write("in.onnx", parse(f"g (float[4] v0, {inputs}) => (float[4] v400) {{ {steps} }}"))
    graft("draw", model, "-o", "out.dot", "--stages", "4")
    text = (graft.folder / "out.dot").read_text()
    assert (text.count("graft_segment_"), text.count("shape=ellipse"), text.count(" more")) == (4, 5, 4)
    assert len(re.findall(r'out\\n[\d.]+ \w+"', text)) == 4
