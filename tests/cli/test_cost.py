"""Costs: the figures are right, only segments that pay are kept, and bad times and costs are refused."""

import itertools
import json
import random

import onnx_text
import pytest
from onnx import TensorProto, helper

ROW = 4 * 256  # The bytes of each tensor in a chain.
HOST = {"speed": 1e9, "bandwidth": 1e9}


def report(graft, *args):
    return json.loads(graft("partition", *args, "--json").stdout)


def write_json(graft, name, value):
    return graft.write(name, json.dumps(value).encode())


def backend(graft, name, ops, **cost):
    return write_json(graft, f"{name}.json", {"ops": ops, "cost": {"host": HOST, **cost}})


def chain(graft, ops, size=256):
    steps = " ".join(f"v{i + 1} = {op}(v{i})" for i, op in enumerate(ops))
    return graft.write(
        "in.onnx", onnx_text.parse(f"g (float[{size}] v0) => (float[{size}] v{len(ops)}) {{ {steps} }}")
    )


def times(graft, seconds):
    return write_json(graft, "times.json", {"version": 1, "nodes": seconds})


def one_node(graft, op, shapes, **attrs):
    inputs = [
        helper.make_tensor_value_info(f"x{i}", TensorProto.FLOAT, shape) for i, shape in enumerate(shapes)
    ]
    if op == "MatMulNBits":
        inputs[1].type.tensor_type.elem_type = TensorProto.UINT8
    node = helper.make_node(op, [value.name for value in inputs], ["y"], **attrs)
    output = helper.make_tensor_value_info("y", TensorProto.FLOAT, None)
    imports = [helper.make_opsetid("", 23), helper.make_opsetid("com.microsoft", 1)]
    return graft.write(
        "in.onnx", helper.make_model(helper.make_graph([node], "g", inputs, [output]), opset_imports=imports)
    )


@pytest.mark.parametrize(
    ("op", "shapes", "attrs", "operations"),
    [
        ("Relu", [[3, 5]], {}, 15),
        ("ReduceSum", [[3, 5]], {}, 15),
        ("Flatten", [[3, 5, 7]], {}, 0),
        ("MatMul", [[2, 3, 5], [5, 7]], {}, 2 * 2 * 3 * 5 * 7),
        ("Gemm", [[5, 3], [7, 5]], {"transA": 1, "transB": 1}, 2 * 3 * 5 * 7),
        ("Einsum", [[2, 3, 5], [2, 7, 5]], {"equation": "...ik,...jk->...ij"}, 2 * 2 * 3 * 5 * 7),
        ("Conv", [[1, 4, 8, 8], [6, 2, 3, 3]], {"group": 2}, 2 * (6 * 6 * 6) * (2 * 3 * 3)),
        ("ConvTranspose", [[1, 4, 8, 8], [4, 6, 3, 3]], {}, 2 * (4 * 8 * 8) * (6 * 3 * 3)),
        ("LSTM", [[9, 2, 5], [1, 12, 5], [1, 12, 3]], {"hidden_size": 3}, 2 * 9 * 2 * 12 * (5 + 3)),
        ("Attention", [[1, 2, 3, 4], [1, 2, 7, 4], [1, 2, 7, 4]], {}, 2 * 2 * (2 * 3 * 7 * 4)),
        (
            "MatMulNBits",
            [[3, 32], [7, 1, 16], [7]],
            {"domain": "com.microsoft", "K": 32, "N": 7, "block_size": 32},
            2 * 3 * 32 * 7,
        ),
    ],
)
def test_operations(graft, op, shapes, attrs, operations):
    (segment,) = report(graft, one_node(graft, op, shapes, **attrs))["segments"]
    assert segment["cost"]["operations"] == operations


def test_bytes_of_a_segment(graft):
    model = onnx_text.parse(
        """g (int64[8] i) => (float[8, 64] y) {
            a = Gather(table, i) b = Neg(a) c = Add(a, b) d = Erf(c) y = Add(d, a) }"""
    )
    model.graph.initializer.append(
        helper.make_tensor("table", TensorProto.FLOAT, [1000, 64], bytes(256000), raw=True)
    )
    command = (graft.write("in.onnx", model), "--except", "Erf")
    first, last = report(graft, *command)["segments"]
    size = 8 * 64 * 4
    figures = [first["cost"][f"{kind}_bytes"] for kind in ("weight", "peak_activation", "input", "output")]
    assert figures == [256000, 3 * size, 64, 2 * size]
    assert first["takes"] == [{"name": "i", "type": "int64", "shape": [8], "bytes": 64}]
    assert [tensor["name"] for tensor in first["gives"]] == ["a", "c"]
    # A lookup reads only the rows that it gives.
    assert first["cost"]["share"] == pytest.approx((7 * size + 64) / (12 * size + 64))
    text = graft("partition", *command).stdout
    assert "graft_segment_0            3       1       2" in text
    assert "takes i: int64(8)" in text
    assert "Times are estimated" in text
    plan = json.loads(graft("split", *command, "-o", "stages", "--json").stdout)
    assert [stage.get("cost") for stage in plan["stages"]] == [first["cost"], None, last["cost"]]


