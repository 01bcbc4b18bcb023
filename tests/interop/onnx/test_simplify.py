"""`graft simplify` on whole models, and on the faults that other simplifiers have had."""

import json
import os
from collections import Counter
from pathlib import Path

import corpus
import models
import numpy as np
import onnx
import oracle
import pytest
import simplified
import test_shapes
from needs import missing
from simplified import build
from test_shapes_of_ops import as_given, merged, package_cases, with_constants

SIZES = [
    {},
    *test_shapes.SIZES,
    {"batch": 1, "sequence": 32, "past": 1, "height": 64, "width": 64},
    {"batch": 4, "sequence": 2, "past": 9, "height": 48, "width": 32},
]
# The fewest nodes that onnxsim 0.8.1, onnxslim 0.1.99, onnxscript 0.7.2 or ONNX Runtime 1.32 leaves, with
# dynamic inputs and with fixed ones. `tests/bench/run simplify` measures them.
BEST_PEER = {
    "bert_dyn": (446, 395),
    "bert_ts": (534, 398),
    "convnext_dyn": (319, 318),
    "convnext_ts": (290, 292),
    "detector_ts": (366, 357),
    "efficientnet_ts": (240, 240),
    "gpt2_ts": (1032, 431),
    "llama_kv_dyn": (1045, 1014),
    "llama_kv_ts": (1416, 983),
    "lstm_ts": (19, 16),
    "mobilenetv3_dyn": (140, 140),
    "mobilenetv3_ts": (140, 140),
    "resnet_qdq": (329, 329),
    "resnet_ts": (122, 122),
    "swin_ts": (750, 549),
    "t5_encoder_ts": (314, 211),
    "unet_dyn": (91, 67),
    "unet_ts": (99, 67),
    "vit_dyn": (419, 392),
    "vit_ts": (387, 380),
    "whisper_decoder_ts": (457, 322),
    "whisper_encoder_ts": (243, 206),
}


@pytest.mark.parametrize("name", BEST_PEER)
def test_an_export_keeps_its_results_with_no_more_nodes_than_any_peer(graft, name):
    path = Path(os.environ.get("GRAFT_CORPUS", ""), "exports", f"{name}.onnx")
    if not path.exists():
        missing("GRAFT_CORPUS does not name a corpus with models in exports/")
    model, specs = onnx.load(path), json.loads(path.with_suffix(".json").read_text())["inputs"]
    feeds = [test_shapes.export_feeds(model, specs, sizes) for sizes in SIZES]
    if "attention_mask" in feeds[1]:
        feeds[1]["attention_mask"][1:, -3:] = 0
    assert len(simplified.ops(simplified.check(graft, model, feeds))) <= BEST_PEER[name][0]
    shapes = [
        word for spec in specs for word in ("--shape", f"{spec['name']}={'x'.join(map(str, spec['shape']))}")
    ]
    fixed = simplified.simplify(graft, path, *shapes)
    oracle.Baseline(model, feeds[0]).check(fixed, simplified.TOLERANCE)
    assert simplified.runs(fixed, feeds[:1], optimise=True)
    assert len(simplified.ops(fixed)) <= BEST_PEER[name][1]


@corpus.each("onnx")
def test_the_corpus_keeps_its_results_and_its_size(graft, entry):
    if (
        not entry.runs
        and graft("run", entry.path, "-o", "x.onnx", "--passes", "prune", status=None).returncode
    ):
        graft("simplify", entry.path, "-o", "out.onnx", status=1)
        return
    simplified.simplify(graft, entry.path)
    # The light models make their weights with ConstantOfShape, and the small ones are folded.
    allowed = 1.1 * entry.path.stat().st_size + (8_000_000 if "light" in entry.path.name else 50_000)
    assert (graft.folder / "out.onnx").stat().st_size < allowed
    if entry.runs:
        simplified.check(graft, onnx.load(entry.path), [models.load(entry).feeds])


@pytest.fixture(scope="module")
def package() -> list:
    """The package's tests that the runtime passes the same way each time, with what it gives."""
    cases = []
    for name, model, feeds, _ in package_cases():
        is_random = any(op.startswith(("Random", "Bernoulli")) for op in simplified.ops(model))
        if (
            not is_random
            and "training_dropout" not in name
            and simplified.runs(model, [feeds], optimise=False)
        ):
            cases.append((name, model, feeds))
    return cases


