"""Weights in files beside the model."""

from pathlib import Path

import numpy as np
import oracle
import pytest
from folders import contents
from nested_weights import write_model

FEEDS = {"x": np.ones((1, 64), np.float32), "c": np.array(True)}


def partition(graft, source: Path, target: Path, status: int = 0) -> str:
    target.parent.mkdir(exist_ok=True)
    return graft("partition", source, "-o", target, "--except", "Erf", status=status).stderr


@pytest.mark.parametrize("location", ["weights.bin", "sub/folder/weights.bin"])
def test_data_is_copied_along_and_saving_twice_gives_the_same_files(graft, location):
    source, target = write_model(graft.folder / "a", location), graft.folder / "b" / "out.onnx"
    partition(graft, source, target)
    first = contents(target.parent)
    partition(graft, source, target)
    assert contents(target.parent) == first
    assert first.keys() == {"out.onnx", location}
    assert first[location] == (source.parent / location).read_bytes()
    oracle.Baseline(source, FEEDS).check(target)


def test_saving_in_place_leaves_the_data_alone(graft):
    source = write_model(graft.folder)
    baseline, before = oracle.Baseline(source, FEEDS), (graft.folder / "weights.bin").stat()
    partition(graft, source, source)
    after = (graft.folder / "weights.bin").stat()
    assert (after.st_ino, after.st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
    baseline.check(source)


def test_another_models_data_is_not_overwritten(graft):
    source, other = write_model(graft.folder / "a"), write_model(graft.folder / "b", seed=1)
    before, target = contents(other.parent), other.with_name("out.onnx")
    for _ in range(2):
        partition(graft, source, target)
        assert contents(other.parent).keys() == {*before, "out.onnx", "out.onnx.data"}
        assert contents(other.parent).items() >= before.items()
        oracle.Baseline(source, FEEDS).check(target)


def test_data_named_after_the_output_may_be_a_renamed_models(graft):
    source = write_model(graft.folder / "a", "model.onnx.data")
    target = write_model(graft.folder / "b", "model.onnx.data", seed=1)
    target.rename(target.with_name("old.onnx"))
    before = contents(target.parent)
    for _ in range(2):
        partition(graft, source, target)
        assert contents(target.parent).keys() == {*before, "model.onnx", "model.onnx.1.data"}
        assert contents(target.parent).items() >= before.items()
        oracle.Baseline(source, FEEDS).check(target)
