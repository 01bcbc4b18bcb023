"""Pipeline stages and memory limits."""

import json
import random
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


def test_the_report_owns_up_to_idle_stages_and_the_hosts_share(graft):
    model = layers(graft, [1024, 1024, 1, 1, 1])
    assert "2 stages have next to nothing" in graft("partition", model, "--stages", "3").stdout
    assert "stay on the host take" in graft("partition", model, "--stages", "1", "--pin", "m0").stdout
    even = graft("partition", layers(graft, [64] * 3), "--stages", "2").stdout
    assert "next to nothing" not in even and "stay on the host" not in even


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


def test_only_the_callers_limit_on_weights_is_an_error_for_one_node(graft):
    model = layers(graft, [64, 64, 2, 2])
    npu = graft.write("npu.json", json.dumps({"max_weights": "1K"}).encode())
    assert products(graft, model, "--backend", npu) == ["m1 m2"]
    assert products(graft, model, "--max-weights", "1K", "--pin", "m0") == ["m1 m2"]


def test_ports_are_placed_by_bytes_where_those_are_known(graft):
    body = """a = Neg(x) n = ReduceSum(a) u = Erf(n) s = ReduceMax(a) t = ReduceMin(a)
        b = Abs(u) c = Add(b, s) y = Add(c, t)"""
    model = graft.write("in.onnx", parse(f"g (float[N] x) => (float[1] y) {{ {body} }}"))
    assert segments(graft, model, "--except", "Erf")[0] == ["a", "n"]
    assert sorted(segments(graft, model, "--except", "Erf", "--dim", "N=256")[0]) == ["a", "n", "s", "t"]


def test_a_limit_on_activations_tries_other_orders(graft):
    """Two branches take turns in the file, so any two stretches of it hold both of their wide tensors."""
    body = "a = Expand(x, size) b = Expand(z, size) c = Neg(a) d = Neg(b) y = ReduceMax(c) w = ReduceMax(d)"
    model = parse(
        f"g (float[1] x, float[1] z) => (float[1] y, float[1] w) <int64[1] size = {{256}}> {{ {body} }}"
    )
    cut = segments(graft, graft.write("in.onnx", model), "--max-activations", 2100)
    assert sorted(cut) == [["a", "c", "y"], ["b", "d", "w"]]


def peaks(graft, model, *options):
    report = json.loads(graft("partition", model, "--json", *options).stdout)
    return [segment["cost"]["peak_activation_bytes"] for segment in report["segments"]]


def test_a_groups_tensors_are_not_all_live_at_once(graft):
    model = graft.write(
        "in.onnx", parse("g (float[256] x) => (float[256] y) { a = Neg(x) b = Abs(a) c = Neg(b) y = Abs(c) }")
    )
    assert peaks(graft, model, "--group", "a+b+c+y", "--max-activations", 2048) == [2048]
    done = graft("partition", model, "--group", "a+b+c+y", "--max-activations", 2047, status=1)
    assert "its group alone has 2048 bytes of activations" in done.stderr


@pytest.mark.parametrize("seed", range(20))
def test_a_limit_on_activations_holds_where_groups_take_turns(graft, seed):
    """Each branch widens a number and sums it up again. It has about 1 KiB live, and two have twice that."""
    rng = random.Random(seed)
    turns = rng.sample(2 * list(range(5)), 10)
    steps = [
        f"s{i} = ReduceSum(e{i})" if i in turns[:at] else f"e{i} = Expand(x, n)" for at, i in enumerate(turns)
    ]
    body = " ".join(steps) + " y = Sum(s0, s1, s2, s3, s4)"
    model = graft.write(
        "in.onnx", parse(f"g (float[1] x) => (float[1] y) <int64[1] n = {{256}}> {{ {body} }}")
    )
    groups = ",".join(f"e{i}+s{i}" for i in rng.sample(range(5), 3))
    limit = rng.choice([1100, 2200])
    assert max(peaks(graft, model, "--group", groups, "--max-activations", limit)) <= limit


def named_layers(graft, head, per_layer=8):
    """64 products in layers, and `head` more products after them."""
    steps = [
        f'["/m/layers.{i // per_layer}/p{i}"] ' * (i < 64) + f"h{i + 1} = MatMul(h{i}, w)"
        for i in range(64 + head)
    ]
    model = parse(
        f"g (float[64, 64] h0, float[64, 64] w) => (float[64, 64] h{64 + head}) {{ {' '.join(steps)} }}"
    )
    return graft.write("in.onnx", model)


