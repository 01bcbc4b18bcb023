"""What TensorFlow asks of a TRTEngineOp. This build has no TensorRT, so its function runs in its place."""

import tensorflow as tf
from oracle import GraphDef
from wrapped import all_nodes

PORT_TYPES = {each.as_datatype_enum for each in (tf.int8, tf.float16, tf.float32, tf.int32)}


def engines_of(graph: GraphDef) -> list:
    return [node for node in all_nodes(graph) if node.op == "TRTEngineOp"]


def check(engine, function) -> None:
    inputs, outputs = engine.attr["InT"].list.type, engine.attr["OutT"].list.type
    assert inputs and outputs and PORT_TYPES.issuperset([*inputs, *outputs]), engine
    assert [
        (arg.name, arg.type) for arg in [*function.signature.input_arg, *function.signature.output_arg]
    ] == [
        *((f"tensorrtinputph_{i}", each) for i, each in enumerate(inputs)),
        *((f"tensorrtoutputph_{i}", each) for i, each in enumerate(outputs)),
    ]
    shapes = engine.attr["input_shapes"].list.shape
    assert len(shapes) in (0, len(inputs)) and not any(shape.unknown_rank for shape in shapes), engine
    assert len(engine.attr["output_shapes"].list.shape) == len(outputs)
    assert engine.attr["static_engine"].HasField("b")  # Its default is true.
    assert engine.attr["static_engine"].b == bool(engine.attr["serialized_segment"].s)
    assert "CPU" not in engine.device and not function.signature.is_stateful


def to_calls(graph: GraphDef) -> GraphDef:
    """Checks each engine and turns it into a call, in place."""
    functions = {function.signature.name: function for function in graph.library.function}
    for engine in engines_of(graph):
        check(engine, functions[engine.attr["segment_func"].func.name])
        engine.op = "PartitionedCall"
        for old, new in (("segment_func", "f"), ("InT", "Tin"), ("OutT", "Tout")):
            engine.attr[new].CopyFrom(engine.attr[old])
        for name in set(engine.attr) - {"f", "Tin", "Tout", "_graft_backend"}:
            del engine.attr[name]
    for function in functions.values():
        for node in function.node_def:
            node.input[:] = [name.replace(":out_tensor:", ":output:") for name in node.input]
        for key, name in list(function.ret.items()):
            function.ret[key] = name.replace(":out_tensor:", ":output:")
    return graph
