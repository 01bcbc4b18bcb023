"""What a job costs as a whole process, from file to file."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from pathlib import Path

import jobs
from measure import Bench, BenchError, children_cpu_ms, execute

# Why a job may turn an input down. Any other failure ends the benchmark.
REFUSALS = re.compile(
    "nothing to calibrate|and ONNX allows|whose type is not known|Freeze its variables|alone has"
    "|the main graph can have at most|the shapes of its inputs are|found no cuts|already falls into"
    "|no op or function has this name"
)


@dataclass(frozen=True)
class Cost:
    ms: float
    mb: float


class Runner:
    """Runs jobs on one model."""

    def __init__(self, bench: Bench, model: Path) -> None:
        self.bench = bench
        self.model = model
        self.prepared = {"": model}

    def input_of(self, job: jobs.Job) -> Path:
        if job.before not in self.prepared:
            path = self.bench.scratch / f"{job.before.partition('(')[0]}_{self.model.name}"
            execute(self.bench.binary, "run", self.model, "--passes", job.before, "-o", path)
            self.prepared[job.before] = path
        return self.prepared[job.before]

    def written(self, name: str, content: object) -> Path:
        path = self.bench.scratch / f"{name}.json"
        path.write_text(json.dumps(content))
        return path

    def spelled_out(self, word: str, model: Path) -> object:
        if word in jobs.BACKENDS:
            return self.written(word, {"ops": jobs.BACKENDS[word].split(",")})
        if "RANGES" in word:
            message = model / "saved_model.pb" if model.is_dir() else model
            taps = re.findall(rb"graft_segment_\d+/tap_\d+", message.read_bytes())
            ranges = self.written("ranges", {tap.decode(): [0, 1] for tap in taps})
            return word.replace("RANGES", str(ranges))
        return model if word == "MODEL" else word

    def cost(self, job: jobs.Job, repeats: int, program: Path | None = None) -> Cost | None:
        """Of the command, or of a program on the library. None if the job refuses this model."""
        output = self.bench.scratch / f"out{job.output or self.model.suffix}"
        try:
            model = self.input_of(job)
            if program:
                words = [program, model, output, job.pipeline]
            else:
                words = [self.bench.binary, job.command[0], model]
                words += [self.spelled_out(word, model) for word in job.command[1:]]
                words += [] if job.output is None else ["-o", output]
            # Asking for the peak takes a process more, so later runs go without.
            ms, log = timed(["time", "--format=%M", *words], output)
            for _ in range(1, min(repeats, self.bench.repeats)):
                ms = min(ms, timed(words, output)[0])
        except BenchError as error:
            if REFUSALS.search(str(error)):
                return None
            raise
        return Cost(ms, int(log.split()[-1]) * 1024 / 1e6)


def timed(words: list[object], output: Path) -> tuple[float, str]:
    """The milliseconds that a process takes, and its standard error."""
    execute("rm", "-rf", output)
    start = children_cpu_ms()
    log = execute(*words).stderr
    return children_cpu_ms() - start, log
