"""What a save does to the files around it."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import onnx
import onnx_text
import pytest
from chains import WEIGHT_SIZE, check_weights, link_into_blobs, write_chain
from folders import contents


def data_size(folder: Path) -> int:
    return sum(len(data) for name, data in contents(folder).items() if not name.endswith((".onnx", ".json")))


def test_a_data_file_that_a_second_model_shares_is_not_replaced(graft, source, out):
    graft("extract", source, "-o", "out/part.onnx", "--outputs", "t1")
    graft("partition", "out/part.onnx", "-o", "out/npu.onnx", "--ops", "MatMul")
    for _ in range(2):
        graft("extract", source, "-o", "out/part.onnx", "--inputs", "t4", "--outputs", "t5")
    assert contents(out).keys() == {"part.onnx", "npu.onnx", "part.onnx.data", "part.onnx.1.data"}
    check_weights(out / "npu.onnx", seed=0)
    check_weights(out / "part.onnx", seed=0)


def test_saving_again_leaves_one_data_file_and_never_reuses_a_name(graft, source, out):
    for step, name in [(0, "data"), (2, "1.data"), (2, "1.data"), (4, "2.data"), (0, "3.data")]:
        graft("extract", source, "-o", "out/part.onnx", "--inputs", f"t{step}", "--outputs", f"t{step + 1}")
        assert contents(out).keys() == {"part.onnx", f"part.onnx.{name}"}
        check_weights(out / "part.onnx", seed=0)


@pytest.mark.parametrize("location", ["weights.bin", "part.onnx.old.data", "sub/part.onnx.data"])
def test_a_replaced_models_data_stays_unless_it_is_named_after_it(graft, source, out, location):
    write_chain(out / "part.onnx", seed=1, location=location)
    (out / "part.onnx.data").write_text("no model's")
    before = contents(out)
    del before["part.onnx"]
    graft("extract", source, "-o", "out/part.onnx", "--outputs", "t1")
    assert contents(out).items() >= before.items()
    check_weights(out / "part.onnx", seed=0)


@pytest.mark.parametrize("backup", ["out/part.onnx.bak", "out/damaged.onnx", "outer.onnx"])
def test_a_replaced_models_data_stays_if_another_may_use_it(graft, source, out, backup):
    model = onnx.load(write_chain(out / "part.onnx", seed=1, steps=1), load_external_data=False)
    if "/" not in backup:
        model.graph.initializer[0].external_data[0].value = "out/part.onnx.data"
    (graft.folder / backup).write_bytes(model.SerializeToString()[: -1 if "damaged" in backup else None])
    before = (out / "part.onnx.data").read_bytes()
    graft("extract", source, "-o", "out/part.onnx", "--outputs", "t1")
    assert (out / "part.onnx.data").read_bytes() == before


@pytest.mark.parametrize("cut", [["t0", "t1"], ["t2", "t3"], ["t4", "t5"]])
def test_only_the_weights_in_use_travel_from_a_shared_file(graft, source, out, cut):
    graft("extract", source, "-o", "a/part.onnx", "--inputs", cut[0], "--outputs", cut[1])
    assert data_size(source.parent) == 3 * WEIGHT_SIZE
    graft("convert", "a/part.onnx", "-o", "out/part.onnx")
    assert data_size(out) == WEIGHT_SIZE
    check_weights(out / "part.onnx", seed=0)


@pytest.mark.parametrize(("filler", "name"), [(b"\0", "model.onnx.data"), (b"?", "new.onnx.data")])
def test_padding_travels_only_if_it_is_blank(graft, source, out, filler, name):
    model, data = onnx.load(source, load_external_data=False), source.with_name("model.onnx.data")
    weights = data.read_bytes()
    for tensor in model.graph.initializer:
        (offset,) = (entry for entry in tensor.external_data if entry.key == "offset")
        offset.value = str(4 * int(offset.value))
    source.write_bytes(model.SerializeToString())
    parts = [weights[at : at + WEIGHT_SIZE] for at in range(0, len(weights), WEIGHT_SIZE)]
    data.write_bytes((filler * 3 * WEIGHT_SIZE).join(parts))
    graft("convert", source, "-o", "out/new.onnx")
    assert contents(out).keys() == {"new.onnx", name}
    check_weights(out / "new.onnx", seed=0)


def split(graft, source: Path, *options: str) -> list[str]:
    plan = json.loads(graft("split", source, "-o", "out", *options, "--json").stdout)
    return [stage["file"] for stage in plan["stages"]]


@pytest.mark.parametrize("one_file", [True, False])
def test_a_split_removes_the_stages_and_weights_of_the_one_before(graft, source, out, one_file):
    old = write_chain(graft.folder / "b/model.onnx", seed=1, one_file=one_file)
    (out / "notes.txt").write_text("mine")
    assert len(split(graft, old, "--ops", "MatMul")) == 5
    assert split(graft, source, "--except", "Erf") == ["stage_0.onnx"]
    assert contents(out).keys() == {"notes.txt", "plan.json", "stage_0.onnx", "model.onnx.data"}
    check_weights(out / "stage_0.onnx", seed=0)


@pytest.mark.parametrize(
    "user",
    [
        "out/mine.onnx",
        "out/mine.bin",
        pytest.param("out/link.onnx", marks=pytest.mark.posix),
        "outer.onnx",
        "OUTER.ONNX",
        "outer.pb",
        "outer.pbtxt",
    ],
)
def test_a_split_keeps_what_another_model_uses(graft, source, out, user):
    split(graft, source, "--ops", "MatMul")
    model = onnx.load(out / "stage_4.onnx", load_external_data=False)
    if "/" not in user:
        model.graph.initializer[0].external_data[0].value = "out/stage_4.onnx.data"
    if user == "out/link.onnx":
        (graft.folder / user).symlink_to("stage_4.onnx")
    else:
        onnx.save(model, graft.folder / user)
    split(graft, source, "--except", "Erf")
    assert not (out / "stage_2.onnx.data").exists()
    check_weights(graft.folder / user, seed=0)


def test_a_split_keeps_the_stage_that_it_splits(graft, source, out):
    split(graft, source, "--except", "Erf")
    assert split(graft, out / "stage_0.onnx", "--ops", "MatMul")[:2] == ["stage_0_part.onnx", "stage_1.onnx"]
    for path in out.glob("*.onnx"):
        check_weights(path, seed=0)


def test_a_plan_has_no_say_over_other_files(graft, source, out):
    (out / "notes.txt").write_text("mine")
    (out / "plan.json").write_text(
        json.dumps({"stages": [{"file": "notes.txt"}, {"file": "../a/model.onnx"}, 1]})
    )
    split(graft, source, "--except", "Erf")
    assert (out / "notes.txt").exists() and source.exists()


@pytest.mark.parametrize("target", ["out/new.onnx", "a/new.onnx"])
@pytest.mark.posix
def test_a_model_in_a_hugging_face_cache_is_read(graft, source, out, target):
    link_into_blobs(source, graft.folder / "blobs")
    before = contents(graft.folder / "blobs")
    graft("check", source)
    graft("partition", source, "-o", target, "--ops", "MatMul")
    check_weights(graft.folder / target, seed=0)
    assert "link" in graft("partition", source, "-o", source, "--ops", "MatMul", status=1).stderr
    assert contents(graft.folder / "blobs") == before


@pytest.mark.posix
def test_a_link_is_an_output_only_if_the_model_loads_by_both_paths(graft, source, out):
    (graft.folder / "far.onnx").symlink_to("out/model.onnx")
    before = contents(graft.folder)
    assert "link into another folder" in graft("convert", source, "-o", "far.onnx", status=1).stderr
    assert contents(graft.folder) == before
    (out / "near.onnx").symlink_to("model.onnx")
    graft("convert", source, "-o", "out/near.onnx")
    check_weights(out / "near.onnx", seed=0)
    check_weights(out / "model.onnx", seed=0)


@pytest.mark.parametrize("link", [os.link, os.symlink])
@pytest.mark.parametrize("name", ["model.onnx.data", "new.onnx.data"])
@pytest.mark.posix
def test_a_linked_data_file_is_not_reused(graft, source, out, link, name):
    shutil.copy(source.with_name("model.onnx.data"), out / "equal")
    link(out / "equal", out / name)
    if name == "new.onnx.data":
        (out / "model.onnx.data").write_text("taken")
    graft("convert", source, "-o", "out/new.onnx")
    onnx.checker.check_model(out / "new.onnx")
    check_weights(out / "new.onnx", seed=0)


@pytest.mark.parametrize("target", ["-", "/dev/stdout"])
@pytest.mark.parametrize(
    "words", [["partition", "--ops", "MatMul"], ["extract", "--outputs", "t3"], ["run", "--passes", "sort"]]
)
@pytest.mark.posix
def test_standard_output_gets_the_model_alone(graft, source, target, words):
    graft.write("whole.onnx", onnx.load(source))
    report = graft(*words, "whole.onnx", "-o", "expected.onnx").stdout
    command = [graft.binary, *words, "whole.onnx", "-o", target]
    done = subprocess.run(command, cwd=graft.folder, capture_output=True, check=True)
    assert done.stdout == (graft.folder / "expected.onnx").read_bytes()
    assert report.replace("expected.onnx", target) in done.stderr.decode()
    refused = graft(*words, source, "-o", target, status=1)
    assert "no folder" in refused.stderr and not refused.stdout
    assert not (graft.folder / "-").exists()


@pytest.mark.posix
def test_a_compiled_partitions_file_may_be_a_link(graft, out):
    text = """g (float[2] x) => (float[2] r) {
        r = com.microsoft.EPContext <embed_mode = 0, ep_cache_context = "current.bin"> (x) }"""
    graft.write("first.bin", b"compiled")
    (graft.folder / "current.bin").symlink_to("first.bin")
    source = graft.write("in.onnx", onnx_text.parse(text, com_microsoft=1))
    graft("convert", source, "-o", "beside.onnx")
    graft("convert", source, "-o", "out/new.onnx")
    assert contents(out)["current.bin"] == b"compiled" and not (out / "current.bin").is_symlink()


@pytest.mark.parametrize("named", ["model.onnx", "gone.onnx", "/elsewhere/model.onnx", "compiled.onnx"])
def test_the_model_that_a_context_was_compiled_from_travels_if_it_is_there(graft, source, out, named):
    text = f"""g (float[2] x) => (float[2] r) {{
        r = com.microsoft.EPContext <ep_cache_context = "blob", onnx_model_filename = "{named}"> (x) }}"""
    graft(
        "convert",
        graft.write("a/compiled.onnx", onnx_text.parse(text, com_microsoft=1)),
        "-o",
        "out/new.onnx",
    )
    assert contents(out).keys() - {"new.onnx"} == (
        {named, f"{named}.data"} if named == source.name else set()
    )
    graft("diff", "a/compiled.onnx", "out/new.onnx")
    if named == source.name:
        check_weights(out / named, seed=0)


def test_a_compiled_partitions_file_travels_with_the_model(graft, out):
    model = onnx_text.parse(
        """g (float[2] x) => (float[2] r) {
        a = com.microsoft.EPContext <embed_mode = 0, ep_cache_context = "blob.bin"> (x) r = Relu(a) }""",
        com_microsoft=1,
    )
    graft.write("blob.bin", b"compiled")
    graft("partition", graft.write("in.onnx", model), "-o", "out/new.onnx", "--except", "Erf")
    assert contents(out)["blob.bin"] == b"compiled"
