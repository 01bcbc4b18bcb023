"""Each op's inferred shapes: the onnx package's tests of single ops, and the ops that it has no data for."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import models
import numpy as np
import onnx
import oracle
import pytest
import stated_shapes
from onnx import helper, numpy_helper

# The package and ONNX Runtime give these different shapes, so graft states none.
DISPUTED = "test_averagepool_1d_dilations_same"


def plain(value):
    return numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


def package_cases() -> Iterator[tuple[str, onnx.ModelProto, dict, dict]]:
    """Names, models, feeds and outputs. Newer packages make them, where older ones have files."""
    folder = onnx.__path__[0] + "/backend/test/data/node"
    if not Path(folder).exists():
        from onnx.backend.test.case import node

        with warnings.catch_warnings(action="ignore"):
            cases = node.collect_testcases()
        for case in cases:
            sides = zip((case.model.graph.input, case.model.graph.output), case.data_sets[0], strict=True)
            named = [{each.name: plain(one) for each, one in zip(*side, strict=False)} for side in sides]
            yield case.name, case.model, *named
        return
    for path in models.package_paths():
        if (data := path.with_name("test_data_set_0")).exists():
            model = oracle.as_model(path)
            outputs = enumerate(model.graph.output)
            values = {value.name: models.read_value(data / f"output_{i}.pb", value) for i, value in outputs}
            yield models.package_name(path), model, models.load_packaged(path).feeds, values


def as_given(_model: onnx.ModelProto, _feeds: dict) -> None:
    pass


def with_constants(model: onnx.ModelProto, feeds: dict, symbolic: bool = False) -> None:
    """Inputs become initializers. With `symbolic`, the first stays, as do floats of two axes or more."""
    for place, value in enumerate(models.required_inputs(model)):
        fed = feeds[value.name]
        if not value.type.HasField("tensor_type"):
            continue
        fed = np.asarray(fed)
        if symbolic and fed.ndim and (not place or (fed.ndim > 1 and fed.dtype.kind == "f")):
            for dim, size in zip(value.type.tensor_type.shape.dim, fed.shape, strict=False):
                dim.dim_param = f"size{size}"
        elif model.ir_version >= 4:
            model.graph.initializer.append(numpy_helper.from_array(fed, value.name))
            model.graph.input.remove(value)


def with_symbols(model: onnx.ModelProto, feeds: dict) -> None:
    with_constants(model, feeds, symbolic=True)


def merged(cases: list[tuple[str, onnx.ModelProto]]) -> onnx.ModelProto:
    """Models of the same versions side by side, with their names before those of their values."""
    whole = helper.make_model(onnx.GraphProto(name="all"), opset_imports=cases[0][1].opset_import)
    whole.ir_version = cases[0][1].ir_version
    for name, model in cases:
        for graph in stated_shapes.graphs(model):
            for value in (*graph.input, *graph.output, *graph.value_info, *graph.initializer):
                value.name = f"{name}/{value.name}"
            for node in graph.node:
                node.name = ""
                for names in (node.input, node.output):
                    names[:] = [each and f"{name}/{each}" for each in names]
        whole.graph.MergeFrom(model.graph)
    return whole


@pytest.fixture(scope="module")
def package() -> list:
    return list(package_cases())


@pytest.mark.parametrize("vary", [as_given, with_constants, with_symbols])
def test_the_package_tests_resolve_wherever_they_do_in_onnx(graft, package, vary):
    groups, expected, sizes = {}, {}, {}
    for name, original, feeds, outputs in package:
        model = stated_shapes.stripped(original)
        vary(model, feeds)
        sizes[name] = stated_shapes.symbols(model, feeds)
        theirs = stated_shapes.stated(onnx.shape_inference.infer_shapes(model, data_prop=True))
        for output, seen in outputs.items():
            resolves = stated_shapes.is_resolved(theirs[output], sizes[name])
            expected[name, output] = seen, resolves and stated_shapes.fits(theirs[output], seen, sizes[name])
        # Nodes that run tell graft about their sizes, so each model has names of its own for those.
        for dim in (dim for value in model.graph.input for dim in value.type.tensor_type.shape.dim):
            if dim.dim_param:
                sizes[name][f"{name}_{dim.dim_param}"] = sizes[name][dim.dim_param]
                dim.dim_param = f"{name}_{dim.dim_param}"
        versions = (model.ir_version, *((each.domain, each.version) for each in model.opset_import))
        groups.setdefault(versions, []).append((name, model))
    claims = {}
    for cases in groups.values():
        claims |= stated_shapes.stated(stated_shapes.infer(graft, merged(cases)))
    wrong, missed, resolved = [], [], 0
    for (name, output), (seen, onnx_resolves) in expected.items():
        claim = claims[f"{name}/{output}"]
        resolved += (resolves := stated_shapes.is_resolved(claim, sizes[name]))
        if not stated_shapes.fits(claim, seen, sizes[name]):
            wrong.append((name, output, stated_shapes.dims_of(claim), np.shape(seen)))
        elif onnx_resolves and not resolves and not name.startswith(DISPUTED):
            missed.append((name, output, stated_shapes.dims_of(claim)))
    print(
        f"of {len(expected)}, graft resolves {resolved} and onnx {sum(each for _, each in expected.values())}"
    )
    assert not wrong
    assert not missed
    assert resolved > 1000


def test_every_op_of_the_standard_is_in_the_table():
    table = (Path(__file__).parents[3] / "src/formats/onnx/shapes/table.c").read_text()
    ops = {f"{schema.domain}.{schema.name}".lstrip(".") for schema in onnx.defs.get_all_schemas()}
    assert {op for op in ops if f'"{op}"' not in table} == {"Identity"}  # Its trait is enough.


ML, MS = "ai.onnx.ml", "com.microsoft"
TREE = """nodes_treeids = [0], nodes_nodeids = [0], nodes_featureids = [0], nodes_modes = ["LEAF"],
    nodes_values = [0.0], nodes_truenodeids = [0], nodes_falsenodeids = [0]"""
SVM = 'kernel_type = "LINEAR", kernel_params = [1.0, 1.0, 1.0]'
SCALES = "<float s = {0.5}, uint8 z = {0}>"
CACHE = "float[n,1,k,8] pk, float[n,1,k,8] pv"
TOTAL = """a = Shape <start = 1, end = 2> (q) b = Shape <start = 2, end = 3> (pk) c = Add(a, b)
    d = Cast <to = 6> (c) total = Squeeze(d) one = Constant <value = int32 {1}> () last = Sub(total, one)
    batch = Shape <end = 1> (q) lengths = Expand(last, batch)"""
# Inputs, initializers and nodes. Every output resolves.
OPS = [
    ("float[n,m,4] x, int64[k] i", "", f"y = {ML}.ArrayFeatureExtractor(x, i)"),
    ("float[4] x, int64[k,2] i", "", f"y = {ML}.ArrayFeatureExtractor(x, i)"),
    ("float[n,2] x, float[n,3] u", "", f"y = {ML}.FeatureVectorizer <inputdimensions = [2, 4]> (x, u)"),
    ("float[m] x", "", f"y = {ML}.FeatureVectorizer <inputdimensions = [2]> (x)"),
    ("int64[n,m] x", "", f"y = {ML}.OneHotEncoder <cats_int64s = [0, 1, 2]> (x)"),
    (
        "float[n,m] x",
        "",
        f'a = {ML}.Normalizer <norm = "L1"> (x) y = {ML}.Scaler <scale = [2.0], offset = [1.0]> (a)',
    ),
    ("float[n,1] x", "", f"y = {ML}.LinearRegressor <targets = 2, coefficients = [1.0, 2.0]> (x)"),
    ("float[2] x", "", f"y = {ML}.LinearRegressor <coefficients = [1.0, 2.0]> (x)"),
    (
        "float[n,1] x",
        "",
        f"l, y = {ML}.LinearClassifier <classlabels_ints = [0, 1], coefficients = "
        "[1.0], intercepts = [0.0]> (x)",
    ),
    (
        "float[1] x",
        "",
        f"""l, y = {ML}.LinearClassifier <classlabels_strings = ["a", "b", "c"],
        coefficients = [1.0, 2.0, 3.0], intercepts = [0.0, 0.0, 0.0]> (x)""",
    ),
    ("float[n,1] x", "", f"y = {ML}.SVMRegressor <{SVM}, coefficients = [1.0], rho = [0.0]> (x)"),
    *(
        (
            "float[n,1] x",
            "",
            f"""l, y = {ML}.SVMClassifier <{SVM}, classlabels_ints = {list(range(count))},
        vectors_per_class = {[1] * count}, support_vectors = {[1.0] * count}, rho = {pairs},
        coefficients = {[1.0] * count * (count - 1)} {more}> (x)""",
        )
        for count, pairs in ((2, [1.0]), (4, [1.0] * 6))
        for more in ("", f", prob_a = {pairs}, prob_b = {pairs}")
    ),
    (
        "float[n,2] x",
        "",
        f"""y = {ML}.TreeEnsembleRegressor <{TREE}, n_targets = 3, target_treeids = [0],
        target_nodeids = [0], target_ids = [0], target_weights = [1.0]> (x)""",
    ),
    (
        "float[n,2] x",
        "",
        f"""l, y = {ML}.TreeEnsembleClassifier <{TREE}, classlabels_int64s = [0, 1],
        class_treeids = [0], class_nodeids = [0], class_ids = [0], class_weights = [1.0]> (x)""",
    ),
    ("float[n,m] x", "", "y = Multinomial <sample_size = 3> (x)"),
    ("float[1,m,8,8] x, float[k,5] r", "", "u = Sub(r, r) y = MaxRoiPool <pooled_shape = [2, 3]> (x, u)"),
    ("float[n,m,4] x, float[4] w", "", "y, d = SimplifiedLayerNormalization(x, w)"),
    ("float[n,m,4] x, float[4] w", "", f'y, "", "", t = {MS}.SkipSimplifiedLayerNormalization(x, x, w)'),
    ("float[n,m,4] x, float[4] w", "", f"a = {MS}.SkipLayerNormalization(x, x, w) y = {MS}.BiasGelu(a, w)"),
    (
        "int32[n,m] x, float[9,4] e, float[9,4] p, float[4] w",
        "",
        f'y, i, t = {MS}.EmbedLayerNormalization(x, "", e, p, "", w, w)',
    ),
    (
        "float[n,m,4] x, float[4,14] w, float[14] b",
        "",
        f"y = {MS}.Attention <num_heads = 2, qkv_hidden_sizes = [4, 4, 6]> (x, w, b)",
    ),
    (
        "float[n,m,4] x, float[4,12] w, float[12] b, float[2,n,2,k,2] p",
        "",
        f'y, t = {MS}.Attention <num_heads = 2> (x, w, b, "", p)',
    ),
    (
        "uint8[n,m,4] x, uint8[4,12] w, float[12] b",
        SCALES,
        f"y = {MS}.QAttention <num_heads = 2> (x, w, b, s, s)",
    ),
    (
        "float[n,m,8] q, float[n,k,8] u, float[n,k,4] v",
        "",
        f"y = {MS}.MultiHeadAttention <num_heads = 2> (q, u, v)",
    ),
    ("float[n,m,8] q, float[n,2,k,4] v", "", f"y = {MS}.MultiHeadAttention <num_heads = 2> (q, v, v)"),
    (
        f"float[n,m,8] q, {CACHE}",
        "",
        f'y, u, v = {MS}.MultiHeadAttention <num_heads = 1> (q, q, q, "", "", "", pk, pv)',
    ),
    (
        f"float[1,m,16] q, float[1,m,8] x, {CACHE.replace('n,', '1,')}",
        "",
        f"""{TOTAL}

        y, u, v = {MS}.GroupQueryAttention <num_heads = 2, kv_num_heads = 1>
            (q, x, x, pk, pv, lengths, total)""",
    ),
    (
        f"float[1,m,32] q, {CACHE.replace('n,', '1,')}",
        "",
        f"""{TOTAL}

        y, u, v = {MS}.GroupQueryAttention <num_heads = 2, kv_num_heads = 1>
            (q, "", "", pk, pv, lengths, total)""",
    ),
    (
        "float[n,m,32] x, uint8[3,1,16] w, float[3] s",
        "",
        f"y = {MS}.MatMulNBits <K = 32, N = 3, bits = 4, block_size = 32> (x, w, s)",
    ),
    (
        "float[n,32] x, uint8[48] w, float[3] s",
        "",
        f"y = {MS}.MatMulBnb4 <K = 32, N = 3, quant_type = 0, block_size = 32> (x, w, s)",
    ),
    (
        "uint8[4,16] w, int64[n,m] i, float[4,1] s",
        "",
        f"y = {MS}.GatherBlockQuantized <block_size = 32> (w, i, s)",
    ),
    ("float[m,n,4] x, float[n,k,4] w", "", f"y = {MS}.FusedMatMul <transBatchA = 1, transB = 1> (x, w)"),
    (
        "float[4,n,m] x, float[4,n,k] w",
        "",
        f"y = {MS}.FusedMatMul <transBatchA = 1, transA = 1, transBatchB = 1> (x, w)",
    ),
    ("float[n,m,4] x, uint8[4,k] w", SCALES, f"y = {MS}.DynamicQuantizeMatMul(x, w, s)"),
    ("uint8[n,4] x, uint8[k,4] w", SCALES, f"y = {MS}.QGemm <transB = 1> (x, s, z, w, s, z)"),
    (
        "uint8[n,1] x, uint8[m] w",
        SCALES,
        f"""a = {MS}.QLinearAdd(x, s, z, w, s, z, s, z)
        y = {MS}.QLinearConcat <axis = 1> (s, z, a, s, z, x, s, z)""",
    ),
    *(
        (
            "uint8[n,m,k,3] x",
            SCALES,
            f"""y = {MS}.QLinearGlobalAveragePool <channels_last = {last}> (x, s, z, s, z)

            u = {MS}.QLinearAveragePool <channels_last = {last}, kernel_shape = [2, 2], strides = [2, 1]>
                (x, s, z, s, z)""",
        )
        for last in (0, 1)
    ),
    (
        "uint8[n,m,k,3] x, uint8[4,3,2,2] w",
        SCALES,
        f"""c = {MS}.QLinearConv <channels_last = 1> (x, s, z, w, s, z, s, z)
        y = {MS}.NhwcMaxPool <kernel_shape = [1, 1], strides = [2, 2]> (c)""",
    ),
    ("float[n,3,m,k] x, float[4,3,2,2] w", "", f'y = {MS}.FusedConv <activation = "Relu"> (x, w)'),
    (
        "float[m,n,4] x, uint8[1,4,8] w, uint8[1,2,8] r, float[1] s, uint8[1] z",
        "",
        f'y, h, c = {MS}.DynamicQuantizeLSTM <hidden_size = 2> (x, w, r, "", "", "", "", "", s, z, s, z)',
    ),
    ("float[n,4] x, float[m,4] u", "", f'y = {MS}.CDist <metric = "euclidean"> (x, u)'),
]


@pytest.mark.parametrize(("inputs", "constants", "nodes"), OPS, ids=range(len(OPS)))
def test_other_ops_resolve_and_run_as_inferred(graft, inputs, constants, nodes):
    model = models.parse(f"g ({inputs}) => (y) {constants} {{ {nodes} }}", ai_onnx_ml=3, com_microsoft=1)
    feeds = [
        stated_shapes.feeds_at(model, sizes) for sizes in ({"n": 2, "m": 3, "k": 5}, {"n": 1, "m": 7, "k": 2})
    ]
    assert not stated_shapes.check(graft, model, *feeds)
