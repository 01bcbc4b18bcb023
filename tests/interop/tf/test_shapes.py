"""Shapes through control flow, functions and variables, and as they are written back."""

import inferred
import numpy as np
import oracle
import pytest
import tensorflow as tf

v1 = tf.compat.v1


@pytest.fixture(params=["v1", "v2"])
def flow(request):
    """Builds loops and branches from switches and merges, or from functions."""
    (v1.disable_control_flow_v2 if request.param == "v1" else v1.enable_control_flow_v2)()
    yield
    v1.enable_control_flow_v2()


def sizes_of(graft, build, shape, runs) -> list:
    """The sizes of what `build(x)` gives, which must agree with a run for each shape of `runs`.

    The open sizes of `x` are "a", "b" and so on, and any other symbol is "?".
    """
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, shape, "x")
        results = [tf.identity(result) for result in build(x)]
        start = v1.global_variables_initializer()
    model = graph.as_graph_def()
    written = oracle.imported(graft.rewrite("run", model, "--passes", "infer-shapes"))
    said = inferred.tensors(graft, model)
    with inferred.session(graph) as session:
        session.run(start)
        for run in runs:
            values = session.run({each.name: each for each in [x, *results]}, {x: np.ones(run)})
            assert inferred.contradictions(said, values) == []
            assert all(
                written.get_tensor_by_name(name).shape.is_compatible_with(values[name].shape)
                for name in values
            )
    names = dict(zip((size for size in said["x:0"]["shape"] if isinstance(size, str)), "abc", strict=False))
    shapes = (said[result.name]["shape"] for result in results)
    return [
        each and [size if isinstance(size, int) else names.get(size, "?") for size in each] for each in shapes
    ]


def test_a_loop_keeps_the_sizes_that_no_turn_changes(graft, flow):
    def build(x):
        def turn(i, same, grown, late, flat):
            return i + 1, same * 2, tf.concat([grown, x], 0), grown, tf.reshape(flat, [-1])

        loose = [tf.TensorShape(each) for each in ([], [None, 3], [None, 3], [None, 3], None)]
        return tf.while_loop(lambda i, *_: i < tf.shape(x)[0], turn, [0, x, x, x, x], loose)[1:]

    assert sizes_of(graft, build, [None, 3], [[0, 3], [1, 3], [4, 3]]) == [["a", 3], ["?", 3], ["?", 3], None]


def test_stacked_and_nested_loops_keep_their_items(graft, flow):
    def build(x):
        rows = x
        for _ in range(14):
            rows = tf.scan(lambda state, row: state + row, rows)
        return rows, tf.map_fn(lambda row: tf.map_fn(lambda item: tf.tile(item, [2]), row), rows)

    assert sizes_of(graft, build, [None, None, 3], [[1, 1, 3], [4, 2, 3]]) == [["a", "b", 3], ["a", "b", 6]]


def test_items_of_an_array_that_differ_share_no_size(graft, flow):
    def build(x):
        def turn(i, items):
            return i + 1, items.write(i, x[: i + 1])

        items = tf.TensorArray(tf.float32, 0, dynamic_size=True, infer_shape=False)
        items = tf.while_loop(lambda i, _: i < 3, turn, [0, items])[1]
        return items.read(0), items.read(2)

    assert sizes_of(graft, build, [None, 2], [[5, 2]]) == [["?", 2]] * 2


def test_branches_give_what_they_have_in_common(graft, flow):
    def build(x):
        rows = tf.shape(x)[0]
        cases = [lambda: x, lambda: x[:, :1], lambda: x[:, :2]]
        return tf.cond(rows > 2, lambda: x, lambda: x[:1]), tf.switch_case(rows, cases)

    assert sizes_of(graft, build, [None, 3], [[0, 3], [1, 3], [4, 3]]) == [["?", 3], ["a", "?"]]


def test_a_known_choice_takes_one_branch(graft):
    def build(x):
        cases = [lambda: x, lambda: x[:, :1], lambda: x[:, :2]]
        width = tf.raw_ops.Shape(input=x)[1]
        return tf.cond(width > 2, *cases[:2]), tf.switch_case(width - 2, cases), tf.switch_case(-width, cases)

    assert sizes_of(graft, build, [None, 3], [[2, 3]]) == [["a", 3], ["a", 1], ["a", 2]]


def test_each_call_has_its_own_sizes(graft):
    signature = [tf.TensorSpec(None)]
    flip = tf.function(tf.transpose, input_signature=signature)
    some = tf.function(lambda x: tf.where(x > 0), input_signature=signature)

    def build(x):
        return flip(x), flip(x[None]), some(x), some(-x)

    assert sizes_of(graft, build, [None, 3], [[0, 3], [2, 3]]) == [[3, "a"], [3, "a", 1], ["?", 2], ["?", 2]]


