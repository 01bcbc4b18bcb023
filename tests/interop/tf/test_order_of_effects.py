"""Effects and outputs survive TensorFlow's optimisers and later passes. Differential runs found these."""

import oracle
import pytest
from notation import parse
from oracle import GraphDef, Step
from wrapped import all_nodes

VARIABLE = """x = Placeholder(); v = VarHandleOp() {shape=[], shared_name='v'}
    init = AssignVariableOp(v, x); state = ReadVariableOp(v)
    add = AssignAddVariableOp(v, x); after = Cos(x, ^add); y = Sin(x)"""
STEPS = [Step(["init"], {"x": 1.0}), Step(["out"], {"x": 2.0}), Step(["state"])]


def with_function(graph: GraphDef, name: str, body: str, *results: str) -> GraphDef:
    """Adds a function of the floats `a` and `b`."""
    function = graph.library.function.add(node_def=parse(body).node)
    function.signature.name = name
    for argument in "ab":
        function.signature.input_arg.add(name=argument, type=1)
    for index, source in enumerate(results):
        function.signature.output_arg.add(name=f"r{index}", type=1)
        function.ret[f"r{index}"] = source
    return graph


def check(graft, graph: GraphDef, passes: str) -> GraphDef:
    result = oracle.as_graph(graft.rewrite("run", graph, "--verify", "--passes", passes))
    oracle.assert_same_results(graph, result, STEPS)
    return result


@pytest.mark.parametrize("more", ["", ",repeat(remove-identity,cse,dedupe-control)"])
def test_an_inlined_call_still_waits_for_an_argument_that_it_does_not_read(graft, more):
    graph = parse(f"{VARIABLE}; call = f(y, after); out = Abs(call)")
    result = check(graft, with_function(graph, "f", "n = Neg(a, ^b)", "n:y:0"), f"inline(all){more}")
    assert "f" not in {node.op for node in result.node}


def test_an_inlined_segment_still_waits_for_what_a_call_inside_it_waited_for(graft):
    graph = with_function(
        parse(f"{VARIABLE}; call = f(y, after); out = Abs(call)"), "f", "n = Neg(a)", "n:y:0"
    )
    result = graft.rewrite("run", graph, "--passes", "partition(except=[Cos,Sin]),simplify,inline")
    # The optimisers drop the unread argument from the original too.
    oracle.Baseline(graph, STEPS).check(result, optimisers=[False])


def test_forwarded_outputs_still_wait_for_all_inputs(graft):
    graph = parse(f"{VARIABLE}; p = Pack(y, after); u = Unpack(p) {{num=2}}; out = Abs(u, ^u)")
    graft.write("r.rules", b"rule r { p = Pack(x, y); u = Unpack(p) -> 2 => u = (x, y) }")
    assert "Pack" not in {node.op for node in check(graft, graph, "rewrite(rules=r.rules)").node}


@pytest.mark.parametrize("awaited", ["after", "add"])
def test_a_path_through_an_identity_of_several_implies_no_order(graft, awaited):
    both = "both = IdentityN(y, after) {T=['float32', 'float32']}"
    check(graft, parse(f"{VARIABLE}; {both}; out = Abs(both, ^{awaited})"), "dedupe-control")


def test_a_sink_that_gains_a_reader_is_still_an_output_for_later_passes(graft):
    graph = parse("x = Placeholder(); a = Neg(x); out = Sin(x); other = Abs(a); w = NoOp(^a)")
    graft.write(
        "r.rules",
        b"""rule r { a = Neg(x); out = Sin(x) where readers(x, ['Sin']) == 1, readers(a, ['Abs']) == 1
        => t = Neg(x) {a.T}; s = Sin(t) {a.T}; out = Neg(s) {a.T}; a = t }""",
    )
    result = graft.rewrite(
        "run", graph, "--passes", "rewrite(rules=r.rules,expect=[out]),partition(ops=[Neg])"
    )
    oracle.assert_same_results(graph, result, [Step([name], {"x": 2.0}) for name in ("out", "other", "w")])


def test_a_sink_that_gains_a_reader_inside_its_segment_is_an_output_after_inlining(graft):
    graph = parse("x = Placeholder(); out = Sin(x); twin = Sin(x); other = Abs(twin)")
    passes = "partition(ops=[Sin,Abs]),cse,inline,partition(ops=[Sin,Abs])"
    result = graft.rewrite("run", graph, "--passes", passes)
    assert sum(node.op == "Sin" for node in all_nodes(oracle.as_graph(result))) == 1
    oracle.assert_same_results(graph, result, [Step([name], {"x": 2.0}) for name in ("out", "other")])


def test_an_engine_in_a_function_keeps_its_outputs_apart(graft):
    body = "s = Sin(a); c = Cos(a); out = Sub(c:y:0, s:y:0)"
    graph = with_function(parse("x = Placeholder(); out = f(x, x)"), "f", body, "out:z:0")
    engines = graft.rewrite("partition", graph, "--ops", "Sin,Cos", "--engine")
    assert b"graft_segment_0:out_tensor:1" in engines
    result = graft.rewrite("run", engines, "--verify", "--passes", "dedupe-ports,inline")
    oracle.assert_same_results(graph, result, [Step(["out"], {"x": 2.0})])


def test_dedupe_ports_can_save_a_function_that_calls_another_by_name(graft):
    graph = with_function(parse("x = Placeholder(); out = g(x, x)"), "f", "s = Sub(a, b)", "s:z:0")
    graph = with_function(graph, "g", "call = f(a, a); s = AddV2(call:r0:0, b)", "s:z:0")
    result = graft.rewrite("run", graph, "--passes", "dedupe-ports")
    oracle.assert_same_results(graph, result, [Step(["out"], {"x": 2.0})])