def test_a_function_counts_for_each_call(graft):
    function = '<domain: "f", opset_import: ["": 21]> twice (a) => (c) { b = Neg(a) c = Abs(b) }'
    model = onnx_text.save(graft, "a = f.twice(x) y = f.twice(a)", after=function, f=1)
    assert report(graft, model)["cost"]["host_seconds"] == pytest.approx(4 * 32 / 10e9)


def test_open_sizes_name_the_dim(graft):
    model = chain(graft, ["Neg"], size="N")
    assert "cost" not in report(graft, model)
    for option in (
        ("--link", "1G"),
        ("--times", times(graft, {"v1": 1})),
        ("--backend", backend(graft, "npu", ["Neg"])),
    ):
        assert "fix them with --dim N=N" in graft("partition", model, *option, status=1).stderr
        assert "cost" in report(graft, model, *option, "--dim", "N=4")


def test_a_segment_that_does_not_pay_is_dropped_with_its_figures(graft):
    model = chain(graft, ["Neg", "Erf", "Neg", "Abs"])
    npu = backend(graft, "npu", ["Neg", "Abs"], speed=1e10, bandwidth=1e10, link=ROW * 100, launch=0.01)
    options = ("--backend", npu, "--times", times(graft, {"v1": 0.02, "v2": 1, "v3": 0.02, "v4": 0.02}))
    result = report(graft, model, *options)
    assert [segment["nodes"] for segment in result["segments"]] == [["v3", "v4"]]
    assert result["left_out"][0]["reason"] == (
        "its segment does not pay: 20 ms on the host, but on npu 2 ms,"
        " with 10 ms to launch and 20 ms to move 2048 bytes"
    )
    assert result["cost"]["times"] == "measured"
    assert result["cost"]["seconds"] == pytest.approx(1.02 + 0.034)
    assert result["implement_next"][0]["seconds_saved"] == pytest.approx(1.054 - 0.136)
    assert result["left_out"][0]["reason"] in graft("partition", model, *options).stdout
    assert len(report(graft, model, *options, "--link", "1G")["segments"]) == 2


@pytest.mark.parametrize("seed", range(25))
def test_a_chain_gets_the_fastest_of_all_placements(graft, seed):
    rng = random.Random(seed)
    kinds = ["Neg", "Abs", "Erf", "Sin"]
    ops = rng.choices(kinds, k=7)
    seconds = [rng.expovariate(1) for _ in ops]
    devices = {
        name: (rng.sample(kinds, 3), rng.uniform(0.8, 8), rng.uniform(0.01, 0.4), rng.uniform(0, 0.3))
        for name in "ab"
    }
    files = [
        backend(graft, name, taken, speed=1e9 * gain, bandwidth=1e9 * gain, link=ROW / move, launch=launch)
        for name, (taken, gain, move, launch) in devices.items()
    ]

    def total(places):
        work = sum(
            time / devices[place][1] if place else time for time, place in zip(seconds, places, strict=True)
        )
        return work + sum(
            2 * devices[place][2] + devices[place][3] for place, _ in itertools.groupby(places) if place
        )

    choices = [["", *(name for name in devices if op in devices[name][0])] for op in ops]
    measured = times(graft, {f"v{i + 1}": time for i, time in enumerate(seconds)})
    result = report(graft, chain(graft, ops), "--times", measured, "--backend", *files)
    place_of = {node: segment["backend"] for segment in result["segments"] for node in segment["nodes"]}
    best = min(map(total, itertools.product(*choices)))
    assert total([place_of.get(f"v{i + 1}", "") for i in range(len(ops))]) == pytest.approx(best)
    assert result["cost"]["seconds"] == pytest.approx(best)


