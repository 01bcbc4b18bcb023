"""`simplify` against two rounds of Grappler's constant folding and arithmetic optimiser, on GraphDefs in
memory. Each cell has the nodes that are left, constants included, and the time. The public models are those
in the folder that `GRAFT_CORPUS` names. Grappler also folds the dequantizing of weights, which graft keeps.
"""

import os
from collections.abc import Iterator
from pathlib import Path

from measure import Bench
from report import header, line, verdict

TARGET = 20
HEADER = header("Model", "Nodes:", "graft:", "Grappler:", "No more nodes", "Speed-up:", f"≥ {TARGET}x")


def row(name: str, before: int, nodes: int, ms: float, peer_nodes: int, peer_ms: float) -> str:
    cells = f"{nodes:,}, {ms:,.2f} ms", f"{peer_nodes:,}, {peer_ms:,.2f} ms", verdict(nodes <= peer_nodes)
    return line(name, f"{before:,}", *cells, f"{peer_ms / ms:.1f}x", verdict(peer_ms >= TARGET * ms))


def rows(bench: Bench) -> Iterator[str]:
    corpus = os.environ.get("GRAFT_CORPUS")
    public = sorted(Path(corpus, "graphdef").glob("*.pb")) if corpus else []
    results = []
    for model in [*public, *([] if bench.quick else [bench.resnet50()])]:
        before = bench.graft_json("info", model)["nodes"]
        if before < 10:  # Too little time for the clock.
            continue
        ms = bench.graft("simplify", model).phases["simplify"]
        nodes = bench.graft_json("info", bench.scratch / "out.pb")["nodes"]
        peer = bench.tensorflow("fold_and_arithmetic", model)
        results.append((before, nodes, ms, peer.count, peer.ms))
        yield row(model.stem, *results[-1])
    if results:
        yield row("All", *map(sum, zip(*results, strict=True)))
