"""`simplify` from file to file, against PyPI's newest simplifiers and ONNX Runtime's basic optimiser, on the
exports in the folder that `GRAFT_CORPUS` names. Each cell has the nodes that are left, and the time. A peer
runs once, after a warm-up, and its imports are not counted.
"""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from measure import Bench, execute
from report import header, line, verdict

# How many times as fast graft should be.
TARGETS = {"onnxsim": 20, "onnxslim": 100, "onnxscript": None, "onnxruntime": 10}
HEADER = header("Model", "Inputs", "graft:", *(f"{tool}:" for tool in TARGETS), "Fewest nodes")

Result = tuple[int | None, float]


def ours(bench: Bench, model: Path) -> Result:
    report = bench.graft_json("simplify", model, "-o", bench.scratch / "out.onnx")
    return report["after"]["nodes"], bench.graft("simplify", model, output="out.onnx").ms


def peer(bench: Bench, *words: object) -> str:
    script = Path(__file__).parents[1] / "simplify_peer.py"
    return execute(bench.cache / "simplifiers/bin/python", script, *words).stdout


def theirs(bench: Bench, tool: str, models: list[Path]) -> list[Result]:
    results = map(json.loads, peer(bench, tool, bench.scratch, *models).splitlines())
    return [(each["nodes"], each["ms"]) for each in results]


def row(name: str, inputs: str, results: list[Result]) -> str:
    cells = (f"{'fails' if nodes is None else f'{nodes:,}'}, {ms:,.1f} ms" for nodes, ms in results)
    fewest = min(nodes for nodes, _ in results if nodes is not None)
    return line(name, inputs, *cells, verdict(results[0][0] == fewest))


def table(bench: Bench, inputs: str, models: list[Path]) -> Iterator[str]:
    columns = [[ours(bench, model) for model in models], *(theirs(bench, tool, models) for tool in TARGETS)]
    for model, *results in zip(models, *columns, strict=True):
        yield row(model.stem, inputs, results)
    totals: list[Result] = [
        (None if any(n is None for n, _ in each) else sum(n or 0 for n, _ in each), sum(ms for _, ms in each))
        for each in columns
    ]
    yield row("All", inputs, totals)
    ratios = zip((ms / totals[0][1] for _, ms in totals[1:]), TARGETS.values(), strict=True)
    cells = (
        f"{ratio:.1f}x" + (f", ≥ {goal}x {verdict(ratio >= goal)}" if goal else "") for ratio, goal in ratios
    )
    yield line("Speed-up", inputs, "", *cells, "")


def exports(bench: Bench, folder: Path) -> tuple[list[Path], list[Path]]:
    """The exports, and copies with fixed inputs in a new folder."""
    models = sorted(Path(os.environ["GRAFT_CORPUS"], "exports").glob("*.onnx"))
    models = sorted(models, key=lambda model: model.stat().st_size)[:2] if bench.quick else models
    folder.mkdir()
    peer(bench, "fix", folder, *models)
    return models, [folder / model.name for model in models]


def rows(bench: Bench) -> Iterator[str]:
    if "GRAFT_CORPUS" not in os.environ:
        return
    dynamic, fixed = exports(bench, bench.scratch / "fixed")
    yield from table(bench, "dynamic", dynamic)
    yield from table(bench, "fixed", fixed)
