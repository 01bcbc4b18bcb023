"""Frozen models give the results that TensorFlow gives for the originals, with their variables restored."""

import json
import re

import corpus
import numpy as np
import oracle
import pytest
import tensorflow as tf
import wrapped
from oracle import GraphDef, Step
from wrapped import SavedModel, assert_same, read, v1

X = np.linspace(-1, 1, 6, dtype=np.float32).reshape(2, 3)
SPEC = tf.TensorSpec([None, 3])


def freeze(graft, model, *options) -> tuple[GraphDef, dict]:
    report = json.loads(graft("freeze", model, "-o", "frozen.pb", "--json", *options).stdout)
    graft("check", "frozen.pb")
    graph = read(graft.folder / "frozen.pb", GraphDef)
    assert not [node.op for node in wrapped.all_nodes(graph) if re.match("Var|Re.*(Var|Gather)", node.op)]
    return graph, report


def assert_gives(graph: GraphDef, step: Step, expected) -> None:
    for node in graph.node:
        node.device = ""
    expected = dict(zip(step.fetches, map(np.asarray, expected), strict=True))
    for optimise in (False, True):
        results = oracle.run(oracle.imported(graph), [step], optimise)
        assert_same(expected, {name: results[f"step 0, {name}"] for name in expected})


def run_loaded(folder, tags, step: Step) -> list:
    config = oracle.session_config(optimise=True)
    config.allow_soft_placement = True
    with tf.Graph().as_default(), v1.Session(config=config) as session:
        v1.saved_model.load(session, list(tags), str(folder))
        return session.run(list(step.fetches), step.feeds)


def step_of(signature, graph: GraphDef) -> Step:
    """Some signatures state the wrong type for an input, so a placeholder's own counts."""
    rng = np.random.default_rng(0)
    types = {f"{node.name}:0": node.attr["dtype"].type for node in graph.node if node.op == "Placeholder"}
    feeds = {
        info.name: wrapped.sample(tf.as_dtype(types.get(info.name, info.dtype)), shape_of(info), rng)
        for info in signature.inputs.values()
    }
    return Step([name for info in signature.outputs.values() for name in wrapped.tensors_of(info)], feeds)


def shape_of(info) -> list[int]:
    return [abs(dim.size) for dim in info.tensor_shape.dim] or [1, 1]


def with_examples(step: Step) -> Step:
    """The half_plus_two models parse a list of tf.Example with this feature."""
    example = tf.train.Example(features={"feature": {"x": {"float_list": {"value": [3]}}}})
    strings = np.array([example.SerializeToString()], object)
    return Step(
        step.fetches, {name: strings if each.dtype == object else each for name, each in step.feeds.items()}
    )


def refusal_of(entry, key: str) -> str | None:
    if "table" in entry.features:
        return r'node ".*" \(HashTableV2\): it is a lookup table'
    if "not a valid checkpoint" in entry.run_note:
        return r"variables/variables\.index, is missing"
    return (
        'changes the variable "counter"' if key.endswith(("incr_counter", "_by", "reset_counter")) else None
    )


@corpus.each("savedmodel")
def test_each_signature_of_a_public_saved_model(graft, entry):
    for meta_graph in read(entry.path, SavedModel).meta_graphs:
        tags = meta_graph.meta_info_def.tags
        chosen = ["--tags", ",".join(tags)]
        jobs = {key: each for key, each in meta_graph.signature_def.items() if not key.startswith("__saved")}
        for key in jobs or [""]:
            if key:
                step, options = step_of(jobs[key], meta_graph.graph_def), [*chosen, "--signature", key]
            else:
                fetch = meta_graph.graph_def.node[-1].name + ":0"
                step = Step([fetch], wrapped.make_feeds(meta_graph.graph_def, [fetch], ""))
                options = [*chosen, "--outputs", fetch]
            if refusal := refusal_of(entry, key):
                assert re.search(
                    refusal, graft("freeze", entry.path, "-o", "no.pb", *options, status=1).stderr
                )
                continue
            if "mkl" in entry.path.name:  # Its init op draws a kernel anew, which it applies to zeros.
                options += ["--checkpoint", entry.path]
            step = with_examples(step)
            assert_gives(freeze(graft, entry.path, *options)[0], step, run_loaded(entry.path, tags, step))


