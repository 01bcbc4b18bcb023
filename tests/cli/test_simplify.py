"""simplify: what it folds and leaves alone, its report, and weights in other files."""

import json

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx_text import parse, save


def simplified(graft, model, *options) -> onnx.GraphProto:
    return onnx.ModelProto.FromString(graft.rewrite("simplify", model, *options, suffix=".onnx")).graph


def ops(graph) -> list[str]:
    return [node.op_type for node in graph.node]


@pytest.mark.parametrize(("count", "folds"), [(25599, True), (25600, False)])
def test_a_result_may_grow_up_to_100_kib(graft, count, folds):
    text = f"""g (float[1] x) => (float[{count}] y) <int64[1] n = {{{count}}}>
        {{ k = ConstantOfShape(n) y = Pow(x, k) }}"""
    assert ("ConstantOfShape" not in ops(simplified(graft, parse(text)))) == folds


@pytest.mark.parametrize(
    ("inputs", "constants", "node"),
    [
        ("", "float[4] w = {1, 2, 3, 4}", "RandomUniformLike(w)"),
        (", float[4] w", "float[4] w = {1, 2, 3, 4}", "Neg(w)"),
        ("", "int8[4] w = {1, 2, 3, 4}, float s = {0.5}", "DequantizeLinear(w, s)"),
    ],
)
def test_what_is_not_folded(graft, inputs, constants, node):
    text = f"g (float[4] x{inputs}) => (float[4] y) <{constants}> {{ k = {node} y = Pow(x, k) }}"
    assert ops(simplified(graft, parse(text))) == [node.partition("(")[0], "Pow"]


def test_the_report_and_skip(graft):
    model = save(graft, "k = Neg(w) y = Pow(x, k)", before="<float[4] w = {1, 2, 3, 4}>")
    assert "2 -> 1 nodes" in graft("simplify", model, "-o", "out.onnx").stdout
    report = json.loads(graft("simplify", model, "-o", "out.onnx", "--json").stdout)
    assert (report["after"]["ops"], report["rewrites"]) == ({"Pow": 1}, {"fold": 1})
    assert "Nothing to simplify" in graft("simplify", model, "-o", "out.onnx", "--skip", "fold").stdout
    assert '"branches"' in graft("simplify", model, "-o", "no.onnx", "--skip", "brances", status=2).stderr
    assert "did you mean" not in graft("simplify", model, "-o", "no.onnx", "--skip", "cse", status=2).stderr
    assert not (graft.folder / "no.onnx").exists()


def weights(dtype) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(0)
    shapes = {"w": (70, 3, 1500), "s": (70, 1, 1), "v": (1500,), "kept": (300,)}
    return {name: rng.normal(size=shape).astype(dtype) for name, shape in shapes.items()}


def folded(graft, nodes: str, values, output: str, external: bool = True) -> onnx.TensorProto:
    text = f"""g (float[300] x) => (y, z)
        <int64[2] flat = {{210, 1500}}, int64[2] first = {{60, 1400}}, int64[2] last = {{2, 7}},
         int64[2] axes = {{0, 2}}, int64[2] steps = {{-1, -3}}>
        {{ {nodes} y = my.Read(k) z = my.Read(x, kept) }}"""
    model = parse(text, my=1)
    model.graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in values.items())
    onnx.save(
        model, graft.folder / "in.onnx", save_as_external_data=external, location="w", size_threshold=99
    )
    graft("simplify", "in.onnx", "-o", output)
    graph = onnx.load(graft.folder / output).graph
    assert ops(graph) == ["Read", "Read"]
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    np.testing.assert_array_equal(numpy_helper.to_array(tensors["kept"]), values["kept"])
    return tensors["k"]


RECIPES = {
    "k = Mul(w, s)": lambda w, s, **_: w * s,
    "k = Sub(v, w)": lambda w, v, **_: v - w,
    "k = Transpose(w)": lambda w, **_: w.T,
    "t = Transpose<perm = [1, 0, 2]>(w) k = Div(t, v)": lambda w, v, **_: w.transpose(1, 0, 2) / v,
    "m = Mul(s, w) r = Reshape(m, flat) k = Transpose(r)": lambda w, s, **_: (s * w).reshape(210, -1).T,
    "t = Transpose(w) k = Cast<to = 10>(t)": lambda w, **_: w.T.astype(np.float16),
    "k = Slice(w, first, last, axes, steps)": lambda w, **_: w[60:2:-1, :, 1400:7:-3],
    "k = Max(w, v)": lambda w, v, **_: np.maximum(w, v),
}


@pytest.mark.parametrize("nodes", RECIPES)
@pytest.mark.parametrize(
    ("dtype", "output", "external"),
    [(np.float32, "in.onnx", True), (np.float16, "out/m.onnx", True), (np.float32, "in.onnx", False)],
)
def test_new_weights_go_where_the_old_ones_were(graft, out, nodes, dtype, output, external):
    values = weights(dtype)
    with np.errstate(over="ignore"):
        expected = RECIPES[nodes](**values)
    got = numpy_helper.to_array(folded(graft, nodes, values, output, external))
    np.testing.assert_array_equal(got, expected, strict=True)
    assert ((graft.folder / output).stat().st_size < 2000) == external


def test_a_reshaped_weight_is_not_copied(graft):
    values = weights(np.float32)
    tensor = folded(graft, "k = Reshape(w, flat)", values, "in.onnx")
    np.testing.assert_array_equal(numpy_helper.to_array(tensor), values["w"].reshape(210, -1), strict=True)
    assert sorted(path.name for path in graft.folder.iterdir()) == ["in.onnx", "w"]


def test_large_weights_merge_only_if_every_byte_is_equal(graft):
    weights = np.zeros((6, 100_000), np.float32)
    weights[2:, 1000] = [1, 2, 1, 2]  # It lies between the samples that are hashed.
    names = "xabcdey"
    x, y = (onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [100_000]) for name in "xy")
    nodes = [onnx.helper.make_node("Max", [names[i], f"w{i}"], [names[i + 1]]) for i in range(6)]
    stored = [onnx.numpy_helper.from_array(each, f"w{i}") for i, each in enumerate(weights)]
    graph = onnx.helper.make_graph(nodes, "g", [x], [y], stored)
    onnx.save(onnx.helper.make_model(graph), graft.folder / "in.onnx")
    graft("run", "in.onnx", "-o", "out.onnx", "--passes", "cse")
    kept = onnx.load(graft.folder / "out.onnx").graph.initializer
    assert sorted(onnx.numpy_helper.to_array(each).sum() for each in kept) == [0, 1, 2]
