"""Times another simplifier from file to file, with its default settings and without its imports.

Usage: simplify_peer.py TOOL FOLDER MODEL...
It writes the results to FOLDER, and prints a line of JSON for each model. `nodes` is null if the tool fails.
With `fix` for the tool, it only gives the inputs the sizes that the JSON file beside each model has.
"""

import contextlib
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import onnx
import onnxruntime
import onnxscript.optimizer
import onnxsim
import onnxslim


def with_onnxruntime(source: str, target: str) -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = target
    onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


TOOLS: dict[str, Callable[[str, str], object]] = {
    "onnxsim": lambda source, target: onnx.save(onnxsim.simplify(source)[0], target),
    "onnxslim": onnxslim.slim,
    "onnxscript": lambda source, target: onnx.save(onnxscript.optimizer.optimize(onnx.load(source)), target),
    "onnxruntime": with_onnxruntime,
}


def fix_sizes(source: Path, target: Path) -> None:
    model = onnx.load(source)
    shapes = {
        each["name"]: each["shape"] for each in json.loads(source.with_suffix(".json").read_text())["inputs"]
    }
    for value in model.graph.input:
        for dim, size in zip(value.type.tensor_type.shape.dim, shapes[value.name], strict=True):
            dim.dim_value = size
    for dim in (dim for value in model.graph.output for dim in value.type.tensor_type.shape.dim):
        dim.Clear()
    del model.graph.value_info[:]
    onnx.save(model, target)


def count_nodes(path: str) -> int:
    """As graft's report does: with bodies and functions, and without constants."""
    model = onnx.load(path, load_external_data=False)
    count, pending = 0, [model.graph, *model.functions]
    while pending:
        for node in pending.pop().node:
            count += node.op_type != "Constant"
            pending += [attr.g for attr in node.attribute if attr.HasField("g")]
    return count


def measure(tool: str, source: str, target: str) -> dict[str, float | None]:
    start = time.process_time()
    try:
        with contextlib.redirect_stdout(sys.stderr):
            TOOLS[tool](source, target)
    except Exception as error:  # The tools' errors have no common base.
        print(f"{tool} fails on {source}: {error}", file=sys.stderr)
        return {"ms": 1e3 * (time.process_time() - start), "nodes": None}
    return {"ms": 1e3 * (time.process_time() - start), "nodes": count_nodes(target)}


def main() -> None:
    tool, folder, *sources = sys.argv[1:]
    if tool == "fix":
        for path in map(Path, sources):
            fix_sizes(path, Path(folder, path.name))
        return
    onnxruntime.set_default_logger_severity(4)
    smallest = min(sources, key=lambda source: Path(source).stat().st_size)
    measure(tool, smallest, str(Path(folder, "warm-up.onnx")))
    for source in sources:
        print(json.dumps(measure(tool, source, str(Path(folder, Path(source).name)))), flush=True)


if __name__ == "__main__":
    main()
