"""Runs the folder that `graft split` writes, as a user's own loop would."""

import json
from collections.abc import Callable
from pathlib import Path

Runner = Callable[[Path, list[str], dict], list]  # From a file, fetches and feeds to values.


def read_plan(folder: Path) -> dict:
    plan = json.loads((folder / "plan.json").read_text(encoding="utf-8"))
    assert plan["version"] == 1
    return plan


def backends(folder: Path) -> list[str]:
    return [stage["backend"] for stage in read_plan(folder)["stages"]]


def run(folder: Path, feeds: dict, run_stage: Runner) -> dict:
    """Every tensor that was fed or that a stage gave."""
    values = dict(feeds)
    for stage in read_plan(folder)["stages"]:
        names = stage["inputs"] + [name for name in stage["optional_inputs"] if name in values]
        results = run_stage(folder / stage["file"], stage["outputs"], {name: values[name] for name in names})
        values.update(zip(stage["outputs"], results, strict=True))
    return values