@pytest.mark.parametrize("options", [[], ["--exact"]], ids=["default", "exact"])
@pytest.mark.parametrize("vary", [as_given, with_constants])
def test_the_package_tests_keep_their_results(graft, package, vary, options):
    groups, nodes = {}, Counter()
    for name, original, given in package:
        model = onnx.ModelProto.FromString(original.SerializeToString())
        vary(model, given)
        # The runtime computes float16 as float32, and rounds only where its plan of the graph has a cast.
        has_halves = any(getattr(each, "dtype", None) == np.float16 for each in given.values())
        if options and has_halves and len(model.graph.node) > 1:
            continue
        if "pad_axes" in name and not simplified.runs(model, [{}], optimise=False) and vary is with_constants:
            continue  # onnx's inference reads constant axes only as int64.
        versions = (model.ir_version, *((each.domain, each.version) for each in model.opset_import))
        cases, feeds = groups.setdefault(versions, ([], {}))
        cases.append((name, model))
        feeds |= {f"{name}/{value.name}": given[value.name] for value in models.required_inputs(model)}
        for dim in (dim for value in model.graph.input for dim in value.type.tensor_type.shape.dim):
            if dim.dim_param:
                dim.dim_param = f"{name}_{dim.dim_param}"
    for cases, feeds in groups.values():
        whole = merged(cases)
        result = simplified.simplify(graft, whole, *options)
        simplified.compare(oracle.Baseline(whole, feeds), result, exact=bool(options), tolerance=2e-3)
        assert simplified.runs(result, [feeds], True) or not simplified.runs(whole, [feeds], True)
        nodes.update(before=len(simplified.ops(whole)), after=len(simplified.ops(result)))
    print(len(package), nodes)
    assert len(package) > 1000
    assert nodes["after"] < nodes["before"] * (0.9 if vary is as_given else 0.6)


@pytest.mark.parametrize("case", test_shapes.CASES)
def test_sizes_that_other_tools_get_wrong(graft, case):
    inputs, constants, nodes, _ = test_shapes.CASES[case]
    model = models.parse(f"g ({inputs}) => (y, int64[?] y2) <{constants}> {{ {nodes} y2 = Shape(y) }}")
    simplified.check(graft, model, simplified.feeds_that_run(model))


# Inputs, nodes, and the ops that are left.
REPORTED = {
    "a batch is not frozen": (
        "float[n,2,m] x",
        "s = Shape(x) b = Gather(s, [0]) t = Concat<axis = 0>(b, [-1]) y = Reshape(x, t)",
        "Reshape",
    ),
    "a fold does not inflate": (
        "float[1] x",
        """t = Tile([[2.]], [1024,1024]) e = Expand([[2.]], [1024,1024]) f = ConstantOfShape([1024,1024])
        s = Sum(x, t, e, f) y = ReduceMax<keepdims = 0>(s)""",
        "Tile Expand ConstantOfShape Sum ReduceMax",
    ),
    "weights stay quantized": (
        "float[n,2] x",
        "q = Cast<to = 2>([[1,2],[3,4]]) d = DequantizeLinear(q, 0.125) y = MatMul(x, d)",
        "DequantizeLinear MatMul",
    ),
    "division truncates": (
        "int64[1] x",
        "q = Div([-9,9,-9,1152921504606846977], [2,-2,-2,1]) y = Add(x, q)",
        "Add",
    ),
    "float8 saturates": (
        "float[1] x",
        """a = Cast<to = 17>([1e3,-1e3,16.5]) b = Cast<to = 17, saturate = 0>([1e3,-1e3,16.5])
        c = Cast<to = 1>(a) d = Cast<to = 1>(b) y = Mul(x, c) y2 = Mul(x, d)""",
        "Cast Cast Mul Mul",
    ),
    "an epsilon is kept": (
        "float[n] x",
        "o = Div(x, x) d = Sub(1.0, o) s = Add(d, 1e-10) y = Log(s)",
        "Div Sub Add Log",
    ),
    "a pad with two readers": (
        "float[1,1,m] x",
        'p = Pad(x, [0,0,1,0,0,2]) y = Conv(p, w1x1x3) y2 = Conv<auto_pad = "SAME_UPPER">(p, w1x1x3)',
        "Pad Conv Conv",
    ),
    "clips with one bound each": ("float[n] x", 'a = Clip(x, -1.0) y = Clip(a, "", 1.0)', "Clip Clip"),
    "an identity names an output": (
        "float[n] x",
        "a = Neg(x) b = Identity(a) y = Identity(b) y2 = Abs(a)",
        "Neg Abs",
    ),
    "two outputs are one value": (
        "float[n] x",
        "a = Neg(x) y = Identity(a) y2 = Identity(a)",
        "Neg Identity",
    ),
    "an output is an input": ("float[n] x", "y = Identity(x)", "Identity"),
    "a body reads what an output renames": (
        "float[n] x, bool c",
        """a = Neg(x) y2 = If(c) <then_branch = t () => (p) { b = Abs(a) p = Identity(b) },
        else_branch = e () => (q) { q = Identity(a) }> y = Identity(a)""",
        "Neg If Abs Identity",
    ),
}


