"""The shape analysis against `onnx.shape_inference` with `data_prop`, on models in memory.

The package's time includes parsing and serializing, which it cannot do without. The exports are those in the
folder that `GRAFT_CORPUS` names.
"""

import os
from collections.abc import Iterator
from pathlib import Path

import graphs
from measure import Bench, execute
from report import Row, bounded, mean_speedup, speedup
from suites.onnx_files import synthetic

TARGET = 5


def rows(bench: Bench) -> Iterator[Row]:
    program, script = bench.program("bench_infer_shapes"), Path(__file__).parents[1] / "onnx_shapes_peer.py"

    def ours(model: Path) -> float:
        return float(execute(program, bench.repeats, model).stdout)

    def compared(models: list[Path]) -> list[Row]:
        peers = execute(bench.cache / "onnx/bin/python", script, bench.repeats, *models).stdout.split()
        pairs = zip(models, map(float, peers), strict=True)
        return [speedup("Inference", model.stem, ours(model), peer, TARGET) for model, peer in pairs]

    yield from compared([synthetic(bench, shape, bench.nodes) for shape in graphs.SHAPES])
    corpus = os.environ.get("GRAFT_CORPUS")
    if corpus and (exports := compared(sorted(Path(corpus, "exports").glob("*.onnx")))):
        yield mean_speedup("Inference", f"{len(exports)} exports, geometric mean", exports, TARGET)
        yield from sorted(exports, key=lambda row: row.ratio)[:3]
    for shape in (graphs.transformer, graphs.layered):
        small, large = (ours(synthetic(bench, shape, nodes)) for nodes in (bench.nodes, 10 * bench.nodes))
        yield bounded("Ten times the nodes", shape.__name__, large, small, 20)
