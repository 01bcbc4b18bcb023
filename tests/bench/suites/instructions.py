"""The instructions that each pass executes, counted by callgrind at 1,000 and at 10,000 nodes.

Ten times the input may cost a pass 12 times the instructions. An input that grows more is counted again,
from 10,000 to 100,000 nodes. The costs for each node are over the inputs that the pass changed.
"""

import re
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import jobs
from awkward_graphs import FAMILIES, Family
from measure import Bench, execute
from report import header, line, verdict

HEADER = header("Pass", "Inputs:", "Median a node:", "Most a node", "Growth", "Again", "Result")
BOUND = 12
Work = Sequence[tuple[Family, Sequence[jobs.Job]]]  # The jobs for each load of a model.


@dataclass(frozen=True)
class Count:
    instructions: int
    outcome: str  # As c_api.c prints it.


Run = tuple[Family, jobs.Job]
Counts = dict[Run, Count]


def count(bench: Bench, work: Work, nodes: int) -> Counts:
    """One process does all the work, and callgrind writes a numbered profile after each pipeline."""
    words, runs = [], []
    for family, todo in work:
        words += [bench.awkward(family, nodes), "-"]
        last = ""
        for job in todo:
            if job.before != last:
                words += ["undo", job.before]
                runs.append(None)
            words.append(last := job.pipeline)
            runs.append((family, job))
        words.append("next")
    profile = bench.scratch / "callgrind"
    printed = execute(
        *("valgrind", "--tool=callgrind", f"--callgrind-out-file={profile}", "--dump-line=no"),
        *("--toggle-collect=graft_pipeline_run", "--dump-after=graft_pipeline_run"),
        *(bench.program("bench_c_api"), *words),
    ).stdout.splitlines()
    counts = {}
    for number, (run, outcome) in enumerate(zip(runs, printed, strict=True), 1):
        (total,) = re.findall(r"^totals: (\d+)", profile.with_suffix(f".{number}").read_text(), re.MULTILINE)
        if run:
            counts[run] = Count(int(total), outcome.split()[0])
    return counts


def ratios(small: Counts, large: Counts) -> dict[Run, float]:
    """For the runs that did the same kind of thing at both sizes."""
    alike = (run for run in large if small[run].outcome == large[run].outcome != "refused")
    return {run: large[run].instructions / small[run].instructions for run in alike}


def steep(growth: dict[Run, float]) -> Work:
    return [(family, [job]) for (family, job), ratio in growth.items() if ratio > BOUND]


def of_job(figures: dict[Run, float], job: jobs.Job) -> list[tuple[float, str]]:
    return [(figure, str(run[0])) for run, figure in figures.items() if run[1] == job]


def rows(bench: Bench) -> Iterator[str]:
    nodes, passes = max(bench.nodes // 10, 500), [job for job in jobs.ALL if job.pipeline]
    work = [(family, [job for job in passes if job.suits(family)]) for family in FAMILIES]
    small, large = (count(bench, work, n) for n in (nodes // 10, nodes))
    # A pass may have paid for growing the tables that those before it filled, so steep ones run alone.
    doubtful = steep(ratios(small, large))
    small |= count(bench, doubtful, nodes // 10)
    large |= count(bench, doubtful, nodes)
    growths = ratios(small, large)
    further = ratios(large, count(bench, steep(growths), 10 * nodes))
    costs = {
        (family, job): counted.instructions / nodes
        for (family, job), counted in large.items()
        if counted.outcome == ("idle" if job.name == "check-metadata" else "changed")
    }
    for job in passes:
        cost, growth, again = (of_job(figures, job) for figures in (costs, growths, further))
        median, (worst, _) = statistics.median(each for each, _ in cost), max(again or growth)
        yield line(
            *(f"`{job.name}`", len(cost), f"{median:,.0f}", "{:,.0f} {}".format(*max(cost))),
            *("{:.1f}x {}".format(*max(found)) if found else "" for found in (growth, again)),
            "**missed** below 10,000" if again and worst <= BOUND else verdict(worst <= BOUND),
        )
