"""The public models in the folder that GRAFT_CORPUS names, as its MANIFEST.tsv lists them."""

import csv
import os
import re
from dataclasses import dataclass
from pathlib import Path

import pytest


@dataclass(frozen=True)
class Entry:
    path: Path
    features: frozenset[str]
    runs: bool
    run_note: str  # What to fetch and feed, or why the model does not run.


def shapes_in(note: str) -> dict[str, list[int]]:
    """The feeds that a note lists, as in `x:0[1, 784]`."""
    listed = re.findall(r"([^\s;]+?)\[([\d, ]*)\]", note)
    return {name: [int(size) for size in re.findall(r"\d+", sizes)] for name, sizes in listed}


def entries(folder: str) -> list[Entry]:
    """The models under one folder of the corpus; none if there is no corpus."""
    root = os.environ.get("GRAFT_CORPUS")
    if not root or not Path(root, "MANIFEST.tsv").exists():
        return []
    with Path(root, "MANIFEST.tsv").open(newline="", encoding="utf-8") as manifest:
        return [
            Entry(
                Path(root, row["path"]).resolve(),
                frozenset(row["features"].split(",")),
                row["runs"] == "yes",
                row["run_note"],
            )
            for row in csv.DictReader(manifest, delimiter="\t", quoting=csv.QUOTE_NONE)
            if row["path"].startswith(f"{folder}/")
        ]


def each(folder: str, runnable: bool = False):
    """Decorates a test to run once for each `entry`. With no models it skips, or fails if CI=true."""
    chosen = [entry for entry in entries(folder) if entry.runs or not runnable]
    if chosen:
        return pytest.mark.parametrize("entry", chosen, ids=lambda entry: entry.path.stem)

    def missing():
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"GRAFT_CORPUS does not name a corpus with models in {folder}/")

    return lambda _test: missing
