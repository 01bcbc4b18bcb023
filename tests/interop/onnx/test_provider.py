"""The example execution provider inside ONNX Runtime, and the models that compile.cpp makes for it."""

import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import corpus
import models
import numpy as np
import onnx
import onnxruntime
import oracle
import plugins
import pytest
import random_models
from onnx import numpy_helper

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


# ---- Compiled models ----

BOTH_PLACES = pytest.mark.parametrize("beside", [False, True], ids=["embedded", "beside"])


@pytest.fixture
def convert(library, tmp_path):
    """Runs the converter. Its output is then moved, so it must not depend on where it was written."""

    def converted(model, beside: bool = False) -> Path:
        if not isinstance(model, Path):
            onnx.save(model, tmp_path / "in.onnx")
            model = tmp_path / "in.onnx"
        folder = tmp_path / "written"
        folder.mkdir()
        command = [Path(library).with_name("example_compile"), model, folder / "out.onnx"]
        subprocess.run(command + ["--beside"] * beside, check=True, stdout=subprocess.DEVNULL)
        shutil.rmtree(tmp_path / "moved", ignore_errors=True)
        return folder.rename(tmp_path / "moved") / "out.onnx"

    return converted


def contexts(model) -> list[dict]:
    """The attributes of each EPContext node."""
    nodes = [node for node in oracle.as_model(model).graph.node if node.op_type == "EPContext"]
    return [{each.name: onnx.helper.get_attribute_value(each) for each in node.attribute} for node in nodes]


def stored_bytes(model: Path) -> bytes:
    return b"".join(path.read_bytes() for path in sorted(model.parent.iterdir()))


def with_weights(text: str, **shapes: tuple[int, ...]) -> onnx.ModelProto:
    model, rng = models.parse(text), np.random.default_rng(0)
    for name, shape in shapes.items():
        model.graph.initializer.append(numpy_helper.from_array(rng.normal(0, 0.2, shape).astype("f"), name))
    return model


def network() -> onnx.ModelProto:
    """Three segments. The last two share `tied`, and the host has `scale`."""
    return with_weights(
        """g (float[N, 4, 6, 6] x) => (float[N, 32] y) {
            a = Conv<pads = [1, 1, 1, 1]>(x, filter, bias) b = Relu(a)
            c = MaxPool<kernel_shape = [3, 3], strides = [3, 3]>(b) d = Flatten(c)
            e = Gemm<transB = 1>(d, dense) f = Tanh(e) g = MatMul(f, tied)
            h = LayerNormalization(g, scale) y = MatMul(h, tied) }""",
        filter=(8, 4, 3, 3),
        bias=(8,),
        dense=(32, 32),
        tied=(32, 32),
        scale=(32,),
    )


@BOTH_PLACES
def test_a_compiled_model_gives_the_same_results_and_has_each_weight_once(open_session, convert, beside):
    model = network()
    path = convert(model, beside)
    onnx.checker.check_model(path, full_check=True)
    saved = oracle.as_model(path)
    assert {node.op_type for node in saved.graph.node} == {
        "EPContext",
        "MaxPool",
        "Flatten",
        "LayerNormalization",
    }
    assert not saved.functions
    assert {tensor.name for tensor in saved.graph.initializer} == {"tied", "scale"}
    for tensor in model.graph.initializer:
        assert stored_bytes(path).count(tensor.raw_data) == 1, tensor.name
    assert [(each["source"], each["embed_mode"]) for each in contexts(path)] == [
        (b"GraftExample", not beside)
    ] * 3
    names = {"out_GraftExample.bin", "out_GraftExample_1.bin", "out_GraftExample_2.bin"} if beside else set()
    assert {each.name for each in path.parent.iterdir()} == names | {"out.onnx"}

    feeds = [models.random_feeds(model, shapes={"x": [batch, 4, 6, 6]}) for batch in (1, 3)]
    for optimise in (False, True):
        assert segments_run(open_session(path, optimise), model, *feeds) == 3
    with pytest.raises(Exception, match="EPContext"):
        oracle.session(path)


@BOTH_PLACES
def test_the_results_come_from_the_blobs(open_session, convert, beside):
    model = with_weights("g (float[3] x) => (float[3] y) { y = Add(x, w) }", w=(3,))
    path, other = convert(model, beside), np.array([7, 8, 9], "f")
    holder = path.with_name("out_GraftExample.bin") if beside else path
    holder.write_bytes(holder.read_bytes().replace(model.graph.initializer[0].raw_data, other.tobytes()))
    np.testing.assert_array_equal(open_session(path).run(None, {"x": np.ones(3, "f")})[0], other + 1)


@pytest.mark.parametrize(
    ("attributes", "filter_shape"),
    [
        ("strides = [2, 1], pads = [0, 1, 2, 3]", (6, 4, 3, 2)),
        ("group = 2, dilations = [2, 3]", (6, 2, 2, 2)),
        ('auto_pad = "SAME_UPPER", strides = [2, 2]', (6, 4, 2, 4)),
        ('auto_pad = "SAME_LOWER"', (6, 4, 2, 4)),
        ('auto_pad = "VALID"', (6, 4, 3, 3)),
    ],
)
def test_convolutions(open_session, convert, attributes, filter_shape):
    text = f"g (float[2, 4, 7, 8] x) => (float[2, 6, H, W] y) {{ y = Conv<{attributes}>(x, w) }}"
    model = with_weights(text, w=filter_shape)
    assert segments_run(open_session(convert(model)), model, models.random_feeds(model)) == 1


