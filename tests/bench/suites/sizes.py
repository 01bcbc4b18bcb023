"""Every job from file to file at 10, 1,000, 100,000 and 1,000,000 nodes, on layers where each pass has work.

Milliseconds for a whole process, as GraphDef / ONNX. Growth is over the last step, in the worse format. The
last rows are for programs on the C API and on the C++ layer.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import awkward_graphs
import jobs
from costs import Cost, Runner
from measure import Bench
from report import header, line, verdict
from suites.scaling import MEMORY_BOUND, TIME_BOUND

HEADER = header("Job", "10:", "1,000:", "100,000:", "1,000,000:", "Time:", "Memory:", "Result")
REPEATS = (5, 5, 2, 1)
DOUBTFUL = 14  # After more growth than this, the largest is measured again.
PROGRAMS = {"C": "bench_c_api", "C++": "bench_cpp_layer"}
COMPILE = jobs.Job("engines, reading attributes and weights", pipeline="compile")


def at_each_size(job: jobs.Job, runners: Sequence[Runner], program: Path | None) -> list[Cost | None]:
    costs = [runner.cost(job, repeats, program) for runner, repeats in zip(runners, REPEATS, strict=True)]
    *_, before, last = costs
    if before and last and last.ms > DOUBTFUL * before.ms:
        costs[-1] = runners[-1].cost(job, 2, program)
    return costs


def row(title: str, job: jobs.Job, formats: Sequence[list[Runner]], program: Path | None = None) -> str:
    costs = [
        at_each_size(job, runners, program)
        for family, runners in zip(awkward_graphs.MIXED, formats, strict=True)
        if job.suits(family)
    ]
    cells = (
        " / ".join(f"{cost.ms:,.{int(cost.ms < 10)}f}" if cost else "refused" for cost in at_size)
        for at_size in zip(*costs, strict=True)
    )
    steps = [(before, last) for *_, before, last in costs if before and last]
    time = max(last.ms / before.ms for before, last in steps)
    memory = max(last.mb / before.mb for before, last in steps)
    met = time <= TIME_BOUND and memory <= MEMORY_BOUND
    return line(title, *cells, f"{time:.1f}x", f"{memory:.1f}x", verdict(met))


def rows(bench: Bench) -> Iterator[str]:
    sizes = (10, 1000, bench.nodes, 10 * bench.nodes)
    formats = [[Runner(bench, bench.awkward(family, n)) for n in sizes] for family in awkward_graphs.MIXED]
    yield from (row(f"`{job.name}`", job, formats) for job in jobs.ALL if job.command)
    for language, target in PROGRAMS.items():
        program = bench.program(target)
        for job in (*jobs.STRATEGIES, jobs.TIDY, COMPILE):
            yield row(f"`{job.name}`, {language}", job, formats, program)
