"""The example execution provider, inside ONNX Runtime."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import corpus
import models
import numpy as np
import onnxruntime
import oracle
import plugins
import pytest
import random_models

NAME = "GraftExampleExecutionProvider"
Level = onnxruntime.GraphOptimizationLevel


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return plugins.build("onnxruntime", tmp_path_factory.mktemp("provider"))


def test_demo(library):
    assert plugins.check_demo("onnxruntime_provider", library)[0] == NAME


@pytest.fixture(scope="module")
def open_session(library, tmp_path_factory):
    folder = tmp_path_factory.mktemp("profiles")
    onnxruntime.register_execution_provider_library(NAME, library)
    devices = [device for device in onnxruntime.get_ep_devices() if device.ep_name == NAME]

    def opened(model, optimise: bool = False, **config: str) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        for key, value in config.items():
            options.add_session_config_entry(f"ep.{key}", value)
        options.intra_op_num_threads = 1
        options.graph_optimization_level = Level.ORT_ENABLE_ALL if optimise else Level.ORT_DISABLE_ALL
        options.enable_profiling, options.profile_file_prefix = True, str(folder / "profile")
        options.add_provider_for_devices(devices[:1], {})
        source = model if isinstance(model, Path) else model.SerializeToString()
        return onnxruntime.InferenceSession(source, options, enable_fallback=False)

    return opened


def segments_run(session, model, *feeds: dict, optimise: bool = False) -> int:
    """Compares with the plain runtime, and counts the provider's nodes in the profile of those runs."""
    for each in feeds:
        for got, (name, expected) in zip(
            session.run(None, each), oracle.run(model, each, optimise), strict=True
        ):
            oracle.assert_same_value(got, expected, name, tolerance=1e-4)
    events = json.loads(Path(session.end_profiling()).read_text())
    return len({event["name"] for event in events if event.get("args", {}).get("provider") == NAME})


CASES = {
    "a diamond around an unsupported op": (2, "a = Neg(x) b = Erf(a) y = Add(a, b)"),
    "branches that are not connected share a segment": (1, "a = Neg(x) b = Tanh(x) y = Max(a, b)"),
    "every kernel": (
        1,
        "a = Sigmoid(x) b = Sqrt(a) c = Div(x, b) d = Sub(c, a) e = Relu(d) f = Neg(e) g = Tanh(f)"
        " h = Mul(g, g) y = Add(h, x)",
    ),
    "broadcasting": (1, "k = Constant<value = float[2, 1, 1] {1, 2}>() a = Mul(k, x) y = Max(a)"),
    "other types stay on the host": (0, "a = Cast<to = 11>(x) b = Neg(a) y = Cast<to = 1>(b)"),
    "a value that a body captures is an edge": (
        2,
        "a = Neg(x) c = Constant<value = bool {1}>()"
        " b = If<then_branch = t() => (float[N, 3] p) { p = Erf(a) },"
        " else_branch = e() => (float[N, 3] q) { q = Sin(a) }>(c) y = Add(a, b)",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_segments_are_the_fewest_and_give_the_same_results(open_session, case):
    count, body = CASES[case]
    output = "float[2, N, 3]" if case == "broadcasting" else "float[N, 3]"
    model = models.parse(f"g (float[N, 3] x) => ({output} y) {{ {body} }}")
    feeds = [{"x": np.linspace(-2, 2, 3 * rows, dtype="f").reshape(rows, 3)} for rows in (4, 1, 0)]
    assert segments_run(open_session(model), model, *feeds) == count


def test_shapes_that_do_not_broadcast_are_an_error(open_session):
    session = open_session(models.parse("g (float[A] a, float[B] b) => (float[C] y) { y = Add(a, b) }"))
    with pytest.raises(Exception, match="do not broadcast"):
        session.run(None, {"a": np.ones(2, "f"), "b": np.ones(3, "f")})


def test_saving_a_compiled_model_is_refused(open_session, tmp_path):
    model = models.parse("g (float[2] x) => (float[2] y) { y = Neg(x) }")
    with pytest.raises(Exception, match="cannot save compiled models"):
        open_session(model, context_enable="1", context_file_path=str(tmp_path / "compiled.onnx"))
    assert not list(tmp_path.iterdir())
    assert segments_run(open_session(model, context_enable="0"), model, models.random_feeds(model)) == 1


def test_runs_can_overlap(open_session):
    session = open_session(models.parse("g (float[N] x) => (float[N] y) { a = Mul(x, x) y = Neg(a) }"))
    inputs = [np.full(50_000, number, "f") for number in range(32)]
    with ThreadPoolExecutor(4) as pool:
        for x, (y,) in zip(inputs, pool.map(lambda x: session.run(None, {"x": x}), inputs), strict=True):
            np.testing.assert_array_equal(y, -x * x)


@pytest.mark.parametrize("optimise", [False, True])
def test_resnet50(open_session, optimise):
    path = models.PACKAGE_DATA / "light" / "light_resnet50.onnx"
    feeds = models.load_packaged(path).feeds
    assert segments_run(open_session(path, optimise), path, feeds, optimise=optimise) == 49  # Its Relus.


def test_random_models(open_session):
    made = [random_models.generate(seed) for seed in range(40)]
    assert sum(segments_run(open_session(each.model), each.model, *each.feeds) for each in made) >= len(made)


@corpus.each("onnx", runnable=True)
def test_corpus(open_session, entry):
    model = models.load(entry)
    count = segments_run(open_session(model.path), model.path, model.feeds)
    assert count or not any(
        name in entry.path.stem for name in ("mnist", "phi_1", "silero_vad_openvino", "densenet")
    )
