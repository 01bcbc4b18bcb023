"""What check, diff and --why say about a model is true, and all of it."""

import json
import shutil

import pytest
import tensorflow as tf
from tensorflow.core.protobuf.control_flow_pb2 import CondContextDef
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

v1 = tf.compat.v1


def calls_graph():
    @tf.function
    def twice(a):
        return a * 2

    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [], name="x")
        flag = v1.placeholder(tf.bool, [], name="flag")
        function = twice.get_concrete_function(x)
        function.add_to_graph(graph)
        tf.raw_ops.PartitionedCall(args=[x], Tout=[tf.float32], f=function, name="call")
        tf.raw_ops.StatelessIf(
            cond=flag, input=[x], Tout=[tf.float32], then_branch=function, else_branch=function, name="pick"
        )
        tf.nn.relu(x, name="last")
    return graph.as_graph_def()


def add_input(node):
    node.input.append("x")
    node.attr["Tin"].list.type.append(tf.float32.as_datatype_enum)


def pass_flag(node):
    node.input[0] = "flag"
    node.attr["Tin"].list.type[0] = tf.bool.as_datatype_enum


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("last", lambda _: None, None),
        ("last", lambda node: setattr(node, "name", "bad name!"), 'does not allow the name "bad name!"'),
        ("last", lambda node: setattr(node, "name", "_last"), 'does not allow the name "_last"'),
        ("last", lambda node: node.attr["_class"].list.s.append(b"loc:@x"), None),
        ("last", lambda node: node.attr["_class"].list.s.append(b"loc:@gone"), 'no node is named "gone"'),
        ("last", lambda node: setattr(node, "op", "Rellu"), 'did you mean "Relu"?'),
        ("call", lambda node: setattr(node.attr["f"].func, "name", "absent"), 'no function "absent"'),
        (
            "pick",
            lambda node: setattr(node.attr["else_branch"].func, "name", "absent"),
            'no function "absent"',
        ),
        ("call", add_input, "takes 1 input where the node passes 2"),
        ("pick", add_input, "takes 1 input where the node passes 2"),
        (
            "call",
            lambda node: node.attr["Tout"].list.type.append(1),
            "gives 1 output where the node expects 2",
        ),
        ("call", pass_flag, "input 0 is bool where function"),
    ],
)
def test_check_agrees_with_tensorflow(graft, name, change, message):
    graph = calls_graph()
    (node,) = (each for each in graph.node if each.name == name)
    change(node)

    def run():
        with tf.Graph().as_default() as imported, v1.Session() as session:
            tf.import_graph_def(graph, name="")
            session.run(imported.get_operation_by_name(node.name).outputs, {"x:0": 1, "flag:0": False})

    done = graft("check", graft.write("in.pb", graph), "--json", status=1 if message else 0)
    if not message:
        run()
        return
    (problem,) = json.loads(done.stdout)["problems"]
    assert message in problem
    with pytest.raises((ValueError, tf.errors.OpError)):
        run()


def test_check_takes_a_custom_op_that_is_described(graft):
    graph = calls_graph()
    graph.node[-1].op = "Swish6"
    meta_graph = SavedModel().meta_graphs.add(graph_def=graph)
    meta_graph.meta_info_def.stripped_op_list.op.add(name="Swish6")
    graft("check", graft.write("in.meta", meta_graph))
    graft.write("ops.pbtxt", b'op { name: "Swish6" input_arg { name: "x" type: DT_FLOAT } }')
    graft("check", graft.write("in.pb", graph), "--op-list", "ops.pbtxt")


def export(folder, weight):
    """A SavedModel of two meta graphs in `folder`, and beside it a MetaGraph with a checkpoint."""
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [], name="x")
        w = v1.Variable(0.0, name="w")
        y = tf.math.erf(tf.multiply(x, w, name="product"), name="y")
        v1.add_to_collection("losses", y)
        w.load(weight, session)
        v1.train.Saver().save(session, f"{folder}_checkpoint/model")
        builder = v1.saved_model.Builder(str(folder))
        signature = v1.saved_model.predict_signature_def({"question": x}, {"answer": y})
        builder.add_meta_graph_and_variables(session, ["serve"], {"predict": signature})
        builder.add_meta_graph(["train"])
        builder.save()
    (folder / "assets" / "words").mkdir(parents=True)
    (folder / "assets" / "words" / "list.txt").write_text("a b")
    return folder


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return export(tmp_path_factory.mktemp("models") / "original", 2)


def differences(graft, first, second):
    found = json.loads(graft("diff", first, second, "--json", status=1).stdout)["differences"]
    return [(each["kind"], each["message"]) for each in found]


