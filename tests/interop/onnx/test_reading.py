"""A back end reads the weights that onnx.numpy_helper does, and the defaults that onnx.defs has."""

import corpus
import numpy as np
import onnx
import pytest
import reading
from onnx import TensorProto, helper, numpy_helper
from reading import Weight

NEWEST = onnx.defs.onnx_opset_version()
# Every type with a dense form, up to those of op set 25.
TYPES = [n for n in TensorProto.DataType.values() if 0 < n <= 26 and n != TensorProto.STRING]
CONSTANT_TYPES = {"value_float": "f4", "value_floats": "f4", "value_int": "i8", "value_ints": "i8"}


def saved(folder, nodes, initializers=(), inputs=(), version=21, functions=(), sparse=(), **options):
    outputs = [onnx.ValueInfoProto(name=name) for node in nodes for name in node.output]
    graph = helper.make_graph(nodes, "g", inputs, outputs, initializers, sparse_initializer=sparse)
    domains = {node.domain for node in nodes} | {""}
    imports = [helper.make_opsetid(domain, version) for domain in sorted(domains)]
    model = helper.make_model(graph, opset_imports=imports, functions=functions)
    onnx.save(model, folder / "model.onnx", **options)
    return folder / "model.onnx"


def readers(names):
    return [helper.make_node("Concat", ["x", name], [f"{name}.read"], axis=0) for name in names]


X = [helper.make_tensor_value_info("x", TensorProto.FLOAT, None)]


def dense(sparse):
    values, at = numpy_helper.to_array(sparse.values), numpy_helper.to_array(sparse.indices)
    array = np.zeros(tuple(sparse.dims), values.dtype)
    array.flat[at if at.ndim == 1 else np.ravel_multi_index(tuple(at.T), array.shape)] = values
    return array


def constants_of(graph, fed=()):
    """Names and arrays, in bodies too."""
    for tensor in getattr(graph, "initializer", ()):
        if tensor.name not in fed:
            yield tensor.name, numpy_helper.to_array(tensor)
    for sparse in getattr(graph, "sparse_initializer", ()):
        yield sparse.values.name, dense(sparse)
    for node in graph.node:
        for attr in node.attribute:
            if attr.HasField("g"):
                yield from constants_of(attr.g)
            elif node.op_type != "Constant" or attr.ref_attr_name:
                continue
            elif attr.name in CONSTANT_TYPES:
                yield node.output[0], np.array(helper.get_attribute_value(attr), CONSTANT_TYPES[attr.name])
            elif attr.name == "value":
                yield node.output[0], numpy_helper.to_array(attr.t)
            elif attr.name == "sparse_value":
                yield node.output[0], dense(attr.sparse_tensor)


def check_weights(path):
    model, found = onnx.load(path), reading.weights(path)
    fed = {value.name for value in model.graph.input} if model.ir_version > 3 else ()
    for graph in (model.graph, *model.functions):
        for name, array in constants_of(graph, fed):
            if array.dtype == object:
                assert any("no dense form" in str(value) for value in found.by_name[name])
            else:
                assert Weight.of(array) in found.by_name[name], name
    return found


@corpus.each("onnx", runnable=True)
def test_weights_of_the_corpus(entry):
    check_weights(entry.path)


def sample(element_type, shape):
    numbers = np.arange(np.prod(shape, dtype=int)).reshape(shape) * 5 % 7
    dtype = helper.tensor_dtype_to_np_dtype(element_type)
    if element_type == TensorProto.FLOAT8E8M0:
        return (2.0**numbers).astype(dtype)
    numbers = numbers if "uint" in dtype.name else numbers - 3
    return (numbers * (1 + 2j if dtype.kind == "c" else 1)).astype(dtype)


@pytest.mark.parametrize("external", [False, True])
@pytest.mark.parametrize("element_type", TYPES, ids=TensorProto.DataType.Name)
def test_every_stored_form(tmp_path, element_type, external):
    tensors = []
    shapes = [(0, 2), (3, 3), (300, 501)]  # The last is large enough to be mapped.
    if TensorProto.DataType.Name(element_type) not in ("FLOAT8E8M0", "INT2", "UINT2"):
        shapes.append(())  # onnx's helpers fail on scalars of those.
    for i, shape in enumerate(shapes):
        array = sample(element_type, shape)
        tensors.append(numpy_helper.from_array(array, f"raw{i}"))
        if array.size < 100:
            tensors.append(helper.make_tensor(f"listed{i}", element_type, shape, array))
    nodes = [helper.make_node("Constant", [], [f"{tensor.name}.node"], value=tensor) for tensor in tensors]
    nodes += readers([tensor.name + ending for tensor in tensors for ending in ("", ".node")])
    options = {"save_as_external_data": external, "size_threshold": 1, "convert_attribute": True}
    assert check_weights(saved(tmp_path, nodes, tensors, X, **options)).compiled > len(tensors)


def test_constant_nodes_of_plain_numbers(tmp_path):
    values = {"value_float": 1.5, "value_floats": [1.5, -2.0], "value_int": -3, "value_ints": [2**40, -1]}
    nodes = [helper.make_node("Constant", [], [name], **{name: value}) for name, value in values.items()]
    assert check_weights(saved(tmp_path, nodes + readers(values), inputs=X)).compiled


