"""Judges graft's pipeline stages of one ONNX model, and prints a JSON object.

    stages_peer.py exact    GRAFT MODEL SCRATCH    against the optima, under graft's own estimates
    stages_peer.py solver   GRAFT MODEL SCRATCH    the time that the solver takes for eight stages
    stages_peer.py measured GRAFT MODEL SCRATCH    each stage's time in ONNX Runtime, after a profile

The inputs' sizes are those in MODEL's .json file, or in inputs_0.npz beside it.
"""

import json
import math
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from exact_stages import Tasks, Tensor, least_time, least_time_in_order, least_traffic

STAGES, LINK, SLOW_LINK = 4, 10e9, 500e6
SOLVER_SECONDS, RUNS = 20, 15


class Subject:
    def __init__(self, graft: str, path: Path, scratch: Path) -> None:
        self.graft, self.path, self.scratch = graft, path, scratch
        self.graph = onnx.load(path, load_external_data=False).graph
        self.feeds = dict(np.load(path.with_name("inputs_0.npz"))) if path.stem == "model" else {}
        shapes = {name: value.shape for name, value in self.feeds.items()}
        if path.with_suffix(".json").exists():
            shapes = {
                each["name"]: each["shape"]
                for each in json.loads(path.with_suffix(".json").read_text())["inputs"]
            }
        self.sizes = [
            f"--shape={name}={'x'.join(map(str, shape))}" for name, shape in shapes.items() if shape
        ]

    def run(self, command: str, *options: object) -> dict:
        words = [self.graft, command, self.path, "--json", "--split-quantized", *self.sizes, *options]
        return json.loads(subprocess.run(list(map(str, words)), check=True, stdout=subprocess.PIPE).stdout)

    def costs(self, key: str, *options: object) -> list[float]:
        return [segment["cost"][key] for segment in self.run("partition", *options)["segments"]]

    def tasks(self) -> Tasks:
        """The edges are the file's. Times and bytes are what graft reports with a segment for each node."""
        segments = self.run("partition", "--max-size", 1, "--link", LINK)["segments"]
        seconds = {each["nodes"][0]: each["cost"]["compute_seconds"] for each in segments}
        sizes = {t["name"]: t.get("bytes", 0) for each in segments for t in each["takes"] + each["gives"]}
        stored = {each.name: each for each in self.graph.initializer}
        stored |= {n.output[0]: n.attribute[0].t for n in self.graph.node if n.op_type == "Constant"}
        weights = {name: Tensor(bytes_of(tensor), None) for name, tensor in stored.items()}
        behind = {name: {name} for name in stored}  # By constant: the stored ones that it comes from.
        tensors = {each.name: Tensor(sizes.get(each.name, 0), None) for each in self.graph.input}
        tasks = Tasks([], [], [], [])
        for node in self.graph.node:
            read = [tensors[name] for name in node.input if name and name not in behind]
            held = set().union(*(behind.get(name, ()) for name in node.input))
            if not read:
                behind |= {name: held for name in node.output if name not in stored}
                continue
            index = len(tasks.seconds)
            tasks.seconds.append(seconds.get(node.name or node.output[0], 0))
            tasks.parents.append({each.source for each in read if each.source is not None})
            for each in read + [weights[name] for name in held]:
                each.readers.add(index)
            tensors |= {name: Tensor(sizes.get(name, 0), index) for name in node.output}
        for output in self.graph.output:
            tensors.get(output.name, Tensor(0, None)).is_output = True
        tasks.tensors = [each for each in tensors.values() if each.size]
        tasks.weights = [each for each in weights.values() if each.size and each.readers]
        return tasks


def bytes_of(tensor: onnx.TensorProto) -> int:
    """A Constant node may hold a few numbers and no tensor. Those count for nothing."""
    return (
        tensor.data_type
        and math.prod(tensor.dims) * onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type).itemsize
    )


def exact(subject: Subject) -> dict:
    if any(attr.HasField("g") for node in subject.graph.node for attr in node.attribute):
        return {}
    tasks, ratios, unproven = subject.tasks(), {}, []
    for name, link in ("fast", LINK), ("slow", SLOW_LINK):
        slowest = max(subject.costs("seconds", "--stages", STAGES, "--link", link))
        # The solver computes nothing twice, so graft may beat it. That counts as a tie.
        least = least_time(tasks, STAGES, link, slowest, SOLVER_SECONDS)
        ratios[name] = slowest / least.bound
        in_order = slowest / least_time_in_order(tasks, STAGES, link)
        ratios["in order"] = max(in_order, ratios.get("in order", 0))
        unproven += [name] * (not least.is_proven)
        if link == LINK:
            ratios["default"] = max(subject.costs("seconds", "--stages", STAGES)) / least.bound
            unproven += ["default"] * (not least.is_proven)
    own = [sum(w.size for w in tasks.weights if node in w.readers) for node in range(len(tasks.seconds))]
    cap = int(1.1 * max(sum(each.size for each in tasks.weights) / STAGES, *own))
    entering = subject.costs("input_bytes", "--max-weights", cap, "--link", LINK)
    least = least_traffic(tasks, len(entering), cap, SOLVER_SECONDS)
    fed = sum(each.size for each in tasks.tensors if each.source is None and each.readers)
    ratios["traffic"] = (sum(entering) - fed) / max(least.bound - fed, 1) if len(entering) > 1 else 1
    return {"ratios": ratios, "unproven": unproven + ["traffic"] * (not least.is_proven)}


def solver(subject: Subject) -> dict:
    found = least_time(subject.tasks(), 8, LINK, math.inf, SOLVER_SECONDS)
    return {"ms": 1e3 * found.seconds, "is_proven": found.is_proven}


def session_of(path: Path, optimises: bool, profile: Path | None = None) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    if not optimises:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    if profile:
        options.enable_profiling, options.profile_file_prefix = True, str(profile)
    return onnxruntime.InferenceSession(path, options)


def stage_times(folder: Path, plan: dict, feeds: dict, optimises: bool) -> list[float]:
    """The least CPU time of each stage. They take turns, so that other work slows all alike."""
    sessions = [session_of(folder / stage["file"], optimises) for stage in plan["stages"]]
    values, least = dict(feeds), [math.inf] * len(sessions)
    for _ in range(RUNS):
        for index, (stage, session) in enumerate(zip(plan["stages"], sessions, strict=True)):
            start = time.thread_time()
            results = session.run(stage["outputs"], {name: values[name] for name in stage["inputs"]})
            least[index] = min(least[index], 1e3 * (time.thread_time() - start))
            values.update(zip(stage["outputs"], results, strict=True))
    return least


def measured(subject: Subject) -> dict:
    session = session_of(subject.path, optimises=False, profile=subject.scratch / "profile")
    for _ in range(RUNS):
        session.run(None, subject.feeds)
    folder = subject.scratch / "measured"
    plan = subject.run("split", "-o", folder, "--stages", STAGES, "--times", session.end_profiling())
    return {
        name: stage_times(folder, plan, subject.feeds, name == "optimised")
        for name in ("as profiled", "optimised")
    }


if __name__ == "__main__":
    job = {"exact": exact, "solver": solver, "measured": measured}[sys.argv[1]]
    print(json.dumps(job(Subject(sys.argv[2], Path(sys.argv[3]), Path(sys.argv[4])))))