@pytest.mark.parametrize("case", REPORTED)
def test_faults_of_other_simplifiers(graft, case):
    inputs, nodes, left = REPORTED[case]
    model = build(inputs, nodes)
    result = simplified.check(graft, model, simplified.feeds_that_run(model))
    assert sorted(simplified.ops(result)) == sorted(left.split())
    assert result.ByteSize() < model.ByteSize() + 1000


def test_random_ops_are_neither_folded_nor_merged(graft):
    model = build(
        "float[1] x",
        """a = RandomUniformLike(w64) b = RandomUniformLike(w64) y = Sub(a, b)
        d = Dropout(w64, 0.5, True) y2 = Mul(d, x) y3 = RandomUniform<shape = [64]>()""",
    )
    session, feeds = oracle.session(simplified.simplify(graft, model)), {"x": np.float32([1])}
    for first, second in zip(session.run(None, feeds), session.run(None, feeds), strict=True):
        assert (first != second).any()


def test_sizes_of_minus_one_are_no_numbers(graft):
    model = models.parse("""g (float[-1,2] x, float[-1,1] u) => (int64[2] s, float[?,1] y)
        <float[2,1] w = {1, 2}> { s = Shape(x) p = MatMul(x, w) y = Add(p, u) }""")
    simplified.check(graft, model, [models.random_feeds(model, shapes={"x": [1, 2], "u": [5, 1]})])


def test_an_initializer_that_is_an_input_can_still_be_fed(graft):
    model = models.parse(
        "g (float[2] x, float k) => (float[2] y) <float k = {1}> { n = Abs(k) y = Mul(x, n) }"
    )
    feeds = models.random_feeds(model)
    simplified.check(graft, model, [feeds, feeds | {"k": np.array(3, np.float32)}])


def test_a_segment_keeps_the_attributes_of_the_function_around_it(graft):
    model = models.parse(
        """g (float[n] x) => (float[n] y) { y = my.F <slope = 0.5> (x) }
        <domain: "my", opset_import: ["": 21]> F <slope> (a) => (b)
        { e = Erf(a) b = LeakyRelu <alpha: float = @slope> (e) }""",
        my=1,
    )
    graft("partition", graft.write("in.onnx", model), "-o", "parts.onnx", "--except", "Erf")
    result = graft.rewrite(
        "run", onnx.load(graft.folder / "parts.onnx"), "--passes", "simplify,inline", suffix=".onnx"
    )
    oracle.Baseline(model, *simplified.feeds_that_run(model)).check(result)


def test_stale_shapes_are_neither_believed_nor_kept(graft):
    model = models.parse("""g (float[n,4] x) => (int64[2] s, float[1,4] y) <float[1,4] a, float[1,4] b>
        { a = Relu(x) b = Neg(a) s = Shape(a) y = Exp(b) }""")
    feeds = simplified.feeds_that_run(model)
    result = simplified.check(graft, model, feeds)
    assert oracle.run(result, feeds[-1], optimise=True)[0][1].tolist() == [4, 4]
