"""Python code that runs during a call: back ends, passes, other threads and signal handlers."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import graft
import pytest
from models import chain, parsed


class Mine(Exception):
    pass


def test_supports_and_accepts_steer_the_plan(model):
    plan = model.plan(supports=lambda node: node.op != "Erf" or graft.Refusal("no tables"))
    assert plan.segments == model.plan(except_="Erf").segments
    assert plan.left_out == [("erf", "Erf", "no tables")]
    plan = model.plan(except_="Erf", accepts=lambda nodes: any(node.op == "MatMul" for node in nodes))
    assert len(plan.segments) == 1 and "h" in plan.segments[0].nodes


@pytest.mark.parametrize("callback", ["supports", "accepts"])
@pytest.mark.parametrize("answer", ["too large", (False, "too large")])
def test_a_bare_reason_is_not_taken_for_a_yes(model, callback, answer):
    with pytest.raises(TypeError, match=f"{callback} must return True, False or graft.Refusal"):
        model.plan(**{callback: lambda _: answer})


def test_supports_narrows_every_back_end(model):
    first = graft.Backend(name="first", ops={"Mul", "Add"}, supports=lambda node: node.op == "Mul")
    plan = model.plan(backend=[first, "qnn"], supports=lambda node: node.name != "y", dims={"batch": 1})
    places = {node: segment.backend for segment in plan.segments for node in segment.nodes}
    assert (places["doubled"], places["gate"], places.get("y")) == ("first", "qnn", None)


def test_a_back_end_has_rules_as_text():
    graph = parsed("inputs(x: float32); a = Abs(x); y = Tan(a); z = Neg(y); outputs(z)")
    rules = "rule my-tan { y = Tan(x) => s = Sin(x); c = Cos(x); y = Div(s, c) }"
    report = graph.simplify(backend=graft.Backend(rules=rules, supports=lambda node: node.op != "Tan"))
    assert [each["rule"] for each in report.data["lowered"]] == ["my-tan"]
    assert [node.op for node in graph.sorted_nodes()] == ["Abs", "Sin", "Cos", "Div", "Neg"]


def test_passes_take_options_and_mix_with_built_in_ones(model):
    def swap(graph, old_op, new_op="Tanh"):
        for node in graph:
            if node.op == old_op:
                node.op = new_op

    report = model.run(
        ["swap(old-op=Erf)", lambda graph: graph.simplify(), "partition(backend=mine)"],
        passes={"swap": swap},
        backends=[graft.Backend(name="mine", supports=lambda node: node.op == "Tanh")],
    )
    assert str(report).startswith("swap: 10 -> 10 nodes\nfunction: 10 -> 7 nodes\npartition: ")
    assert [node.op for node in model.functions["graft_segment_0"]] == ["Tanh"]
    with pytest.raises(graft.ArgumentError, match="it takes old-op, new-op"):
        model.run("swap(old=Erf)", passes={"swap": swap})


JOBS = {
    "simplify": lambda graph, hook: graph.simplify(supports=hook, dims={"batch": 1}),
    "partition": lambda graph, hook: graph.partition(supports=hook, simplify=True),
    "accepts": lambda graph, hook: graph.partition(accepts=hook, except_="Erf"),
    "split": lambda graph, hook: graph.split("stages", supports=hook),
    "pass": lambda graph, hook: graph.run(["simplify", hook, "partition", hook]),
}


@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
@pytest.mark.parametrize("error", [Mine, KeyboardInterrupt])
def test_an_exception_at_any_call_comes_out_with_the_graph_as_it_was(model, job, error):
    before = model.to_bytes()
    for allowed in range(1000):
        calls = []

        def hook(subject, calls=calls, allowed=allowed):
            calls.append(repr(subject))
            if len(calls) > allowed:
                raise error
            return getattr(subject, "op", "") != "Erf"

        try:
            job(model, hook)
            break
        except error:
            assert (len(calls), model.to_bytes()) == (allowed + 1, before)
            assert not list(Path().glob("stages/*"))
    assert 1 < allowed == len(calls)


@pytest.mark.parametrize(
    "misuse", [graft.Graph.close, graft.Graph.simplify, lambda graph: graph.add_node("Neg", "x")]
)
def test_supports_may_only_read(model, misuse):
    with pytest.raises(graft.BusyError, match="only read"):
        model.plan(supports=lambda node: misuse(model))
    with pytest.raises(graft.BusyError, match="close"):
        model.run(graft.Graph.close)
    assert model.check()


def test_endless_recursion_raises(model):
    def again(graph):
        graph.run(again)

    with pytest.raises(RecursionError):
        model.run(again)


def test_threads_share_a_graph(model):
    other = graft.load("export.onnx")

    def work(index):
        model.add_node("Neg", ["x"], name=f"n{index}")
        model.plan(supports=lambda node: bool(node.outputs[0].shape), simplify=True)
        return (model.diff(other) if index % 2 else other.diff(model)).same

    with ThreadPoolExecutor(8) as pool:
        assert not any(pool.map(work, range(64)))
    assert len(model.nodes) == 10 + 64


def test_a_long_call_releases_the_gil():
    graph, ticks, done = chain(20_000), [], threading.Event()

    def tick():
        while not done.wait(0.001):
            ticks.append(None)

    thread = threading.Thread(target=tick)
    thread.start()
    counts = []
    graph.run([lambda _: counts.append(len(ticks)), "simplify", lambda _: counts.append(len(ticks))])
    done.set()
    thread.join()
    assert counts[1] > counts[0] + 1


def test_ctrl_c_stops_a_long_call():
    graph, finished = chain(20_000), []
    before = graph.to_bytes()

    def interrupt(*_):
        assert repr(graph) == "<graft.Graph (busy)>"
        raise KeyboardInterrupt

    old = signal.signal(signal.SIGALRM, interrupt)
    start = lambda _: signal.setitimer(signal.ITIMER_REAL, 0.05)  # noqa: E731
    with pytest.raises(KeyboardInterrupt):
        graph.run([start, *["partition(ops=Neg)", "inline"] * 500, finished.append])
    signal.signal(signal.SIGALRM, old)
    assert not finished and graph.to_bytes() == before