def test_a_size_on_which_calls_differ_leaves_the_others_to_rules(graft):
    @tf.function(input_signature=[tf.TensorSpec([None, 4, 4, 3])])
    def layer(x):
        return tf.nn.relu(tf.nn.bias_add(tf.nn.conv2d(x, tf.ones([1, 1, 3, 2]), 1, "SAME"), tf.ones([2])))

    with tf.Graph().as_default() as graph:
        for batch in (1, 2):
            layer(v1.placeholder(tf.float32, [batch, 4, 4, 3]))
    (function,) = oracle.as_graph(
        graft.rewrite("run", graph.as_graph_def(), "--passes", "fuse")
    ).library.function
    assert "_FusedConv2D" in {node.op for node in function.node_def}


def test_gradients_through_a_loop(graft, flow):
    def build(x):
        return tf.gradients(tf.reduce_mean(tf.scan(lambda state, row: tf.tanh(state * row), x), 0), x)

    sizes_of(graft, build, [None, 3], [[1, 3], [4, 3]])


def test_an_unchecked_assignment_may_reshape_a_ref(graft):
    def build(x):
        kept, checked, changed, copy = (v1.Variable(tf.ones([2, 3]), use_resource=False) for _ in range(4))
        v1.assign(checked, x)
        with tf.control_dependencies([v1.assign(changed, x, validate_shape=False)]):
            steps = [
                v1.assign(copy, changed, validate_shape=False),
                v1.assign(kept, kept * 2, validate_shape=False),
            ]
        with tf.control_dependencies(steps):
            return [tf.identity(each.op.outputs[0]) for each in (kept, checked, changed, copy)]

    def unshaped(x):
        """TensorFlow's own inference would refuse to import the true shapes."""
        return [tf.raw_ops.Shape(input=each) for each in build(x)]

    assert sizes_of(graft, unshaped, [None, 3], [[5, 3], [0, 3]]) == [[2], [2], ["?"], ["?"]]


@pytest.mark.parametrize("in_function", [False, True])
def test_an_unchecked_assignment_may_reshape_a_resource(graft, in_function):
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [None, 3], "x")
        kept, changed, restored = (v1.Variable(tf.ones([2, 3]), use_resource=True) for _ in range(3))
        v1.train.Saver([restored])

        def assign():
            tf.raw_ops.AssignVariableOp(resource=changed.handle, value=x)
            tf.raw_ops.AssignVariableOp(resource=kept.handle, value=kept * 2)
            return 0

        before = len(graph.get_operations())
        (tf.function(assign) if in_function else assign)()
        with tf.control_dependencies(graph.get_operations()[before:]):
            reads = [each.read_value() for each in (kept, changed, restored)]
        start = v1.global_variables_initializer()
    said = inferred.tensors(graft, graph.as_graph_def())
    with inferred.session(graph) as session:
        session.run(start)
        values = session.run({read.name: read for read in reads}, {x: np.ones([5, 3])})
    assert [value.shape for value in values.values()] == [(2, 3), (5, 3), (2, 3)]
    assert inferred.contradictions(said, values) == []
    assert [inferred.is_static(said[read.name]) for read in reads] == [True, False, True]
    assert said[reads[1].name]["shape"][1] == 3


@pytest.mark.parametrize("stated_at", ["argument", "read"])
def test_a_function_that_nothing_calls_knows_its_variables(graft, stated_at):
    weights = tf.Variable(tf.ones([3, 4]))
    product = tf.function(lambda x: tf.matmul(x, weights, name="product"))
    model = oracle.GraphDef()
    function = model.library.function.add()
    function.CopyFrom(product.get_concrete_function(tf.TensorSpec([2, 3])).function_def)
    (read,) = (node for node in function.node_def if node.op == "ReadVariableOp")
    read.attr.pop("_output_shapes", None)
    del function.signature.input_arg[1].handle_data[:]
    if stated_at == "read":
        read.attr["_output_shapes"].list.shape.append(weights.shape.as_proto())
    else:
        function.signature.input_arg[1].handle_data.add(dtype="DT_FLOAT", shape=weights.shape.as_proto())
    (entry,) = (entry for entry in inferred.report(graft, model)["tensors"] if entry["op"] == "MatMul")
    assert entry["shape"] == [2, 4]