def test_diff_compares_variables_and_checkpoints(graft, original):
    same, other = export(graft.folder / "same", 2), export(graft.folder / "other", 100)
    for ending, name in (("", "variables/variables"), ("_checkpoint/model.meta", "*")):
        graft("diff", f"{original}{ending}", f"{same}{ending}")
        assert ("file", f'file "{name}.data-00000-of-00001" holds different data') in differences(
            graft, f"{original}{ending}", f"{other}{ending}"
        )


def test_diff_compares_assets(graft, original):
    shutil.copytree(original, graft.folder / "copy")
    graft.write("copy/notes.txt", b"not the model's")
    graft("convert", "copy", "-o", "text/saved_model.pbtxt")
    graft("diff", original, "copy")
    graft("diff", original, "text")
    graft.write("copy/assets/words/list.txt", b"a c")
    graft.write("copy/assets/more.txt", b"")
    assert differences(graft, original, "copy") == [
        ("file", 'file "assets/words/list.txt" holds different data'),
        ("file", 'file "assets/more.txt" is only in the second'),
    ]


def rename_signature(served):
    served.signature_def["infer"].CopyFrom(served.signature_def["predict"])
    del served.signature_def["predict"]


@pytest.mark.parametrize(
    ("index", "change", "message"),
    [
        (0, lambda each: setattr(each.meta_info_def, "tensorflow_version", "1.0"), None),
        (0, lambda each: setattr(each.graph_def.versions, "producer", 1000), None),
        (0, lambda each: setattr(each.graph_def.versions, "min_consumer", 10**6), "min_consumer differs"),
        (0, rename_signature, 'signature "predict" is only in the first'),
        (
            0,
            lambda each: setattr(each.signature_def["predict"].outputs["answer"], "name", "product:0"),
            'signature "predict": outputs["answer"].value.name differs',
        ),
        (0, lambda each: each.collection_def["losses"].node_list.value.append("x:0"), 'collection "losses"'),
        (0, lambda each: each.meta_info_def.tags.append("gpu"), "tags[1] is only in the second"),
        (
            0,
            lambda each: setattr(each.saver_def, "restore_op_name", "y"),
            "saver_def.restore_op_name differs",
        ),
        (0, lambda each: each.object_graph_def.nodes.add(), "object_graph_def.nodes[0]"),
        (
            1,
            lambda each: setattr(each.graph_def.node[0], "device", "/cpu:0"),
            'meta graph "train": graph_def',
        ),
    ],
)
def test_diff_sees_what_lies_around_the_graph(graft, original, index, change, message):
    shutil.copytree(original, graft.folder / "copy")
    model = SavedModel.FromString((original / "saved_model.pb").read_bytes())
    change(model.meta_graphs[index])
    graft.write("copy/saved_model.pb", model)
    if not message:
        graft("diff", original, "copy")
        return
    kind, found = differences(graft, original, "copy")[0]
    assert kind == "model"
    assert message in found


def test_diff_compares_gradients_and_the_attributes_of_functions(graft):
    graph = calls_graph()
    graft.write("a.pb", graph)
    (function,) = graph.library.function
    name = function.signature.name
    function.attr["_noinline"].b = True
    graph.library.gradient.add(function_name=name, gradient_func=name)
    assert differences(graft, "a.pb", graft.write("b.pb", graph)) == [
        ("model", f'function "{name}": attr["_noinline"] is only in the second'),
        ("model", f'the gradient of "{name}" is only in the second'),
    ]


def test_diff_reads_the_contexts_of_control_flow(graft):
    v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default():
            a, b, c = (v1.placeholder(tf.float32, []) for _ in range(3))
            v1.cond(a < b, lambda: a + b + c, lambda: a)
            meta_graph = v1.train.export_meta_graph()
    finally:
        v1.enable_control_flow_v2()
    graft.write("a.meta", meta_graph)
    contexts = meta_graph.collection_def["cond_context"].bytes_list.value
    context = CondContextDef.FromString(contexts[0])
    first_field = CondContextDef(context_name=context.context_name).SerializeToString()
    contexts[0] = contexts[0].removeprefix(first_field) + first_field
    graft("diff", "a.meta", graft.write("b.meta", meta_graph))
    context.branch = 1 - context.branch
    contexts[0] = context.SerializeToString()
    expected = ("model", 'collection "cond_context": branch differs')
    assert differences(graft, "a.meta", graft.write("b.meta", meta_graph)) == [expected]


def test_why_takes_tensors_and_the_keys_of_a_signature(graft, original):
    for asked, nodes in (("product:0,answer", ["product", "y"]), ("question,y:0", ["x", "y"])):
        report = graft("partition", original, "--except", "Erf", "--why", asked, "--json").stdout
        assert json.loads(report)["why"]["nodes"] == nodes