def test_blobs_take_external_weights_with_them(open_session, convert, tmp_path):
    model, source = network(), tmp_path / "external.onnx"
    onnx.save(network(), source, save_as_external_data=True, size_threshold=0)
    path = convert(source, beside=True)
    for tensor in model.graph.initializer:
        assert stored_bytes(path).count(tensor.raw_data) == 1, tensor.name
    assert segments_run(open_session(path), model, models.random_feeds(model)) == 3


def test_split_gives_each_engine_a_stage_with_its_blob(graft, open_session, convert, tmp_path):
    model = network()
    graft("split", convert(model, beside=True), "-o", tmp_path / "stages")
    values = models.random_feeds(model)
    [(_, expected)] = oracle.run(model, values)
    stages = sorted((tmp_path / "stages").glob("*.onnx"))
    assert [len(contexts(stage)) for stage in stages] == [1, 0, 1, 0, 1]
    for session in map(open_session, stages):
        results = session.run(None, {each.name: values[each.name] for each in session.get_inputs()})
        values |= zip([each.name for each in session.get_outputs()], results, strict=True)
    oracle.assert_same_value(values["y"], expected, "y")


def test_a_compiled_model_in_memory_needs_a_path_for_its_blobs(open_session, convert):
    model = network()
    path = convert(model, beside=True)
    with pytest.raises(Exception, match=r"needs ep\.context_file_path"):
        open_session(onnx.load(path))
    session = open_session(onnx.load(path), context_file_path=str(path))
    assert segments_run(session, model, models.random_feeds(model)) == 3


def test_a_blob_that_is_missing_damaged_or_elsewhere_is_an_error(open_session, convert):
    path = convert(with_weights("g (float[3] x) => (float[3] y) { y = Add(x, w) }", w=(3,)), beside=True)
    file = path.with_name("out_GraftExample.bin")
    blob = file.read_bytes()
    for damaged in [blob[:size] for size in range(0, len(blob), 12)] + [blob[:-4] + b"\xff" * 4]:
        file.write_bytes(damaged)
        with pytest.raises(Exception, match="is damaged"):
            open_session(path)
    file.unlink()
    with pytest.raises(Exception, match=file.name):
        open_session(path)
    (path.parents[1] / "side_the_home.bin").write_bytes(blob)
    path.write_bytes(path.read_bytes().replace(file.name.encode(), b"../side_the_home.bin"))
    with pytest.raises(Exception, match="outside the model's folder"):
        open_session(path)


@BOTH_PLACES
def test_the_runtime_saves_a_compiled_model_that_runs(open_session, tmp_path, beside):
    text = "g (float[N, 300] x) => (float[N, 300] y) { a = Sub(w, x) b = Erf(a) y = Div(b, x) }"
    model, source = with_weights(text, w=(300,)), tmp_path / "net.onnx"
    onnx.save(model, source)
    feeds = models.random_feeds(model)
    options = {} if beside else {"context_embed_mode": "1"}
    assert segments_run(open_session(source, context_enable="1", **options), model, feeds) == 2
    source.unlink()
    path = tmp_path / "net_ctx.onnx"
    assert [each["embed_mode"] for each in contexts(path)] == [not beside] * 2
    assert len(list(tmp_path.glob("*.bin"))) == 2 * beside
    assert stored_bytes(path).count(model.graph.initializer[0].raw_data) == 1
    assert segments_run(open_session(path), model, feeds) == 2


def test_the_runtime_saves_where_it_is_told_and_replaces_no_blob(open_session, tmp_path):
    model = models.parse("g (float[2] x) => (float[2] y) { y = Neg(x) }")
    path, taken = tmp_path / "named.onnx", tmp_path / "named_GraftExample_0.bin"
    taken.write_text("another model's")
    open_session(model, context_enable="1", context_file_path=str(path))
    assert taken.read_text() == "another model's"
    assert segments_run(open_session(path), model, models.random_feeds(model)) == 1


def test_compiled_random_models(open_session, convert):
    total = 0
    for seed in range(40):
        each = random_models.generate(seed)
        path = convert(each.model, beside=seed % 2 == 1)
        assert segments_run(open_session(path), each.model, *each.feeds) >= len(contexts(path)), seed
        total += len(contexts(path))
    assert total >= 40


@corpus.each("onnx", runnable=True)
def test_compiled_corpus(open_session, convert, entry):
    model = models.load(entry)
    path = convert(model.path)
    assert segments_run(open_session(path), model.path, model.feeds) >= len(contexts(path))
    if "mnist" in entry.path.stem:
        assert len(contexts(path)) == 3
        assert path.stat().st_size < model.path.stat().st_size * 1.02
