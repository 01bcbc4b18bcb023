"""The shape analysis against Grappler's `GraphProperties`, on GraphDefs in memory.

The public models are those in the folder that `GRAFT_CORPUS` names.
"""

import os
from collections.abc import Iterator
from pathlib import Path

import graphs
from measure import Bench, execute
from report import Row, bounded, mean_speedup, speedup

TARGET = 10


def rows(bench: Bench) -> Iterator[Row]:
    program = bench.program("bench_infer_shapes")

    def ours(model: Path) -> float:
        return float(execute(program, bench.repeats, model).stdout)

    def compared(model: Path) -> Row:
        return speedup(
            "Inference", model.stem, ours(model), bench.tensorflow("graph_properties", model).ms, TARGET
        )

    yield from (
        compared(bench.synthetic(shape, bench.nodes)) for shape in (graphs.transformer, graphs.layered)
    )
    yield compared(bench.resnet50())
    corpus = os.environ.get("GRAFT_CORPUS")
    # The smaller files take too little time for the clock.
    paths = sorted(Path(corpus, "graphdef").glob("*.pb")) if corpus else []
    if public := [compared(path) for path in paths if bench.graft_json("info", path)["nodes"] >= 50]:
        yield mean_speedup("Inference", f"{len(public)} public models, geometric mean", public, TARGET)
        yield from sorted(public, key=lambda row: row.ratio)[:3]
    small, large = (
        ours(bench.synthetic(graphs.transformer, nodes)) for nodes in (bench.nodes, 10 * bench.nodes)
    )
    yield bounded("Ten times the nodes", "transformer", large, small, 20)
