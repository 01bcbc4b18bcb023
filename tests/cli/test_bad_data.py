"""External data that is missing, misplaced or in the output's way."""

from pathlib import Path

import onnx
import pytest
from folders import contents
from nested_weights import write_model


def relocate(path: Path, location: str) -> None:
    model = onnx.load(path, load_external_data=False)
    model.graph.initializer[0].external_data[0].value = location
    path.write_bytes(model.SerializeToString())


def test_the_output_may_not_replace_the_data(graft):
    source = write_model(graft.folder)
    before = contents(graft.folder)
    assert "overwrite" in graft("convert", source, "-o", "weights.bin", status=1).stderr
    assert contents(graft.folder) == before


@pytest.mark.parametrize("location", ["weights.bin", "below/weights.bin"])
def test_nor_the_data_of_another_model(graft, location):
    source, other = write_model(graft.folder / "a"), write_model(graft.folder / "b")
    data = other.parent / location
    if not data.exists():
        data.parent.mkdir()
        data.write_bytes(other.with_name("weights.bin").read_bytes())
        relocate(other, location)
    before = contents(graft.folder)
    message = graft("convert", source, "-o", data, status=1).stderr
    assert "overwrite a data file of the model" in message and other.name in message
    assert contents(graft.folder) == before

    other.unlink()
    graft("convert", source, "-o", data)
    assert onnx.load(data, load_external_data=False).graph.node


@pytest.mark.parametrize(
    "fault", ["missing", "short", "parent", "absolute", pytest.param("link", marks=pytest.mark.posix)]
)
def test_bad_data_is_named_and_nothing_is_written(graft, fault):
    source, target = write_model(graft.folder / "a"), graft.folder / "b" / "out.onnx"
    target.parent.mkdir()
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
        graft("partition", source, "-o", target, "--except", "Erf", status=1).stderr,
        graft("convert", source, "-o", target, status=1).stderr,
    ):
        assert all(part in message for part in ('tensor "', "weights.bin", cause)), message
    assert not contents(target.parent)
    graft("info", source)
    graft("check", source, status=1)
