"""`graft partition` from file to file, as a whole process.

TensorFlow's whole job is parse, convert, its fastest partitioner, encapsulate, convert back and
serialize, with no start-up or file access counted. On the large graphs it is charged no partitioner.
The memory budget is the file's size plus 300 bytes a node plus 16 MB. The program on the C API uses the
library as it is installed, which is compiled for size and keeps what it needs to undo the job.
"""

import contextlib
import functools
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

import graphs
import jobs
from costs import timed
from measure import Bench, BenchError
from report import Row, bounded, mean_speedup, speedup
from suites.scaling import TIME_BOUND

PARTITIONERS = ("graph_cycles", "tflite_partition", "xla_cluster")
PARTITIONER_TIMEOUT_S = 40
WHOLE_JOB = "Partition, against TensorFlow's whole job"


@functools.cache  # Two suites ask, and some of the peers are slow.
def fastest_partitioner_ms(bench: Bench, model: Path, unsupported: tuple[str, ...]) -> float:
    times = []
    for phase in PARTITIONERS:
        with contextlib.suppress(subprocess.TimeoutExpired):
            times.append(bench.tensorflow(phase, model, unsupported, PARTITIONER_TIMEOUT_S).ms)
    if not times:
        raise BenchError(f"none of TensorFlow's partitioners finished {model}")
    return min(times)


def model_rows(
    bench: Bench, model: Path, unsupported: Sequence[str], target: float, large: bool = False
) -> dict[str, Row]:
    name = model.stem
    command = ("partition", model, "--except", ",".join(unsupported))
    ours = bench.graft(*command)
    parse = bench.tensorflow_fresh("parse", model)
    job_ms = parse.ms + sum(
        bench.tensorflow(phase, model, unsupported).ms
        for phase in ("convert", "encapsulate", "to_graph_def", "serialize")
    )
    if not large:
        job_ms += fastest_partitioner_ms(bench, model, tuple(unsupported))
    budget_mb = (model.stat().st_size + 300 * parse.count) / 1e6 + 16
    return {
        "job": speedup(WHOLE_JOB, name, ours.ms, job_ms, target),
        "load": speedup("Load, against protobuf C++'s arena parse", name, ours.phases["load"], parse.ms, 3),
        "memory": bounded(
            "Peak memory, against the budget", name, bench.peak_mb(*command), budget_mb, 1, "MB"
        ),
    }


def library_row(bench: Bench, model: Path) -> Row:
    """The two take turns, so that both see the machine in the same state."""
    output = bench.scratch / "out.pb"
    program = [bench.program("bench_c_api"), model, output, jobs.CUT]
    command = [bench.binary, "partition", model, "--except", "Erf", "-o", output]
    runs = [[timed(words, output)[0] for words in (program, command)] for _ in range(2 * bench.repeats)]
    ours, reference = map(min, zip(*runs, strict=True))
    return bounded("Through the C API, against the command", model.stem, ours, reference, 1.15)


def synthetic_rows(bench: Bench, model: Path, large: bool) -> dict[str, Row]:
    found = model_rows(bench, model, ["Erf"], 20, large)
    copy_ms = bench.tensorflow_fresh("round_trip", model).ms
    sort_ms = bench.graft("run", model, "--passes", "sort").phases["sort"]
    order_ms = bench.tensorflow("reverse_post_order", model).ms
    return found | {
        "library": library_row(bench, model),
        "copy": speedup(
            "Partition, against a protobuf C++ round trip", model.stem, found["job"].ours, copy_ms, 1
        ),
        "sort": speedup("Sort, against GetReversePostOrder", model.stem, sort_ms, order_ms, 5),
    }


def rows(bench: Bench) -> Iterator[Row]:
    standard, large = (
        [synthetic_rows(bench, bench.synthetic(shape, nodes), nodes > bench.nodes) for shape in graphs.SHAPES]
        for nodes in (bench.nodes, 10 * bench.nodes)
    )
    resnet = model_rows(bench, bench.resnet50(), ["Softmax", "MaxPool"], 2.5)

    for nodes, group in ((bench.nodes, standard), (10 * bench.nodes, large)):
        yield mean_speedup(WHOLE_JOB, f"geometric mean, {nodes:,} nodes", [each["job"] for each in group], 40)
    for kind in ("job", "library", "copy", "load", "sort", "memory"):
        yield from (each[kind] for each in (*standard, *large, resnet) if kind in each)
    for shape, before, after in zip(graphs.SHAPES, standard, large, strict=True):
        yield bounded(
            "Ten times the nodes", shape.__name__, after["job"].ours, before["job"].ours, TIME_BOUND
        )