def image_model(data_format: str = "NHWC") -> oracle.GraphDef:
    first = data_format == "NCHW"
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [None, 3, 12, 8] if first else [None, 12, 8, 3], "x")
        y = tf.nn.conv2d(x, tf.ones([3, 3, 3, 4]), [1, 2], "VALID", data_format)
        y = tf.nn.relu(tf.nn.bias_add(y, tf.ones(4), data_format))
        y = tf.nn.max_pool2d(tf.concat([y, y + y], 1 if first else 3), [2, 1], [2, 1], "SAME", data_format)
        tf.identity(tf.raw_ops.DepthToSpace(input=y, block_size=2, data_format=data_format), "y")
    return graph.as_graph_def(add_shapes=True)


def test_channels_first_agrees_with_tensorflows_inference(graft):
    """Its CPU kernels do not take that format."""
    model = image_model("NCHW")
    said = inferred.tensors(graft, model, "--shape", "x=2x3x12x8")
    assert (
        said["y:0"]["shape"]
        == [2, *oracle.imported(model).get_tensor_by_name("y:0").shape[1:]]
        == [2, 2, 10, 6]
    )


@pytest.mark.parametrize("passes", ["fuse", "layout(preset=mkl)", "layout(preset=mkl-native)"])
def test_rewritten_nodes_keep_their_shapes(graft, passes):
    model = graft.rewrite("run", image_model(), "--passes", passes)
    assert any(node.op.startswith("_") for node in oracle.as_graph(model).node)
    assert inferred.tensors(graft, model, "--shape", "x=2x16x8x3")["y:0"]["shape"] == [2, 14, 6, 2]


def test_an_engine_has_the_shapes_of_its_function(graft):
    model = graft.rewrite("partition", image_model(), "--except", "Relu", "--engine")
    assert "TRTEngineOp" in {node.op for node in oracle.as_graph(model).node}
    assert inferred.tensors(graft, model, "--shape", "x=2x16x8x3")["y:0"]["shape"] == [2, 14, 6, 2]


def test_stale_shapes_are_ignored_and_replaced(graft):
    model = image_model()
    for node in model.node[1:]:
        node.attr["_output_shapes"].list.shape[0].dim.add().size = 7
    assert inferred.tensors(graft, model)["y:0"]["shape"][1:] == [10, 6, 2]
    written = oracle.imported(
        graft.rewrite("run", model, "--passes", "infer-shapes", "--shape", "x=1x12x8x3")
    )
    assert written.get_tensor_by_name("y:0").shape == [1, 10, 6, 2]
    assert written.get_operation_by_name("x").node_def.attr["shape"].shape.dim[0].size == 1


def test_another_input_size_reaches_the_shapes_that_a_loop_states(graft, flow):
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [1, 3], "x")
        doubled = tf.while_loop(lambda i, _: i < 2, lambda i, y: (i + 1, y * 2), [0, x])[1]
        tf.identity(tf.function(lambda y: tf.reshape(y, [tf.raw_ops.Shape(input=y)[0], -1]))(doubled), "y")
    model = graft.rewrite("convert", graph.as_graph_def(add_shapes=True), "--shape", "x=4x3")
    (value,) = oracle.run(oracle.imported(model), [oracle.Step(["y:0"], {"x": np.ones([4, 3])})]).values()
    assert np.array_equal(value, np.full([4, 3], 4))


def keras_layers(x):
    layers = tf.keras.layers
    x = layers.BatchNormalization()(layers.SeparableConv2D(4, 3, dilation_rate=2, padding="same")(x))
    x = layers.UpSampling2D()(layers.Conv2DTranspose(4, 3, 2)(layers.MaxPooling2D()(x)))
    rows = layers.Bidirectional(layers.LSTM(4, return_sequences=True))(tf.reduce_mean(x, 1))
    return [layers.Dense(5)(layers.GRU(3)(layers.MultiHeadAttention(2, 4)(rows, rows, use_causal_mask=True)))]


def image_and_signal_helpers(x):
    image = tf.image.per_image_standardization(tf.image.resize_with_crop_or_pad(tf.image.rot90(x), 6, 9))
    return [tf.abs(tf.signal.stft(tf.image.sobel_edges(image)[:, 0, :, 0, 0], 4, 2))]


@pytest.mark.parametrize(
    ("build", "sizes"), [(keras_layers, ["a", 5]), (image_and_signal_helpers, ["a", 3, 3])]
)
def test_what_the_libraries_emit(graft, build, sizes):
    assert sizes_of(graft, build, [None, None, None, 3], [[2, 5, 8, 3], [1, 12, 4, 3]]) == [sizes]