def test_guessed_times_yield_a_little_to_equal_layers(graft):
    def sizes(head, *options, per_layer=8):
        return list(map(len, segments(graft, named_layers(graft, head, per_layer), "--stages", 2, *options)))

    assert sizes(2) == [32, 34]
    assert sizes(2, "--link", "10GB") == [33, 33]
    assert sizes(8) == [36, 36]
    assert sizes(2, per_layer=5) == [33, 33]  # Two stages cannot share 13 layers equally.


def test_the_search_knows_that_a_mask_is_computed_again(graft):
    """Sending the mask takes longer than all the work."""
    steps = " ".join(f"s{i} = Mul(h{i}, mask) h{i + 1} = ReduceMax(s{i})" for i in range(6))
    model = parse(f"""g (float[1, 1] h0) => (float[1, 1] h6) <int64[2] size = {{256, 256}}> {{
        mask = Expand(h0, size) {steps} }}""")
    cut = segments(graft, graft.write("in.onnx", model), "--stages", 3, "--link", "100M")
    assert [sum(bool(re.fullmatch(r"s\d", name)) for name in nodes) for nodes in cut] == [2, 2, 2]
    assert [sum(name.startswith("mask") for name in nodes) for nodes in cut] == [1, 1, 1]


def test_weights_are_no_inputs(graft):
    model = layers(graft, [64] * 3)
    first, _ = json.loads(graft("partition", model, "--json", "--stages", 2).stdout)["segments"]
    assert (first["inputs"], first["weights"]) == (["x"], ["w0"])
    graft("draw", model, "-o", "out.dot", "--stages", 2, "--detail", "segments")
    text = (graft.folder / "out.dot").read_text()
    assert (text.count("2 nodes, 1 in, 1 out"), text.count("16 KiB of weights"), text.count("cluster")) == (
        2,
        2,
        0,
    )
    assert "r0  (1, 64)  256 B" in text


def test_a_picture_shows_nodes_if_asked(graft):
    def clusters(*options):
        graft("draw", named_layers(graft, 0), "-o", "out.dot", "--stages", 2, *options)
        return (graft.folder / "out.dot").read_text().count("cluster_segment")

    assert (clusters(), clusters("--detail", "nodes")) == (0, 2)
    assert "--detail" in graft("draw", "in.onnx", "-o", "out.dot", "--detail", "segments", status=2).stderr


def test_split_gives_figures_for_new_and_earlier_segments(graft):
    def figures(model, *options):
        return [
            stage["cost"]
            for stage in json.loads(graft("split", model, "-o", "out", "--json", *options).stdout)["stages"]
        ]

    model = layers(graft, [128, 128, 64, 64])
    summary = graft("split", model, "-o", "out", "--stages", 2).stdout
    assert "64 KiB of weights, 512 B out" in summary
    assert "estimated" in summary
    assert "64 KiB of weights" in graft("split", model, "-o", "out", "--max-weights", "64K").stdout
    graft("partition", model, "-o", "done.onnx", "--stages", 2)
    assert figures("done.onnx") == [pytest.approx(each) for each in figures(model, "--stages", 2)]


@pytest.mark.parametrize(("count", "turns"), [(10, 10), (2**63 - 1, 1)])
def test_a_loops_body_counts_for_each_turn(graft, count, turns):
    model = parse(f"""g (float[8, 8] x) => (float[8, 8] y) <int64 n = {{{count}}}, bool go = {{1}}> {{
        y = Loop(n, go, x) <body = b (int64 i, bool c, float[8, 8] h) => (bool d, float[8, 8] k) {{
            d = Identity(c) k = MatMul(h, h) }}> }}""")
    (segment,) = json.loads(graft("partition", graft.write("in.onnx", model), "--json").stdout)["segments"]
    assert segment["cost"]["operations"] == turns * 2 * 8**3


def test_a_scans_body_counts_for_each_item(graft):
    model = parse("""g (float[8, 8] x, float[5, 8, 8] all) => (float[8, 8] y) {
        y = Scan(x, all) <num_scan_inputs = 1, body = b (float[8, 8] h, float[8, 8] w) => (float[8, 8] k) {
            k = MatMul(h, w) }> }""")
    (segment,) = json.loads(graft("partition", graft.write("in.onnx", model), "--json").stdout)["segments"]
    assert segment["cost"]["operations"] == 5 * 2 * 8**3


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
        ("--stages 2 --max-weights 16K", 1, "it takes 3 stages of at most 16384 bytes of weights"),
        ("--stages 3 --max-weights 1K", 1, "alone has 16384 bytes of weights, above the limit of 1024"),
        (
            "--max-weights 1K",
            1,
            '"m0" (MatMul): it alone has 16384 bytes of weights, above the limit of 1024',
        ),
        ("--stages 3 --min-size 3", 1, "found no cuts into 3 stages of at least 3 nodes"),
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
    assert len(re.findall(r"\\n[\d.]+ \w+, 0 B of weights", text)) == 4
