"""Saving a SavedModel's folder. The interop tests do so with models that TensorFlow wrote."""

from pathlib import Path

import pytest
from chains import link_into_blobs
from folders import contents
from graphdefs import field, parse

PLAN = ("--ops", "Neg")


def write_model(folder: Path, weights: bytes) -> Path:
    meta_graph = field(1, field(4, "serve")) + field(2, parse("x = Placeholder(); y = Neg(x); z = Erf(y)"))
    files = {
        "saved_model.pb": field(1, 1) + field(2, meta_graph),
        "fingerprint.pb": field(1, 1),
        "variables/variables.index": b"index",
        "variables/variables.data-00000-of-00001": weights,
        "assets/words/list.txt": b"a b",
    }
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


@pytest.mark.parametrize("target", ["new", "other", "model"])
def test_the_variables_and_assets_go_with_the_graph(graft, target):
    before = contents(write_model(graft.folder / "model", b"2"))
    write_model(graft.folder / "other", b"100")
    graft("partition", "model", "-o", target, *PLAN)
    after = contents(graft.folder / target)
    assert b"graft_segment_0" in after.pop("saved_model.pb")
    del before["saved_model.pb"], before["fingerprint.pb"]
    assert after == before
    assert not any(graft.folder.rglob(".graft-*"))


def test_diff_compares_the_variables(graft):
    write_model(graft.folder / "a", b"2")
    write_model(graft.folder / "b", b"100")
    assert "variables.data-00000-of-00001" in graft("diff", "a", "b", status=1).stdout


@pytest.mark.posix
@pytest.mark.parametrize("source", ["snapshot", "other"])
@pytest.mark.parametrize("target", ["snapshot", "snapshot/saved_model.pb"])
def test_saving_into_a_snapshot_changes_no_file_that_it_shares(graft, source, target):
    snapshot = write_model(graft.folder / "snapshot", b"2")
    write_model(graft.folder / "other", b"100")
    link_into_blobs(snapshot / "saved_model.pb", graft.folder / "blobs")
    before = contents(graft.folder / "blobs")
    graft("partition", source, "-o", "expected", *PLAN)
    graft("partition", source, "-o", target, *PLAN)
    graft("diff", "snapshot", "expected")
    assert contents(graft.folder / "blobs") == before
