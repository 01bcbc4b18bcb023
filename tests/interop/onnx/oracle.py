"""ONNX Runtime and the onnx checker as judges of a rewrite."""

import copy
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

onnxruntime.set_default_logger_severity(4)

Source = Path | bytes | onnx.ModelProto
SEGMENT_DOMAIN = "ai.graft"
RELEASE = tuple(int(part) for part in onnxruntime.__version__.split(".")[:2])


def as_model(source: Source) -> onnx.ModelProto:
    if isinstance(source, Path):
        return onnx.load(source, load_external_data=False)
    return onnx.ModelProto.FromString(source) if isinstance(source, bytes) else source


def session(source: Source, optimise: bool = False) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    if not optimise:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        # Otherwise an op rounds differently once its weights are a constant.
        options.add_session_config_entry("session.disable_prepacking", "1")
    model = source.SerializeToString() if isinstance(source, onnx.ModelProto) else source
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def run(source: Source, feeds: dict, optimise: bool = False) -> list[tuple[str, object]]:
    """Every output with its name, in order. Give a path if the model has external data."""
    return run_each(source, [feeds], optimise)[0]


def run_each(source: Source, feeds: Sequence[dict], optimise: bool) -> list[list[tuple[str, object]]]:
    """The same for several feeds in one session."""
    onnxruntime.set_seed(1)
    opened = session(source, optimise)
    names = [output.name for output in opened.get_outputs()]
    # Some kernels write to their inputs, and an output may be a view of one.
    own_feeds = [copy.deepcopy(each) for each in feeds]
    runs = (copy.deepcopy(opened.run(None, each)) for each in own_feeds)
    return [list(zip(names, outputs, strict=True)) for outputs in runs]


def checker_complaint(source: Source) -> str | None:
    try:
        onnx.checker.check_model(source, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError, ValueError) as error:
        return str(error)
    return None


def assert_same_value(got, expected, name: str, tolerance: float = 1e-5) -> None:
    if isinstance(expected, list):
        for one, other in zip(got, expected, strict=True):
            assert_same_value(one, other, name, tolerance)
    elif not isinstance(expected, np.ndarray):
        assert got == expected, name
    elif expected.dtype.kind == "f":
        np.testing.assert_allclose(got, expected, rtol=tolerance, atol=tolerance, err_msg=name, strict=True)
    else:
        np.testing.assert_array_equal(got, expected, err_msg=name, strict=True)


class Baseline:
    """What a model gives for some feeds, to compare its rewrites with."""

    def __init__(self, source: Source, *feeds: dict, optimise: bool = False) -> None:
        self.feeds = feeds
        self.optimise = optimise
        self.results = run_each(source, feeds, optimise)
        self.inputs = input_names(as_model(source))
        self.passes_checker = checker_complaint(source) is None

    def check(self, source: Source, tolerance: float = 1e-5) -> None:
        """Same inputs and outputs in the same order, same values, and no new complaint of the checker."""
        assert input_names(as_model(source)) == self.inputs
        assert not self.passes_checker or (complaint := checker_complaint(source)) is None, complaint
        for got, expected in zip(run_each(source, self.feeds, self.optimise), self.results, strict=True):
            assert [name for name, _ in got] == [name for name, _ in expected]
            for (name, value), (_, wanted) in zip(got, expected, strict=True):
                assert_same_value(value, wanted, name, tolerance)


def input_names(model: onnx.ModelProto) -> list[str]:
    """What callers can feed. Before IR 4, initializers were listed without being inputs."""
    fixed = {tensor.name for tensor in model.graph.initializer} if model.ir_version < 4 else set()
    return [value.name for value in model.graph.input if value.name not in fixed]


def bodies(node: onnx.NodeProto) -> list[onnx.GraphProto]:
    return [graph for attr in node.attribute for graph in ([attr.g] if attr.HasField("g") else attr.graphs)]


def nodes(model: onnx.ModelProto) -> Iterator[onnx.NodeProto]:
    """Of the main graph, the functions, and the bodies in them."""
    pending = [model.graph, *model.functions]
    while pending:
        for node in pending.pop().node:
            yield node
            pending += bodies(node)


def calls(model: onnx.ModelProto) -> list[onnx.NodeProto]:
    """The nodes that stand for segments."""
    return [node for node in nodes(model) if node.domain == SEGMENT_DOMAIN]
