"""Runs tests on the public models of the corpus."""

import re

import pytest
from manifest import Entry as Entry
from manifest import entries
from needs import missing


def shapes_in(note: str) -> dict[str, list[int]]:
    """The feeds that a note lists, as in `x:0[1, 784]`."""
    listed = re.findall(r"([^\s;]+?)\[([\d, ]*)\]", note)
    return {name: [int(size) for size in re.findall(r"\d+", sizes)] for name, sizes in listed}


def each(folder: str, runnable: bool = False):
    """Decorates a test to run once for each `entry`. With no models it skips, or fails if CI=true."""
    chosen = [entry for entry in entries(folder) if entry.runs or not runnable]
    if chosen:
        return pytest.mark.parametrize("entry", chosen, ids=lambda entry: entry.path.stem)

    return lambda _test: lambda: missing(f"GRAFT_CORPUS does not name a corpus with models in {folder}/")
