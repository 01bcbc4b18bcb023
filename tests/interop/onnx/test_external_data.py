"""Weights in files beside the model."""

from pathlib import Path

import models
import numpy as np
import onnx
import oracle
import pytest
from folders import contents
from onnx import numpy_helper

FEEDS = {"x": np.ones((1, 64), np.float32), "c": np.array(True)}
TEXT = """g (float[1, 64] x, bool c) => (float[1, 64] r) {
    a = MatMul(x, first) u = Erf(a) k = Constant <value = float[1] {0}> () b = MatMul(u, k)
    r = If(c) <then_branch = t () => (float[1, 64] p) { p = MatMul(b, inner) },
               else_branch = e () => (float[1, 64] q) { q = Neg(b) }> }"""


def write_model(folder: Path, location: str = "weights.bin", seed: int = 0, unused: bool = False) -> Path:
    """An initializer, a Constant and a body's initializer, all external."""
    rng = np.random.default_rng(seed)
    model = models.parse(TEXT)

    def weight(name: str) -> onnx.TensorProto:
        return numpy_helper.from_array(rng.random((64, 64), np.float32) / 64, name)

    model.graph.initializer.extend([weight("unused")] * unused + [weight("first")])
    model.graph.node[2].attribute[0].t.CopyFrom(weight("k"))
    model.graph.node[4].attribute[0].g.initializer.append(weight("inner"))
    (folder / location).parent.mkdir(parents=True, exist_ok=True)
    path = folder / "model.onnx"
    onnx.save(model, path, save_as_external_data=True, location=location, convert_attribute=True)
    return path


def partition(graft, source: Path, target: Path, status: int = 0) -> str:
    target.parent.mkdir(exist_ok=True)
    return graft("partition", source, "-o", target, "--except", "Erf", status=status).stderr


def relocate(path: Path, location: str) -> None:
    model = oracle.as_model(path)
    model.graph.initializer[0].external_data[0].value = location
    path.write_bytes(model.SerializeToString())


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


def test_the_output_may_not_replace_the_data(graft):
    source = write_model(graft.folder)
    before = contents(graft.folder)
    assert "overwrite" in partition(graft, source, graft.folder / "weights.bin", status=1)
    assert contents(graft.folder) == before


@pytest.mark.parametrize("fault", ["missing", "short", "parent", "absolute", "link"])
def test_bad_data_is_named_and_nothing_is_written(graft, fault):
    source, target = write_model(graft.folder / "a"), graft.folder / "b" / "out.onnx"
    data, outside = source.with_name("weights.bin"), graft.folder / "weights.bin"
    outside.write_bytes(data.read_bytes())
    if fault in ("parent", "absolute"):
        relocate(source, "../weights.bin" if fault == "parent" else str(outside))
    else:
        data.unlink()
    if fault == "short":
        data.write_bytes(bytes(100))
    if fault == "link":
        data.symlink_to(outside)
    cause = {"missing": "missing", "short": "too few"}.get(fault, "model's folder")
    for message in (
        partition(graft, source, target, 1),
        graft("convert", source, "-o", target, status=1).stderr,
    ):
        assert all(part in message for part in ('tensor "', "weights.bin", cause)), message
    assert not contents(target.parent)
    graft("info", source)
    graft("check", source, status=1)


def test_a_compiled_partitions_file_travels_with_the_model(graft):
    model = models.parse(
        """g (float[2] x) => (float[2] r) {
        a = com.microsoft.EPContext <embed_mode = 0, ep_cache_context = "blob.bin"> (x) r = Relu(a) }""",
        com_microsoft=1,
    )
    graft.write("blob.bin", b"compiled")
    partition(graft, graft.write("in.onnx", model), graft.folder / "b" / "out.onnx")
    assert contents(graft.folder / "b")["blob.bin"] == b"compiled"
