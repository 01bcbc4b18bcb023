"""From an export with fixed inputs to stages: `split --simplify`, against PyPI's newest onnxslim followed by
`split`, on the exports in the folder that `GRAFT_CORPUS` names. onnxslim runs once, after a warm-up, and its
imports are not counted.
"""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from measure import Bench
from report import Row, bounded, speedup
from suites.simplify import exports, theirs

BACKENDS = ("qnn", "coreml", "nnapi")


def split(bench: Bench, models: list[Path], *options: object) -> tuple[float, int]:
    """The time and the device stages, in all."""
    ms, stages = 0.0, 0
    for model in models:
        ms += bench.graft("split", model, *options, output="stages").ms
        plan = json.loads((bench.scratch / "stages/plan.json").read_text(encoding="utf-8"))
        stages += sum(stage["backend"] != "host" for stage in plan["stages"])
    return ms, stages


def rows(bench: Bench) -> Iterator[Row]:
    if "GRAFT_CORPUS" not in os.environ:
        return
    _, fixed = exports(bench, bench.scratch / "to_lower")
    slimming_ms = sum(ms for _, ms in theirs(bench, "onnxslim", fixed))
    for backend in BACKENDS:
        our_ms, our_stages = split(bench, fixed, "--backend", backend, "--simplify")
        peer_ms, peer_stages = split(
            bench, [bench.scratch / model.name for model in fixed], "--backend", backend
        )
        yield speedup("`split --simplify`", backend, our_ms, slimming_ms + peer_ms, 100)
        yield bounded("Device stages", backend, our_stages, peer_stages, 0.33, "stages")
