"""The instructions that each pass executes, counted by callgrind at 1,000 and at 10,000 nodes.

Ten times the input may cost a pass 12 times the instructions. A rare match can tip a graph of 1,000 nodes,
so an input that grows more is counted again at 100,000. Costs are for the inputs that the pass changed.
"""

import re
import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import jobs
from awkward_graphs import FAMILIES, Family
from measure import Bench, execute
from report import header, line, verdict

HEADER = header("Pass", "Inputs:", "Median a node:", "Most a node", "Growth", "Again", "Result")
BOUND = 12
Work = Mapping[Family, Sequence[jobs.Job]]


@dataclass(frozen=True)
class Count:
    instructions: int
    outcome: str  # As c_api.c prints it.


def count(bench: Bench, work: Work, nodes: int) -> dict[tuple[Family, jobs.Job], Count]:
    """One process does all the work, and callgrind writes a numbered profile after each pipeline."""
    words, runs = [], []
    for family, todo in work.items():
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


def rows(bench: Bench) -> Iterator[str]:
    nodes, passes = max(bench.nodes // 10, 500), [job for job in jobs.ALL if job.pipeline]
    work = {family: [job for job in passes if job.suits(family)] for family in FAMILIES}
    small, large = (count(bench, work, n) for n in (nodes // 10, nodes))
    growth, cost, again, steep = (defaultdict(list) for _ in range(4))
    for (family, job), counted in large.items():
        if small[family, job].outcome == counted.outcome != "refused":
            growth[job].append((counted.instructions / small[family, job].instructions, str(family)))
            if growth[job][-1][0] > BOUND:
                steep[family].append(job)
        if counted.outcome == ("idle" if job.name == "check-metadata" else "changed"):
            cost[job].append((counted.instructions / nodes, str(family)))
    for (family, job), counted in count(bench, steep, 10 * nodes).items():
        again[job].append((counted.instructions / large[family, job].instructions, str(family)))
    for job in passes:
        median = statistics.median(each for each, _ in cost[job])
        worst = max(again[job] or growth[job])
        yield line(
            *(f"`{job.name}`", len(cost[job]), f"{median:,.0f}", "{:,.0f} {}".format(*max(cost[job]))),
            *("{:.1f}x {}".format(*max(found)) if found else "" for found in (growth[job], again[job])),
            "met from 10,000" if again[job] and worst[0] <= BOUND else verdict(worst[0] <= BOUND),
        )