def inference_tensors(graph: tf.Graph) -> list[tf.Tensor]:
    """The last tensors that need variables, but change none and are neither random nor read from files."""
    needs_variable, is_excluded, found = set(), set(), []
    reads = ("VarHandleOp", "VariableV2", "Variable", "ReadVariableOp", "ResourceGather")
    for _ in range(2):  # A loop's back edge comes from a later node.
        for op in graph.get_operations():
            sources = {tensor.op for tensor in op.inputs} | set(op.control_inputs)
            has_effect = op.op_def.is_stateful and op.type not in reads and "TensorArray" not in op.type
            changes = re.match("Assign|Apply|Scatter|SparseApply", op.type)
            if has_effect or changes or "gradients" in op.name or "save" in op.name or sources & is_excluded:
                is_excluded.add(op)
            if op.type in reads or sources & needs_variable:
                needs_variable.add(op)
    for op in graph.get_operations():
        if op in needs_variable - is_excluded and op.inputs and op.outputs and graph.is_fetchable(op):
            found += [each for each in op.outputs[:1] if each.dtype.is_floating and "while" not in op.name]
    graph_def = graph.as_graph_def()
    return sorted(
        found[:: len(found) // 40 + 1], key=lambda each: len(oracle.needed(graph_def, [each.name]))
    )[-3:]


@corpus.each("metagraph")
def test_a_public_meta_graph_with_the_checkpoint_of_its_own_saver(graft, entry):
    if not entry.runs or not {"ref-var", "resource-var"} & entry.features:
        pytest.skip("it has no variables, or TensorFlow cannot run it")
    meta_graph = read(entry.path, v1.MetaGraphDef)
    wrapped.make_runnable(meta_graph)
    if meta_graph.saver_def.version == v1.train.SaverDef.V1 or "old-producer" in entry.features:
        meta_graph.ClearField("saver_def")  # It would write the format from before TensorFlow 0.12.
    graft.write("model.meta", meta_graph)
    with tf.Graph().as_default() as graph, v1.Session(config=oracle.session_config(False)) as session:
        saver = v1.train.import_meta_graph(type(meta_graph).FromString(meta_graph.SerializeToString()))
        fetches = [tensor.name for tensor in inference_tensors(graph)]
        step = Step(fetches, wrapped.make_feeds(meta_graph.graph_def, fetches, entry.run_note))
        needed = oracle.needed(meta_graph.graph_def, fetches)
        step = Step(
            fetches, {name: each for name, each in step.feeds.items() if oracle.node_of(name) in needed}
        )
        session.run([each.initializer for each in v1.global_variables()])
        if "kmeans" in entry.path.name:  # Its clusters have no shape until this has run.
            session.run("cond/Merge", step.feeds)
        if "session_bundle" in entry.path.name:
            graph.get_tensor_by_name("tf_example:0").set_shape(None)
            step = with_examples(step)
        saver.save(session, str(graft.folder / "model"), write_meta_graph=False)
        expected = session.run(fetches, step.feeds)
    frozen, report = freeze(graft, "model.meta", "--outputs", ",".join(fetches))
    assert report["variables"]
    assert_gives(frozen, step, expected)


def randomise(variables) -> None:
    rng = np.random.default_rng(0)
    for each in variables:
        if "float" in str(each.dtype):
            each.assign(each + rng.uniform(0, 0.02, each.shape).astype(np.float32))


def assert_freezes_default_signature(graft, *arguments) -> GraphDef:
    graph, report = freeze(graft, "model")
    step = Step(
        [each["tensor"] for each in report["outputs"]],
        {each["tensor"]: value for each, value in zip(report["inputs"], arguments, strict=True)},
    )
    assert_gives(graph, step, run_loaded(graft.folder / "model", ["serve"], step))
    return graph


def split_on_host(graft, model, x, *options) -> list[bool]:
    """Splits the export in "model" and compares the stages' result. Tells which stages are the host's."""
    done = graft("split", "model", "-o", "stages", *options)
    assert 'of the signature "serving_default"' in done.stderr
    plan = json.loads((graft.folder / "stages/plan.json").read_text())
    values = {oracle.tensor_of(plan["frozen"]["inputs"][0]["tensor"]): x}
    for stage in plan["stages"]:
        fetches = list(map(oracle.tensor_of, stage["outputs"]))
        step = Step(fetches, {name: values[oracle.tensor_of(name)] for name in stage["inputs"]})
        results = oracle.run(oracle.imported((graft.folder / "stages" / stage["file"]).read_bytes()), [step])
        values |= {name: results[f"step 0, {name}"] for name in fetches}
    expected = model(x).numpy()
    assert_same({"y": expected}, {"y": values[plan["frozen"]["outputs"][0]["tensor"]]})
    return [stage["backend"] == "host" for stage in plan["stages"]]


def test_keras_mobilenet_freezes_flat_and_splits(graft):
    model = tf.keras.applications.MobileNetV2((96, 96, 3), 0.35, weights=None, classifier_activation=None)
    randomise(model.variables)
    model.export(str(graft.folder / "model"), verbose=False)
    image = np.random.default_rng(0).random((2, 96, 96, 3), np.float32)
    graph = assert_freezes_default_signature(graft, image)
    assert not graph.library.function
    assert not [source for node in graph.node for source in node.input if source.startswith("^")]

    assert np.ptp(model(image)) > 0.01
    assert split_on_host(graft, model, image, "--except", "Mean") == [False, True, False]


def test_an_rnn_is_not_cut_at_its_tensor_lists(graft):
    layers = tf.keras.layers
    rnn = [layers.LSTM(16, return_sequences=True), layers.LSTM(16)]
    model = tf.keras.Sequential([tf.keras.Input((12, 8), name="x"), layers.Dense(16), *rnn, layers.Dense(4)])
    model.export(str(graft.folder / "model"), verbose=False)
    x = np.random.default_rng(0).random((1, 12, 8), np.float32)
    assert split_on_host(graft, model, x, "--stages", "2", "--shape", "x=1x12x8") == [False, False]
    fitted = split_on_host(graft, model, x, "--max-weights", "12K", "--shape", "x=1x12x8", "--simplify")
    assert fitted == [False, False]
    assert split_on_host(graft, model, x, "--except", "While,StatelessWhile") == [False, True] * 2 + [False]


def test_a_quantized_model_is_not_cut_for_the_sake_of_gradients(graft):
    model = tf.keras.Sequential([tf.keras.Input((3,)), tf.keras.layers.Dense(8), tf.keras.layers.Dense(2)])
    model.quantize("int8")
    model.export(str(graft.folder / "model"), verbose=False)
    assert split_on_host(graft, model, X, "--except", "Softmax") == [False]
    freeze(graft, "model")
    graft("run", "frozen.pb", "-o", "calls.pb", "--passes", "drop-gradients, partition(except=Softmax)")
    assert len(read(graft.folder / "calls.pb", GraphDef).library.function) == 1


def test_info_lists_each_output_of_a_frozen_model(graft):
    x = tf.keras.Input((3,))
    tf.keras.Model(x, {"a": x + 1, "b": x * 2}).export(str(graft.folder / "model"), verbose=False)
    freeze(graft, "model")
    assert len(json.loads(graft("info", "frozen.pb", "--json").stdout)["outputs"]) == 2


def test_keras_lstm_keeps_its_loop(graft):
    layers = tf.keras.layers
    model = tf.keras.Sequential(
        [
            tf.keras.Input((7,), dtype="int32"),
            layers.Embedding(20, 5, mask_zero=True),
            layers.Bidirectional(layers.LSTM(8, dropout=0.2)),
            layers.Dense(3, "silu"),
        ]
    )
    randomise(model.variables)
    model.export(str(graft.folder / "model"), verbose=False)
    graph = assert_freezes_default_signature(graft, np.arange(14, dtype=np.int32).reshape(2, 7))
    assert [node.op for node in graph.node if re.search("While|Call", node.op)] == ["StatelessWhile"] * 2


def test_a_keras_model_that_tensorflow_saved_itself(graft):
    """Its saver restores only copies of the variables, so only tf.saved_model.load can run it."""
    layers = tf.keras.layers
    model = tf.keras.Sequential(
        [
            tf.keras.Input((3,)),
            layers.Dense(3),
            layers.BatchNormalization(),
            layers.Dropout(0.2),
            layers.Dense(3),
        ]
    )
    model.compile("adam", "mse")
    model.train_on_batch(X, X)
    tf.saved_model.save(model, str(graft.folder / "model"))
    graph, report = freeze(graft, "model")
    step = Step([report["outputs"][0]["tensor"]], {report["inputs"][0]["tensor"]: X})
    assert_gives(graph, step, [model(X)])


def test_keras_dropout_that_is_always_on_is_refused(graft):
    x = tf.keras.Input((3,))
    model = tf.keras.Model(x, tf.keras.layers.Dropout(0.5)(x, training=True))
    archive = tf.keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint("serve", lambda x: model(x, training=True), [SPEC])
    archive.write_out(str(graft.folder / "model"), verbose=False)
    message = graft("freeze", "model", "-o", "no.pb", status=1).stderr
    assert re.search('it changes the variable ".*seed_generator_state', message)


class Layer(tf.Module):
    def __init__(self):
        rng = np.random.default_rng(0)
        self.w, self.u = (tf.Variable(rng.random((3, 3), np.float32)) for _ in range(2))
        self.count = tf.Variable(3)

    def in_branches(self, x):
        y = tf.cond(x[0, 0] < 0, lambda: x @ self.w, lambda: x @ self.u)
        return tf.switch_case(self.count - 2, [lambda: y, lambda: y @ self.u, lambda: y @ self.w])

    def in_nested_loops(self, x):
        for _ in tf.range(self.count):
            for j in tf.range(2):
                x = tf.tanh(x @ self.w) if j > 0 else x @ self.u
        return x

    def gathered(self, x):
        rows = tf.cast(x > 0, tf.int32)
        batched = tf.raw_ops.ResourceGather(
            resource=self.u.handle, indices=[[2], [0], [1]], dtype=tf.float32, batch_dims=1
        )
        return tf.gather(self.w, rows) + self.u.gather_nd([[1, 2]]) + batched

    def asked_about(self, x):
        size = tf.cast(tf.raw_ops.VariableShape(input=self.w.handle), tf.float32)
        return x * size[0] + tf.cast(self.u.is_initialized(), tf.float32)

    def in_calls_that_stay(self, x):
        product = tf.function(lambda x, w: x @ w, experimental_attributes={"_noinline": True})
        compiled = tf.function(lambda x: x @ self.w, jit_compile=True)
        return compiled(product(product(x, self.w), self.u))

    def as_a_result(self, x):
        handle = tf.cond(x[0, 0] < 0, lambda: self.w.handle, lambda: self.u.handle)
        return x @ tf.raw_ops.ReadVariableOp(resource=handle, dtype=tf.float32)

    def checked(self, x):
        tf.debugging.assert_less(x @ self.w, 100.0)
        return x @ self.u

    def counting(self, x):
        for _ in tf.range(2):
            self.count.assign_add(1)
        return x


def save_layer(graft, method: str, **options) -> None:
    layer = Layer()
    function = tf.function(getattr(layer, method), input_signature=[SPEC])
    tf.saved_model.save(layer, str(graft.folder / "model"), function, tf.saved_model.SaveOptions(**options))


@pytest.mark.parametrize(
    "method",
    ["in_branches", "in_nested_loops", "gathered", "asked_about", "in_calls_that_stay", "as_a_result"],
)
def test_resource_variables(graft, method):
    save_layer(graft, method)
    for x in (X, -X):
        assert_freezes_default_signature(graft, x)


def test_only_the_other_implementations_of_a_called_function_stay(graft):
    """Keras 2 saves a function for the CPU and one for the GPU each time that it traces an LSTM."""

    def implementation(api: str, device: str):
        attrs = {"api_implements": api, "api_preferred_device": device}
        return tf.function(lambda x: x * 2, input_signature=[SPEC], experimental_attributes=attrs)

    layer = Layer()
    layer.parts = [implementation(api, device) for device in ("GPU", "CPU", "TPU") for api in ("a", "b", "")]
    function = tf.function(lambda x: layer.parts[4](x @ layer.w), input_signature=[SPEC])
    tf.saved_model.save(layer, str(graft.folder / "model"), function)
    library = assert_freezes_default_signature(graft, X).library
    assert [each.attr["api_implements"].s for each in library.function] == [b"b"] * 3


def test_an_assertion_still_runs(graft):
    save_layer(graft, "checked")
    graph = assert_freezes_default_signature(graft, X)
    with pytest.raises(tf.errors.InvalidArgumentError, match="x < y"):
        oracle.run(
            oracle.imported(graph), [Step(["StatefulPartitionedCall:0"], {"serving_default_x": X * 1e4})]
        )


def test_a_change_inside_a_loop_is_refused_with_its_node(graft):
    save_layer(graft, "counting")
    for command in (["freeze"], ["split"]):
        message = graft(*command, "model", "-o", "out", status=1).stderr
        assert re.search(r'function ".*while_body.*\(AssignAddVariableOp\): it changes the variable', message)
    assert not (graft.folder / "out").exists()


def test_the_path_of_an_asset_is_refused(graft):
    (graft.folder / "words.txt").write_text("one two")
    module = tf.Module()
    module.words = tf.saved_model.Asset(str(graft.folder / "words.txt"))
    function = tf.function(lambda: tf.io.read_file(module.words), input_signature=[])
    tf.saved_model.save(module, str(graft.folder / "model"), function)
    assert "it holds the path of an asset" in graft("freeze", "model", "-o", "no.pb", status=1).stderr


def test_a_variable_that_is_cut_across_shards(graft):
    save_layer(
        graft, "in_branches", experimental_sharding_callback=tf.train.experimental.MaxShardSizePolicy(20)
    )
    assert len(list(graft.folder.glob("model/variables/*.data-*"))) > 3
    assert_freezes_default_signature(graft, X)


def test_every_type_keeps_its_bits(graft):
    module = tf.Module()
    kinds = (
        "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 half bfloat16 float64 complex64 complex128"
    )
    module.values = [tf.Variable(tf.cast(X * 9 + 9, kind)) for kind in kinds.split()]
    module.values += [
        tf.Variable(each) for each in ([[b"", b"a\0b"], [b"\xff" * 300, b""]], b"", tf.zeros([0, 2]))
    ]
    function = tf.function(lambda: [each.read_value() for each in module.values], input_signature=[])
    tf.saved_model.save(module, str(graft.folder / "model"), function)
    assert_freezes_default_signature(graft)


@pytest.mark.parametrize("resource", [False, True])
@pytest.mark.parametrize("parts", [(1, 1), (3, 3), (3, 2), (1, 4), (4, 1)])
def test_v1_partitioned_variables_in_v1_control_flow(graft, resource, parts):
    """The checkpoint's slices need not be those that the model's variables have."""

    def build(count: int):
        with v1.variable_scope("", use_resource=resource):
            partitioner = v1.fixed_size_partitioner(count, axis=parts[0] % 2) if count > 1 else None
            table = v1.get_variable("table", [130, 70], partitioner=partitioner)
            rows = v1.get_variable("rows", [5, 70])
        x = v1.placeholder_with_default(tf.ones([70]), [70], "x")
        first = tf.cond(x[0] > 0, lambda: tf.gather(rows, 1) + x, lambda: x)
        loop = tf.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, y * tf.gather(rows, i) + 1), (0, first))
        return tf.multiply(tf.convert_to_tensor(table), loop[1], "y"), v1.train.Saver(sharded=True)

    (graft.folder / "trained").mkdir()
    v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default(), v1.Session() as session:
            y, saver = build(parts[0])
            session.run(v1.global_variables_initializer())
            saver.save(session, str(graft.folder / "trained/model"), global_step=7)
            expected = session.run([y])
        with tf.Graph().as_default():
            build(parts[1])[1].export_meta_graph(str(graft.folder / "serving.meta"))
    finally:
        v1.enable_control_flow_v2()
    graph, _ = freeze(graft, "serving.meta", "--checkpoint", "trained", "--inputs", "x", "--outputs", "y")
    assert "Enter" in {node.op for node in graph.node}
    assert_gives(graph, Step(["y:0"]), expected)


def test_the_saver_decides_the_keys_and_the_init_op_is_heeded(graft):
    with tf.Graph().as_default(), v1.Session() as session:
        a, b, c, d = (
            v1.Variable(value, name=name) for name, value in zip("abcd", (1.0, 2.0, 3.0, 4.0), strict=True)
        )
        tf.subtract(a, b * d, "kept")
        tf.negative(c, "reset")
        session.run(v1.global_variables_initializer())
        builder = v1.saved_model.Builder(str(graft.folder / "model"))
        saver = v1.train.Saver({"b": a, "a": b, "c": c, "d": d})
        builder.add_meta_graph_and_variables(
            session, ["serve"], main_op=tf.group(c.assign(a + b, name="set"), d.assign(9.0)), saver=saver
        )
        builder.save()
    assert_gives(freeze(graft, "model", "--outputs", "kept")[0], Step(["kept:0"]), [np.float32(-17)])
    message = graft("freeze", "model", "-o", "no.pb", "--outputs", "reset", status=1).stderr
    assert 'variable "c": node "set" computes its value' in message
    graph, _ = freeze(graft, "model", "--outputs", "kept,reset", "--checkpoint", "model")
    assert_gives(graph, Step(["kept:0", "reset:0"]), np.float32([-7, -3]))
