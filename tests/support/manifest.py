"""The public models in the folder that GRAFT_CORPUS names, as its MANIFEST.tsv lists them."""

import csv
import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Entry:
    path: Path
    folder: str  # The top one in the corpus, which is named for a format.
    nodes: int
    features: frozenset[str]
    runs: bool
    run_note: str  # What to fetch and feed, or why the model does not run.


def entries(folder: str = "") -> list[Entry]:
    """The models under one folder of the corpus, or all; none if there is no corpus."""
    root = os.environ.get("GRAFT_CORPUS")
    if not root or not Path(root, "MANIFEST.tsv").exists():
        return []
    with Path(root, "MANIFEST.tsv").open(newline="", encoding="utf-8") as manifest:
        return [
            Entry(
                Path(root, row["path"]).resolve(),
                row["path"].partition("/")[0],
                int(row["nodes"]),
                frozenset(row["features"].split(",")),
                row["runs"] == "yes",
                row["run_note"],
            )
            for row in csv.DictReader(manifest, delimiter="\t", quoting=csv.QUOTE_NONE)
            if not folder or row["path"].startswith(f"{folder}/")
        ]
