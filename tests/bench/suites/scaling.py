"""Every command, pass and strategy on shapes that nothing was tuned for, at 5,000 and at 50,000 nodes.

Ten times the input may cost a whole process 15 times the time and 11 times the memory. Times are for each
node of the larger input. Each column names its worst input. A job that the command lacks runs on the C API.
"""

import statistics
from collections import defaultdict
from collections.abc import Iterator

import awkward_graphs
import jobs
from costs import Runner
from measure import Bench
from report import header, line, verdict

HEADER = header("Job", "Inputs:", "Median:", "Slowest", "Growth in time", "Growth in memory", "Result")
TIME_BOUND, MEMORY_BOUND = 15, 11
DOUBTFUL = 13  # More growth than this is measured again.


def rows(bench: Bench) -> Iterator[str]:
    nodes, c_api = max(bench.nodes // 2, 2000), bench.program("bench_c_api")
    per_node, times, peaks = defaultdict(list), defaultdict(list), defaultdict(list)
    for family in awkward_graphs.FAMILIES:
        runners = [Runner(bench, bench.awkward(family, n)) for n in (nodes // 10, nodes)]
        for job in (job for job in jobs.ALL if job.suits(family)):
            program = None if job.command else c_api
            small, large = (runner.cost(job, 1, program) for runner in runners)
            if not small or not large:
                continue
            if large.ms > DOUBTFUL * small.ms:
                small, large = (runner.cost(job, 3, program) for runner in runners)
            per_node[job].append((1e3 * large.ms / nodes, str(family)))
            times[job].append((large.ms / small.ms, str(family)))
            peaks[job].append((large.mb / small.mb, str(family)))
    for job in jobs.ALL:
        slowest, time, peak = (max(found[job]) for found in (per_node, times, peaks))
        median = statistics.median(each for each, _ in per_node[job])
        yield line(
            *(f"`{job.name}`", len(times[job]), f"{median:.1f} µs", "{:.1f} µs {}".format(*slowest)),
            *("{:.1f}x {}".format(*worst) for worst in (time, peak)),
            verdict(time[0] <= TIME_BOUND and peak[0] <= MEMORY_BOUND),
        )