def test_without_costs_priority_decides_and_the_report_says_so(graft):
    model = chain(graft, ["Neg", "Abs", "Neg"])
    files = [
        write_json(graft, f"{name}.json", {"ops": ops})
        for name, ops in (("a", ["Neg"]), ("b", ["Neg", "Abs"]))
    ]
    report = graft("partition", model, "--backend", *files).stdout
    assert "in 3 segments, by the back ends' order of priority\n" in report
    assert "Lower bound 3 in this order of priority: this path needs 3" in report
    files[0] = backend(graft, "a", ["Neg"])
    assert 'back end "b" has no cost' in graft("partition", model, "--backend", *files, status=1).stderr


def test_max_segments_keeps_what_saves_most(graft):
    model = chain(graft, ["Neg", "Neg", "Erf", "Neg"])
    options = ("--backend", backend(graft, "npu", ["Neg"], bandwidth=1e10), "--max-segments", 1)
    result = report(graft, model, *options, "--times", times(graft, {"v1": 1, "v2": 1, "v4": 5}))
    assert [segment["nodes"] for segment in result["segments"]] == [["v4"]]
    assert result["cost"]["times"] == "partly measured"


def test_times_rank_what_to_implement(graft):
    command = (chain(graft, ["Neg", "Erf", "Neg", "Sin"]), "--ops", "Neg")
    assert [entry["op"] for entry in report(graft, *command)["implement_next"]] == ["Erf", "Sin"]
    ranked = report(graft, *command, "--times", times(graft, {"v2": 1, "v4": 2}))["implement_next"]
    assert [(entry["op"], entry["host_seconds"]) for entry in ranked] == [("Sin", 2), ("Erf", 1)]


def test_times_outlast_simplifying(graft):
    model = chain(graft, ["Erf", "Identity", "Sin"])
    result = report(graft, model, "--simplify", "--times", times(graft, {"v1": 1, "v2": 0.5, "v3": 2}))
    assert (result["covered"], result["cost"]["host_seconds"]) == (2, 3)


def event(name, microseconds):
    return {"cat": "Node", "name": f"{name}_kernel_time", "dur": microseconds}


def test_a_profile_gives_each_nodes_fastest_run(graft):
    events = [
        {"cat": "Session", "name": "model_run", "dur": 9e9},
        *(event("Neg_0", time) for time in (900, 30, 800)),
    ]
    profile = write_json(graft, "profile.json", [*events, event("Abs_1", 70), event("Abs_1/duplicated", 5)])
    result = report(graft, chain(graft, ["Neg", "Abs"]), "--times", profile)
    assert result["cost"]["host_seconds"] == pytest.approx(100e-6)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ({"nodes": {"v1": -1}}, 'the time of "v1" is negative'),
        ({"nodes": {"v1": "fast"}}, 'the time of "v1" is not a number'),
        (
            {"nodes": {"vv1": 1}},
            'a time for "vv1", but the model has no node of that name; did you mean "v1"?',
        ),
        ({"nodes": {}}, "the time of no node"),
        ({"version": 2, "nodes": {"v1": 1}}, "reads version 1"),
        ({"nodes": {"v1": 1}, "unit": "ms"}, 'unknown key "unit"'),
        ({"v1": 1}, "expected an ONNX Runtime profile, or"),
        ([], "run the model before"),
        ([event("Neg_0", -1)], "is negative"),
        ([event("v1_nchwc", 1)], "ORT_DISABLE_ALL"),
    ],
)
def test_bad_times(graft, contents, message):
    done = graft(
        "partition", chain(graft, ["Neg"]), "--times", write_json(graft, "t.json", contents), status=1
    )
    assert message in done.stderr
    assert "t.json: " in done.stderr


@pytest.mark.parametrize(
    ("cost", "message"),
    [
        ({"speed": 0}, "cost.speed: expected a number of operations"),
        ({"launch": -1}, "cost.launch: expected a number of seconds"),
        ({"link": "fast"}, "cost.link: expected a number of bytes"),
        ({"sped": 1}, 'did you mean "speed"?'),
        ({"host": {"link": 1}}, 'cost.host: unknown key "link"'),
        ({"host": {"speed": 5}}, "other figures for the host"),
    ],
)
def test_bad_costs(graft, cost, message):
    files = (backend(graft, "a", ["Neg"]), backend(graft, "b", ["Neg"], **cost))
    assert message in graft("partition", chain(graft, ["Neg"]), "--backend", *files, status=1).stderr
