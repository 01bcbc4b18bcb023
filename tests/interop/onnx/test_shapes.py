"""Inferred shapes never contradict a run, and nearly all of them resolve."""

import json
import os
from pathlib import Path

import corpus
import models
import numpy as np
import onnx
import oracle
import pytest
import stated_shapes
from needs import missing
from onnx import helper, numpy_helper

SIZES = [
    {"batch": 3, "sequence": 7, "past": 5, "height": 77, "width": 50},
    {"batch": 1, "sequence": 1, "past": 0, "height": 33, "width": 111},
]


def export_feeds(model: onnx.ModelProto, specs: list[dict], sizes: dict[str, int]) -> dict:
    """With no sizes, those that the model was exported with."""
    sizes = sizes and sizes | {"total": sizes["past"] + sizes["sequence"]}
    declared, rng, feeds = (
        {each.name: stated_shapes.dims_of(each.type) for each in model.graph.input},
        np.random.default_rng(0),
        {},
    )
    for spec in specs:
        wanted = [stated_shapes.size_of(dim, sizes) for dim in declared[spec["name"]]]
        shape = [own if size is None else size for own, size in zip(spec["shape"], wanted, strict=True)]
        feeds[spec["name"]] = np.asarray(rng.uniform(spec["low"], spec["high"], shape), spec["dtype"])
    return feeds


@pytest.mark.parametrize("inputs", ["dynamic", "fixed"])
def test_nearly_all_tensors_of_the_exports_resolve(graft, inputs):
    paths = sorted(Path(os.environ.get("GRAFT_CORPUS", ""), "exports").glob("*.json"))
    if not paths:
        missing("GRAFT_CORPUS does not name a corpus with models in exports/")
    total = unresolved = 0
    for path in paths:
        model = stated_shapes.stripped(onnx.load(path.with_suffix(".onnx")))
        specs = json.loads(path.read_text())["inputs"]
        feeds = [export_feeds(model, specs, sizes) for sizes in [{}, *(SIZES if inputs == "dynamic" else [])]]
        for value in model.graph.input if inputs == "fixed" else ():
            for dim, size in zip(value.type.tensor_type.shape.dim, feeds[0][value.name].shape, strict=True):
                dim.dim_value = size
        print(path.stem, lost := len(stated_shapes.check(graft, model, *feeds)))
        total += len(stated_shapes.exposed(model).graph.output)
        unresolved += lost
    print(f"{total - unresolved} of {total} tensors resolve")
    assert unresolved <= total / 100


@corpus.each("onnx", runnable=True)
def test_the_corpus_runs_as_inferred(graft, entry):
    model = models.load(entry)
    graft("run", entry.path, "-o", "as_stated.onnx", "--passes", "infer-shapes")
    oracle.Baseline(entry.path, model.feeds).check(graft.folder / "as_stated.onnx")
    stated_shapes.check(graft, stated_shapes.stripped(onnx.load(entry.path)), model.feeds)


HIGHEST, LOWEST = 2**63 - 1, -(2**63)
FUNCTION = '<domain: "my", opset_import: ["": 21]>'


def numbers(**values: int) -> str:
    return ", ".join(f"int64[1] {name} = {{{value}}}" for name, value in values.items())


