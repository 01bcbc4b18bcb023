"""Does a user's jobs on pretrained models, compares each result in ONNX Runtime, and prints a table.

Usage: jobs.py NAME...
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import converted
import numpy as np
import onnxruntime
import ready_made
import samples
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError

DOWNLOADS = ready_made.MODELS | converted.MODELS
# Whether to fix the sizes.
BACKENDS = {"qnn": True, "nnapi": True, "coreml": True, "rknpu": True, "tensorrt": False}
TOLERANCE = 1e-4  # The largest difference in an output, as a share of that output's largest value.
# Some models magnify rounding. ONNX Runtime's own rewrites change Piper's result by 2e-4, and a last bit can
# move a quantized value by a whole step.
TOLERANCES = dict.fromkeys(["piper", "wav2vec2_ts", "wav2vec2_dyn", "minilm_fp16"], 2e-3)
TOLERANCES |= {"minilm_int8": 5e-2}
# Kokoro takes the phases of near-silent frequencies, so the runtime's rewrites change its waveform by 0.3.
OPTIONS = {"kokoro": ["--exact"], "kokoro_int8": ["--exact"]}
# The most nodes and segments that may be left, so that CI sees a rewrite that stops firing.
CEILINGS = {
    "minilm": {"Simplified": 321, "qnn": 1, "coreml": 1, "tensorrt": 1},
    "piper": {"Simplified": 1627, "qnn": 8, "tensorrt": 3},
}
COLUMNS = ["Model", "MB", "Nodes", "Simplified", "Fixed sizes", *BACKENDS, "Slowest of 4", "Error"]


def run_model(path, runs):
    """For each set of feeds, the outputs by name. The runtime's rewrites are off, as they hide faults."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry("session.disable_prepacking", "1")
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return [dict(zip(names, session.run(None, feeds), strict=True)) for feeds in runs]


class Subject:
    """A model, its inputs, and what it gives for them."""

    def __init__(self, name, folder):
        if name in DOWNLOADS:
            self.path, self.inputs = DOWNLOADS[name]()
        else:
            self.path, self.inputs = samples.CACHE / name / "model.onnx", samples.load(name)
        self.folder, self.options = folder, OPTIONS.get(name, [])
        self.tolerance = TOLERANCES.get(name, TOLERANCE)
        self.expected = run_model(self.path, self.inputs)
        self.error = 0.0
        self.info = self.graft("info")
        sizes = {
            size: actual
            for each in self.info["inputs"]
            for size, actual in zip(each["sizes"], self.inputs[0][each["name"]].shape, strict=True)
            if isinstance(size, str)
        }
        self.fixed = ["--dim", ",".join(f"{size}={actual}" for size, actual in sizes.items())]

    def graft(self, command, *options):
        words = [os.environ["GRAFT"], command, str(self.path), *map(str, options), "--json"]
        return json.loads(subprocess.run(words, stdout=subprocess.PIPE, check=True).stdout)

    def compare(self, job, results, expected):
        for name, value in expected.items():
            got = results[name]
            assert (got.dtype, got.shape) == (value.dtype, value.shape), (
                f"{job}: {name} is {got.dtype} {got.shape}"
            )
            error = np.abs(got - value).max() / np.abs(value).max()
            assert error <= self.tolerance, f"{job}: {name} differs by {error:.1e}"  # Which NaN fails too.
            self.error = max(self.error, error)

    def run(self, command, is_fixed, *options):
        """Does one job, runs what it wrote on every set of inputs that fits, and gives its report or plan."""
        shutil.rmtree(self.folder, ignore_errors=True)
        options = [*options, *self.options, *(self.fixed if is_fixed else [])]
        runs = [dict(feeds) for feeds in self.inputs[: 1 if is_fixed else None]]
        if command == "split":
            self.graft(command, "-o", self.folder, "--simplify", *options)
            report = json.loads((self.folder / "plan.json").read_bytes())
            stages = report["stages"]
        else:
            self.folder.mkdir()
            report = self.graft(command, "-o", self.folder / "model.onnx", *options)
            stages = [{"file": "model.onnx", "inputs": list(runs[0])}]
        for stage in stages:
            feeds = [{name: values[name] for name in stage["inputs"]} for values in runs]
            for values, results in zip(runs, run_model(self.folder / stage["file"], feeds), strict=True):
                values |= results
        for values, expected in zip(runs, self.expected, strict=False):
            self.compare(" ".join([command, *options]), values, expected)
        return report


def measure(name, folder):
    subject = Subject(name, folder)
    dynamic, fixed = (subject.run("simplify", is_fixed) for is_fixed in (False, True))
    plans = {name: subject.run("split", fix, "--backend", name)["stages"] for name, fix in BACKENDS.items()}
    shares = [stage["cost"]["share"] for stage in subject.run("split", True, "--stages", "4")["stages"]]
    assert len(shares) == 4
    row = [
        name,
        dynamic["before"]["constant_bytes"] // 10**6,
        dynamic["before"]["nodes"],
        dynamic["after"]["nodes"],
        fixed["after"]["nodes"],
        *(sum(stage["backend"] == backend for stage in plan) for backend, plan in plans.items()),
        f"{max(shares):.0%}",
        f"{subject.error:.0e}",
    ]
    for column, most in CEILINGS.get(name, {}).items():
        assert row[COLUMNS.index(column)] <= most, f"{column} is {row[COLUMNS.index(column)]}, not {most}"
    return row


def print_row(cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main(names):
    print_row(COLUMNS)
    print_row(["---", *["--:"] * (len(COLUMNS) - 1)])
    failed = False
    for name in names:
        with tempfile.TemporaryDirectory(dir=os.environ["GRAFT_CACHE"]) as scratch:
            try:
                print_row(measure(name, Path(scratch, "out")))
            except (HfHubHTTPError, LocalEntryNotFoundError) as error:
                print_row([name, f"skipped, since it cannot be downloaded: {error}"])
                failed |= bool(os.environ.get("CI"))
            except Exception as error:  # The runtime's errors have no common base.
                print_row([name, f"FAILED: {error}"])
                failed = True
    return failed


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
