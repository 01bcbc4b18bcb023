"""Metadata wiring, checked by its numbers.

No TensorFlow runs the ops with metadata any more, so functions stand in for them. Each stores its result
transposed and says so in the metadata, which makes a reader with a stale dummy compute something else.
"""

import numpy as np
import oracle
import pytest
import tensorflow as tf
from notation import parse
from oracle import Baseline, Step

DUMMY = "{dtype = 'uint8', value = [0, 0, 0, 0, 0, 0, 0, 0]}"
STEP = Step(["out"], {"x": np.random.default_rng(0).normal(size=(4, 4))})


def plain(data, metadata):
    flag = tf.cast(metadata[0], tf.float32)
    return flag * tf.transpose(data) + (1 - flag) * data


def stored(data):
    return tf.transpose(data), tf.ones([8], tf.uint8)


def aligned(a, b, a_metadata, b_metadata):
    (a, a_metadata), (b, b_metadata) = stored(plain(a, a_metadata)), stored(plain(b, b_metadata))
    return a, b, a_metadata, b_metadata


def twin(op):
    def stand_in(*inputs):
        half = len(inputs) // 2
        return stored(op(*map(plain, inputs[:half], inputs[half:])))

    return stand_in


STAND_INS = {
    "_MklRelu": twin(tf.nn.relu),
    "_MklReluGrad": twin(
        lambda gradients, features: tf.raw_ops.ReluGrad(gradients=gradients, features=features)
    ),
    "_MklIdentity": twin(tf.identity),
    "_MklAddN": twin(tf.add),
    "_MklSub": twin(tf.subtract),
    "_MklMul": twin(tf.multiply),
    "_MklInputConversion": aligned,
    "_MklToTf": plain,
}


def with_stand_ins(model) -> oracle.GraphDef:
    graph = oracle.GraphDef()
    graph.CopyFrom(oracle.as_graph(model))
    names = {}
    for node in graph.node:
        if not node.op.startswith("_Mkl"):
            continue
        if node.op not in names:
            half = sum(not source.startswith("^") for source in node.input) // 2
            specs = [tf.TensorSpec([4, 4])] * half + [tf.TensorSpec([8], tf.uint8)] * half
            function = tf.function(STAND_INS[node.op], autograph=False).get_concrete_function(*specs)
            graph.library.function.append(function.function_def)
            names[node.op] = function.function_def.signature.name
        node.op = names[node.op]
        node.ClearField("attr")
    return graph


def loop(body: str) -> oracle.GraphDef:
    """Runs `body`, which makes `result` from `value`, three times."""
    return parse(f"""
        x = Placeholder(); zero = Const() {{value = 0.0}}
        enter = Enter(x) {{frame_name = 'f'}}; enter_i = Enter(zero) {{frame_name = 'f'}}
        merge = Merge(enter, next); i = Merge(enter_i, next_i)
        three = Const(^i) {{value = 3.0}}; less = Less(i, three); go = LoopCond(less)
        switch = Switch(merge, go); switch_i = Switch(i, go)
        value = Identity(switch:1); count = Identity(switch_i:1)
        one = Const(^count) {{value = 1.0}}; more = AddV2(count, one); next_i = NextIteration(more)
        next = NextIteration(result); out = Exit(switch); out_i = Exit(switch_i)
        {body}""")


GRAPHS = {
    "straight": parse("""
        x = Placeholder(); a = Relu(x); s = Sin(a); b = Sub(a, s); c = ReluGrad(x, b)
        d = AddN(x, c); e = Identity(d); out = Mul(e, a)"""),
    "loop": loop("result = Sub(b, c); c = Cos(b); b = Identity(a); a = Relu(value)"),
    "branches": parse("""
        x = Placeholder(); p = Const() {dtype = 'bool', value = True}; a = Relu(x); s = Switch(a, p)
        no = Relu(s); t = Sin(s:1); b = Relu(t); yes = Sub(b, t); m = Merge(no, yes); out = Relu(m)"""),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_layout_wires_every_metadata_edge(graft, name):
    result = graft.rewrite("run", GRAPHS[name], "--passes", "layout(preset=mkl),check-metadata")
    assert not {"Relu", "Sub"} & {node.op for node in oracle.as_graph(result).node}
    Baseline(GRAPHS[name], [STEP]).check(with_stand_ins(result))
    assert graft.rewrite("run", result, "--passes", "fix-metadata,layout(preset=mkl)") == result


def test_fix_metadata_repairs_a_stale_dummy_in_a_loop(graft):
    baseline = Baseline(loop("a = Relu(value); b = Relu(a); result = Cos(b)"), [STEP])
    stale = loop(f"""
        DMT/_0 = Const(^value) {DUMMY}; a = _MklRelu(value, DMT/_0)
        DMT/_1 = Const(^a) {DUMMY}; b = _MklRelu(a, DMT/_1)
        converted = _MklToTf(b, b:1); result = Cos(converted)""")
    with pytest.raises(AssertionError, match="expected"):
        baseline.check(with_stand_ins(stale))
    done = graft("run", graft.write("stale.pb", stale), "-o", "no.pb", "--passes", "check-metadata", status=1)
    assert 'input 1 is "DMT/_1"' in done.stderr

    fixed = graft.rewrite("run", stale, "--passes", "fix-metadata,check-metadata")
    baseline.check(with_stand_ins(fixed))
    assert "DMT/_1" not in {node.name for node in oracle.as_graph(fixed).node}