# Faults that other tools have had: inputs, initializers, nodes, and the shape of y, where None is unknown.
CASES = {
    "two symbols broadcast": ("float[n] x, float[m] z", "", "y = Add(x, z)", ["broadcast(n,m)"]),
    "a symbol is not what it broadcasts with": (
        "float[n] x, float[4] z",
        "",
        "a = Add(x, z) y = Concat <axis = 0> (a, x)",
        ["n+4"],
    ),
    "expand to a symbol": ("float[n] x, float[m] z", "", "s = Shape(z) y = Expand(x, s)", ["broadcast(n,m)"]),
    "slice to a symbol": (
        "float[n] x, float[m] z",
        numbers(b=0),
        "e = Shape(z) y = Slice(x, b, e)",
        ["min(n,m)"],
    ),
    "the last three": ("float[n] x", numbers(b=-3, e=HIGHEST), "y = Slice(x, b, e)", ["min(n,3)"]),
    "from three on": ("float[n] x", numbers(b=3, e=HIGHEST), "y = Slice(x, b, e)", ["max(n-3,0)"]),
    "the first of none": ("float[n,m] x", numbers(b=0, e=1, a=1), "y = Slice(x, b, e, a)", ["n", "min(m,1)"]),
    "down to the lowest": ("float[n] x", numbers(b=-1, e=LOWEST, a=0), "y = Slice(x, b, e, a, b)", ["n"]),
    "down to the highest": ("float[n] x", numbers(b=-1, e=HIGHEST, a=0), "y = Slice(x, b, e, a, b)", [None]),
    "down to the last": ("float[n] x", numbers(b=-1, a=0), "y = Slice(x, b, b, a, b)", [0]),
    "symbols may be equal": (
        "float[n] x, float[m] z",
        numbers(p=2, q=3),
        "a = Shape(x) b = Shape(z) e = Equal(a, b) w = Where(e, p, q) y = ConstantOfShape(w)",
        ...,
    ),
    "division truncates": (
        "float[n] x",
        numbers(k=10, d=4),
        "a = Shape(x) b = Sub(a, k) q = Div(b, d) r = Add(q, k) y = ConstantOfShape(r)",
        ...,
    ),
    "a cast truncates": (
        "float[n] x",
        "float[1] h = {0.5}",
        "a = Shape(x) f = Cast <to = 1> (a) g = Mul(f, h) i = Cast <to = 7> (g) j = "
        "Add(i, i) y = ConstantOfShape(j)",
        ["2*(n//2)"],
    ),
    "squeeze without axes": ("float[n,1,4] x", "", "y = Squeeze(x)", None),
    "shape with a start": ("float[n,3,4] x", "", "s = Shape <start = 1> (x) y = ConstantOfShape(s)", [3, 4]),
    "a window in the padding": (
        "float[n,1,5] x",
        "",
        "y = MaxPool <kernel_shape = [2], strides = [2], pads = [1, 1], ceil_mode = 1> (x)",
        ["n", 1, 3],
    ),
    "a window past the input": (
        "float[n,1,8] x",
        "",
        "y = MaxPool <kernel_shape = [1], strides = [2], ceil_mode = 1> (x)",
        ["n", 1, 4],
    ),
    "scales in single precision": (
        "float[1,1,10,7] x",
        "float[4] s = {1, 1, 0.7, 0.5}",
        'y = Resize(x, "", s)',
        [1, 1, 7, 3],
    ),
    "zero is zero": (
        "float[0,8] x",
        "int64[2] a = {4, -1}, int64[2] b = {5, 0}",
        "r = Reshape(x, a) y = Reshape <allowzero = 1> (r, b)",
        [5, 0],
    ),
    "an empty batch": (
        "float[n,m,4] x",
        numbers(i=0, j=1, k=4),
        """s = Shape(x) a = Gather(s, i) b = Gather(s, j) c = Mul(b, k)
        t = Concat <axis = 0> (a, c) y = Reshape <allowzero = 1> (x, t)""",
        ["n", "4*m"],
    ),
    "a dynamic batch": (
        "float[n,2,m] x",
        numbers(i=0, r=-1),
        "s = Shape(x) b = Gather(s, i) t = Concat <axis = 0> (b, r) y = Reshape(x, t)",
        ["n", "2*m"],
    ),
    "a default is no constant": (
        "float[n,m] x, int64[2] t",
        "int64[2] t = {1, -1}",
        "y = Reshape(x, t)",
        [None, None],
    ),
    "a stale statement": (
        "float[n,4] x",
        "float[1,4] a",
        "a = Relu(x) s = Shape(a) y = ConstantOfShape(s)",
        ["n", 4],
    ),
    "a growing state": (
        "float[2] x, float[n] z",
        "",
        """c = Size(z) y = Loop(c, "", x) <body = b (int64 i, bool go, float[?] v)
        => (bool again, float[?] w) { again = Identity(go) w = Concat <axis = 0> (v, x) }>""",
        [None],
    ),
    "a rank that grows in each turn": (
        "float[n] x",
        "int64 c = {3}, int64[1] one = {1}",
        """y = Loop(c, "", x) <body = b (int64 i, bool go, v) => (bool again, w)
        { again = Identity(go) a = Reshape(i, one) u = Unsqueeze(v, a) w = Concat <axis = 0> (u, u) }>""",
        [8, 1, 1, "n"],
    ),
    "sizes from data differ between turns": (
        "float[n] x",
        "int64 c = {2}, int64[1] flat = {-1}",
        """last, before = Loop(c, "", x, x) <body = b (int64 i, bool go, u, v) => (bool again, p, q)
        { again = Identity(go) f = NonZero(u) g = Reshape(f, flat) p = Cast <to = 1> (g) q = Identity(u) }>
        s = Shape(last) t = Shape(before) r = Sub(t, s) y = ConstantOfShape(r)""",
        [None],
    ),
    "a growing sequence": (
        "float[n] x, float[m] z",
        "",
        """c = Size(z) s = SequenceConstruct(x)
        t = Loop(c, "", s) <body = b (int64 i, bool go, seq(float[?]) v) => (bool again, seq(float[?]) w)
            { again = Identity(go) w = SequenceInsert(v, x) }>
        y = ConcatFromSequence <axis = 0, new_axis = 1> (t)""",
        ["m+1", "n"],
    ),
    "branches of two ranks": (
        "float[n,3] x",
        "",
        """s = Size(x) c = Cast <to = 9> (s) y = If(c) <
        then_branch = t () => (p) { p = ReduceSum <keepdims = 0> (x) }, else_branch = e () => (q)
            { q = Neg(x) }>""",
        None,
    ),
    "an empty part": ("float[n,m] x", "float[0,0] none = {}", "y = Concat <axis = 0> (x, none)", ["n", "m"]),
    "a slope that is larger": ("float[n,1] x, float[4] s", "", "y = PRelu(x, s)", ["n", 4]),
}


