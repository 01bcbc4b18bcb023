"""A back end reads the weights that TensorFlow computes, and the defaults that its op registry has."""

import corpus
import numpy as np
import oracle
import pytest
import reading
import tensorflow as tf
from reading import Weight
from tensorflow.python.framework import op_def_registry

TYPES = ["float32", "float64", "float16", "bfloat16", "complex64", "complex128", "bool", "int4", "uint4"]
TYPES += ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
TYPES += ["float8_e4m3fn", "float8_e5m2", "qint8", "quint8", "qint16", "quint16", "qint32"]


def saved(folder, graph):
    (folder / "graph.pb").write_bytes(graph.SerializeToString())
    return folder / "graph.pb"


def value_of(tensor):
    """As the runtime's own kernel parses it."""
    dtype = tf.as_dtype(tensor.dtype)
    weight = Weight.of(np.asarray(tf.io.parse_tensor(tensor.SerializeToString(), dtype).numpy()))
    return Weight(dtype.name, weight.dims, weight.data)


def check_weights(path):
    graph, found = oracle.as_graph(path.read_bytes()), reading.weights(path)
    for node in [*graph.node, *(node for function in graph.library.function for node in function.node_def)]:
        if node.op == "Const" and node.attr["value"].tensor.dtype not in (tf.string, tf.variant):
            assert value_of(node.attr["value"].tensor) in found.by_name[node.name], node.name
    return found


@corpus.each("graphdef")
def test_weights_of_the_corpus(entry):
    check_weights(entry.path)


def stored_forms(dtype):
    """Raw bytes, and lists of all the elements, of some and of none."""
    plain = np.dtype(dtype.name[1:] if dtype.is_quantized else dtype.as_numpy_dtype)
    numbers = np.array([1, 2, 0, 5, 3]) - (0 if "uint" in dtype.name else 3)
    array = (numbers * (1 + 2j if dtype.is_complex else 1)).astype(plain)
    raw = tf.compat.v1.AttrValue().tensor
    raw.dtype, raw.tensor_content = dtype.as_datatype_enum, array.tobytes()
    raw.tensor_shape.dim.add(size=5)
    yield raw
    whole = tf.make_tensor_proto(0)
    whole.CopyFrom(raw)
    whole.ClearField("tensor_content")
    for count, size in [(5, 5), (2, 5), (1, 5), (0, 5), (0, 0), (2, 3001)]:
        listed = type(raw)()
        listed.CopyFrom(whole)
        listed.tensor_shape.dim[0].size = size
        for element in array[:count]:
            one = tf.make_tensor_proto(np.array(element, dtype.as_numpy_dtype), dtype)
            one.ClearField("tensor_shape")
            listed.MergeFrom(one)
        yield listed


@pytest.mark.parametrize("name", TYPES)
def test_every_stored_form(tmp_path, name):
    dtype, graph = tf.as_dtype(name), tf.compat.v1.GraphDef()
    graph.node.add(name="x", op="Placeholder").attr["dtype"].type = dtype.as_datatype_enum
    for i, tensor in enumerate(stored_forms(dtype)):
        constant = graph.node.add(name=f"k{i}", op="Const")
        constant.attr["dtype"].type = tensor.dtype
        constant.attr["value"].tensor.CopyFrom(tensor)
        reader = graph.node.add(name=f"read{i}", op="Pack", input=["x", constant.name])
        reader.attr["T"].type, reader.attr["N"].i = tensor.dtype, 2
    assert check_weights(saved(tmp_path, graph)).compiled


def test_weights_passed_into_functions(tmp_path):
    array = np.arange(6, dtype=np.float32).reshape(2, 3)

    @tf.function
    def layer(x, kernel):
        return tf.while_loop(lambda y: y[0, 0] < 9, lambda y: [y + tf.identity(kernel, "kept")], [x])

    traced = tf.function(lambda x: layer(x, tf.constant(array))).get_concrete_function(tf.TensorSpec([2, 3]))
    found = check_weights(saved(tmp_path, traced.graph.as_graph_def())).by_name
    assert found["while/kept"] == {Weight.of(array)}


def text_of(value):
    def one(kind, item):
        if kind == "shape":
            return "?" if item.unknown_rank else "[" + "".join(f"{dim.size}," for dim in item.dim) + "]"
        if kind in ("type", "tensor"):
            return tf.as_dtype(getattr(item, "dtype", item)).name if item else "unknown"
        return reading.text_of(item.name.encode() if kind == "func" else item)

    kind = value.WhichOneof("value")
    if kind == "list":
        return [one(field.name, item) for field, items in value.list.ListFields() for item in items]
    return one(kind, getattr(value, kind))


def test_defaults_of_every_op(tmp_path):
    graph, expected = tf.compat.v1.GraphDef(), {}
    for op in filter(None, map(op_def_registry.get, dir(tf.raw_ops))):
        node = graph.node.add(name=op.name, op=op.name)
        expected[op.name] = {a.name: text_of(a.default_value) for a in op.attr if a.HasField("default_value")}
        assert not node.attr
    found = reading.nodes(saved(tmp_path, graph))
    assert len(expected) > 1000
    assert {name: node.listed for name, node in found.items()} == expected
