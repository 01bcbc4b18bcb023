"""The instructions that each pass executes, counted by callgrind at 1,000 and at 10,000 nodes.

Ten times the input may cost a pass 12 times the instructions. Each row gives the input that grew most, and
the one that cost most for each node, among those that the pass changed.
"""

import re
import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import awkward_graphs
import jobs
from measure import Bench, execute
from report import header, line, verdict

HEADER = header("Pass", "Inputs changed:", "Median a node:", "Most a node", "Most growth", "Result")
BOUND = 12


@dataclass(frozen=True)
class Count:
    instructions: int
    outcome: str  # As c_api.c prints it.


def count(bench: Bench, program: Path, model: Path, todo: Sequence[jobs.Job]) -> list[Count]:
    """One process runs all the jobs, and callgrind writes a numbered profile after each pipeline."""
    profile = bench.scratch / "callgrind"
    printed = execute(
        *("valgrind", "--tool=callgrind", f"--callgrind-out-file={profile}"),
        *("--toggle-collect=graft_pipeline_run", "--dump-after=graft_pipeline_run"),
        *(program, model, "-", *(word for job in todo for word in (job.before, job.pipeline, "undo"))),
    ).stdout.splitlines()
    return [
        Count(int(re.findall(r"^totals: (\d+)", Path(f"{profile}.{i + 1}").read_text(), re.M)[0]), outcome)
        for i, outcome in enumerate(each.split()[0] for each in printed)
        if i % 2
    ]


def rows(bench: Bench) -> Iterator[str]:
    program, nodes = bench.program("bench_c_api"), max(bench.nodes // 10, 2000)
    growth, cost = defaultdict(list), defaultdict(list)
    for family in awkward_graphs.FAMILIES:
        todo = [job for job in jobs.ALL if job.pipeline and job.suits(family)]
        counts = (count(bench, program, bench.awkward(family, n), todo) for n in (nodes // 10, nodes))
        for job, small, large in zip(todo, *counts, strict=True):
            if small.outcome == large.outcome != "refused":
                growth[job].append((large.instructions / small.instructions, str(family)))
            if large.outcome == ("idle" if job.name == "check-metadata" else "changed"):
                cost[job].append((large.instructions / nodes, str(family)))
    for job in (job for job in jobs.ALL if job.pipeline):
        (ratio, steepest), (most, dearest) = max(growth[job]), max(cost[job])
        median = statistics.median(each for each, _ in cost[job])
        yield line(
            *(f"`{job.name}`", len(cost[job]), f"{median:,.0f}", f"{most:,.0f} {dearest}"),
            *(f"{ratio:.1f}x {steepest}", verdict(ratio <= BOUND)),
        )