@pytest.mark.parametrize("case", CASES)
def test_faults_of_other_tools(graft, case):
    inputs, constants, nodes, expected = CASES[case]
    model = models.parse(f"g ({inputs}) => (y) <{constants}> {{ {nodes} }}")
    inferred = stated_shapes.infer(graft, model)
    claims = stated_shapes.stated(inferred)
    before, after, runs = oracle.session(stated_shapes.exposed(model)), oracle.session(inferred), 0
    for sizes in ({"n": n, "m": m} for n in (0, 1, 2, 4, 7, 13) for m in (0, 1, 4)):
        feeds = stated_shapes.feeds_at(model, sizes)
        try:
            values = dict(
                zip((each.name for each in before.get_outputs()), before.run(None, feeds), strict=True)
            )
        except Exception:  # Not every size fits.
            continue
        runs += 1
        stated_shapes.assert_agrees(claims, values, sizes)
        assert after.run(None, feeds)[0].shape == values["y"].shape
    assert runs > 2
    assert (
        stated_shapes.is_resolved(claims["y"], sizes)
        if expected is ...
        else stated_shapes.dims_of(claims["y"]) == expected
    )


def shape_of_y(model: onnx.ModelProto) -> stated_shapes.Dims | None:
    return stated_shapes.dims_of(stated_shapes.stated(model)["y"])


def test_sizes_of_minus_one_are_unknown_and_unrelated(graft):
    model = models.parse("g (float[-1,3] x, float[-1,3] u) => (y) { y = Add(x, u) }")
    feeds = models.random_feeds(model, shapes={"x": [1, 3], "u": [5, 3]})
    assert stated_shapes.check(graft, model, feeds) == {"y": [None, 3]}


def test_a_dead_branch_that_cannot_run_stays_hidden_from_the_runtime(graft):
    """PyTorch exports `squeeze` like this. The runtime cannot follow the Div, so it loads the original."""
    model = models.parse(f"""g (float[n,6] x) => (y) <{numbers(one=1, two=2, rest=-1)}> {{
        s = Shape <start = 1> (x) h = Div(s, two) t = Concat <axis = 0> (rest, h) r = Reshape(x, t)
        c = Equal(h, one)
        i = If(c) <then_branch = a () => (p) {{ p = Squeeze(r, one) }},
                   else_branch = b () => (q) {{ q = Identity(r) }}>
        after = Neg(i) y = Abs(after) }}""")
    assert not {"after", "y"} & set(
        stated_shapes.check(graft, model, stated_shapes.feeds_at(model, {"n": 2}))
    )


# The runtime allots the result of an If by its own inference.
BRANCH = """c = Equal(h, h) i = If(c) <then_branch = a () => (p) { p = Neg(q) },
    else_branch = b () => (o) { o = Abs(q) }> y = Size(i)"""
SCALAR = "total = ReduceSum(r) cut = Slice(h, two, h) z = Reshape(total, cut)"
# The runtime cannot follow the Div, so it knows nothing of r, which is [1,3].
MISJUDGED = {
    "an empty part": "y = Concat <axis = 0> (r, none)",
    "an empty part in a function": "y = my.F(r, none)",
    "one scalar as one-hot": f"""{SCALAR} k = Cast <to = 7> (z) v = Constant <value = float[2] {{0, 1}}> ()
        y = OneHot(k, two, v)""",
    "an axis of a scalar": f"{SCALAR} y = ArgMax <axis = -1> (z)",
    "an axis of a scalar that is an output": f"{SCALAR} y = Neg(z) after = ArgMax <axis = -1> (y)",
    "no axes to squeeze": f"q = Squeeze(r, nothing) {BRANCH}",
    "a slice down to the highest": f"q = Slice(r, rest, highest, rest, rest) {BRANCH}",
    "a negative axis of an empty tensor": f"z = Slice(r, two, two, rest) q = ReduceSum(z, rest) {BRANCH}",
    "a letter that broadcasts": f"""k = Constant <value = float[1] {{1}}> () last = Sub(h, two)
        z = Squeeze(slope, last) q = Einsum <equation = "a,a->a"> (k, z) {BRANCH}""",
    "a dilated window with SAME": f"""z = Unsqueeze(r, one)
        q = MaxPool <kernel_shape = [2], dilations = [2], auto_pad = "SAME_UPPER"> (z) {BRANCH}""",
    "a slope that may be larger": "a = Neg(r) b = Neg(a) c = Neg(b) p = PRelu(c, slope) y = Neg(p)",
}