@pytest.mark.parametrize("at", [[1, 3, 5], [[0, 1], [1, 0], [1, 2]], []], ids=["flat", "by-axis", "none"])
@pytest.mark.parametrize("kind", ["FLOAT", "FLOAT16", "INT8", "INT64", "BOOL", "INT4"])
def test_sparse_weights(tmp_path, kind, at):
    values = numpy_helper.from_array(sample(getattr(TensorProto, kind), (len(at),)), "w")
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(np.array(at, np.int64)), [2, 3])
    nodes = [helper.make_node("Constant", [], ["k"], sparse_value=sparse), *readers(["w", "k"])]
    assert check_weights(saved(tmp_path, nodes, inputs=X, sparse=[sparse])).compiled


def test_weights_passed_into_functions(tmp_path):
    def function(name, nodes):
        imports = [helper.make_opsetid("", 21), helper.make_opsetid("local", 21)]
        return helper.make_function("local", name, [f"{name}.x", f"{name}.w"], ["y"], nodes, imports)

    inner = function("inner", [helper.make_node("Mul", ["inner.x", "inner.w"], ["y"])])
    outer = function("outer", [helper.make_node("inner", ["outer.x", "outer.w"], ["y"], domain="local")])
    array = sample(TensorProto.FLOAT, (2, 3))
    nodes = [helper.make_node("outer", ["x", "w"], ["out"], domain="local")]
    path = saved(tmp_path, nodes, [numpy_helper.from_array(array, "w")], X, functions=[inner, outer])
    found = check_weights(path).by_name
    assert found["inner.w"] == {Weight.of(array)}
    assert "can feed" in found["inner.x"].pop()


def test_short_data_is_refused(tmp_path):
    tensor = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[3], float_data=[1])
    found = reading.weights(saved(tmp_path, readers("w"), [tensor], X))
    assert found.by_name["w"] == {'tensor "w": it stores 4 bytes, and its shape needs 12'}


def defaults_of(schema):
    declared = {name: attr.default_value for name, attr in schema.attributes.items()}
    return {name: reading.text_of(helper.get_attribute_value(v)) for name, v in declared.items() if v.type}


def bare_node(schema, name):
    inputs = ["x"] * schema.min_input
    outputs = [f"{name}.{i}" for i in range(max(schema.min_output, 1))]
    return helper.make_node(schema.name, inputs, outputs, name, domain=schema.domain)


@pytest.mark.parametrize("version", range(1, min(NEWEST, 26) + 1))
def test_defaults_of_every_op(tmp_path, version):
    ops = {(schema.name, schema.domain) for schema in onnx.defs.get_all_schemas()}
    schemas = [
        onnx.defs.get_schema(op, version, at) for op, at in sorted(ops) if onnx.defs.has(op, version, at)
    ]
    if version >= 25:  # Later releases of onnx added a version of Attention to this op set.
        schemas = [s for s in schemas if (s.name, s.since_version) != ("Attention", 24)]
    found = reading.nodes(saved(tmp_path, [bare_node(s, s.name) for s in schemas], inputs=X, version=version))
    assert {s.name: found[s.name].listed for s in schemas} == {s.name: defaults_of(s) for s in schemas}
    assert {found[s.name].version for s in schemas} == {version}
    assert found["Softmax"].listed == {"axis": "1" if version < 13 else "-1"}


def test_a_function_has_its_own_op_set(tmp_path):
    body = [helper.make_node("Softmax", ["x"], ["y"], "inner")]
    old = helper.make_function("local", "old", ["x"], ["y"], body, [helper.make_opsetid("", 11)])
    nodes = [helper.make_node("old", ["x"], ["a"], domain="local"), helper.make_node("Softmax", ["a"], ["b"])]
    found = reading.nodes(saved(tmp_path, nodes, inputs=X, functions=[old]))
    assert [(found[n].version, found[n].listed["axis"]) for n in ("inner", "b")] == [(11, "1"), (21, "-1")]


@pytest.mark.parametrize(
    ("op", "given", "expected"),
    [
        ("Conv", {}, {"kernel_shape": [3, 2], "strides": [1, 1], "dilations": [1, 1], "pads": [0] * 4}),
        (
            "Conv",
            {"auto_pad": "SAME_UPPER"},
            {"kernel_shape": [3, 2], "strides": [1, 1], "dilations": [1, 1]},
        ),
        (
            "ConvTranspose",
            {"output_shape": [10, 9], "strides": [1, 1], "dilations": [1, 1]},
            {"kernel_shape": [3, 2], "output_padding": [0, 0]},
        ),
        ("MaxPool", {"kernel_shape": [2, 2]}, {"strides": [1, 1], "dilations": [1, 1], "pads": [0] * 4}),
        ("Transpose", {}, {"perm": [3, 2, 1, 0]}),
    ],
)
def test_defaults_with_an_item_for_each_axis(tmp_path, op, given, expected):
    node = helper.make_node(op, ["x", "w"] if "Conv" in op else ["x"], ["y"], **given)
    weight = numpy_helper.from_array(np.zeros((1, 1, 3, 2), np.float32), "w")
    inputs = [helper.make_tensor_value_info("x", TensorProto.FLOAT, ["n", 1, 8, 8])]
    found = reading.nodes(saved(tmp_path, [node], [weight], inputs))["y"]
    assert found.with_shapes == found.listed | {k: reading.text_of(v) for k, v in expected.items()}