@pytest.mark.parametrize("case", MISJUDGED)
def test_what_the_runtime_infers_wrongly_stays_hidden_from_it(graft, case):
    if case == "one scalar as one-hot" and oracle.RELEASE > (1, 24):
        pytest.skip("newer releases refuse to run a OneHot of a scalar")
    constants = numbers(one=1, two=2, rest=-1, highest=HIGHEST)
    constants += ", float[0,0] none = {}, int64[0] nothing = {}"
    model = models.parse(
        f"""g (float[6] u, float[3] x, float[m,1] slope) => (y) <{constants}> {{
            s = Shape(u) h = Div(s, two) t = Concat <axis = 0> (rest, h) r = Reshape(x, t)
            {MISJUDGED[case]} }}
        {FUNCTION} F (v, w) => (z) {{ z = Concat <axis = 0> (v, w) }}""",
        my=1,
    )
    stated_shapes.check(graft, model, stated_shapes.feeds_at(model, {"m": 2}))


def test_a_window_that_onnx_miscounts_loads_in_a_body_of_a_function(graft):
    pool = "MaxPool <kernel_shape = [1], strides = [2], ceil_mode = 1> (u)"
    model = models.parse(
        f"""g (float[1,1,8] x, bool c) => (y) {{ y = my.F(x, c) }}
        {FUNCTION} F (u, k) => (r) {{ r = If(k) <then_branch = a () => (p) {{ m = {pool} p = ReduceSum(m) }},
            else_branch = b () => (q) {{ q = ReduceSum(u) }}> }}""",
        my=1,
    )
    assert not stated_shapes.check(graft, model, models.random_feeds(model))


def test_a_small_external_tensor_decides_a_shape(graft):
    model = models.parse("g (float[n,6] x) => (y) { y = Reshape(x, t) }")
    model.graph.initializer.append(numpy_helper.from_array(np.array([-1, 2, 3]), "t"))
    onnx.save(model, graft.folder / "in.onnx", save_as_external_data=True, location="data", size_threshold=0)
    assert (graft.folder / "data").stat().st_size == 24
    graft("run", "in.onnx", "-o", "out.onnx", "--passes", "infer-shapes")
    assert shape_of_y(oracle.as_model(graft.folder / "out.onnx")) == ["n", 2, 3]


@pytest.mark.parametrize("holder", ["initializer", "Constant"])
def test_a_sparse_tensor_has_its_dense_shape(graft, holder):
    model = models.parse("g (float[n,4] x) => (y) { y = MatMul(x, w) }")
    sparse = helper.make_sparse_tensor(
        helper.make_tensor("w", 1, [1], [3]), helper.make_tensor("", 7, [1], [1]), [4, 5]
    )
    if holder == "Constant":
        model.graph.node.insert(0, helper.make_node(holder, [], ["w"], sparse_value=sparse))
    else:
        model.graph.sparse_initializer.append(sparse)
    assert not stated_shapes.check(graft, model, stated_shapes.feeds_at(model, {"n": 2}))


@pytest.mark.parametrize(("second", "expected"), [("x", ["n", 4]), ("u", [None, 4])])
def test_a_function_states_what_holds_for_all_its_calls(graft, second, expected):
    model = models.parse(
        f"""g (float[n,4] x, float[m,4] u) => (y, z) {{ y = my.F <k = 2> (x) z = my.F <k = 3> ({second}) }}
        {FUNCTION} F <k> (p) => (r) {{ a = Neg(p) c = Constant <value_int: int = @k> ()
            d = Constant <value_ints = [2]> ()
            t = Expand(c, d) r = Tile(a, t) }}""",
        my=1,
    )
    model.functions[0].value_info.append(helper.make_tensor_value_info("a", 1, [1, 4]))
    inferred = stated_shapes.infer(graft, model)
    assert shape_of_y(inferred) == ["2*n", 8]
    assert stated_shapes.dims_of(stated_shapes.stated(inferred)["a"]) == expected
    feeds = stated_shapes.feeds_at(model, {"n": 2, "m": 3})
    oracle.Baseline(stated_shapes.stripped(model), feeds).check(inferred)
