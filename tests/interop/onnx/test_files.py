"""What a save does to the files around it, and to who may read them."""

import json
import os
import shutil
import struct
import subprocess
from pathlib import Path

import models
import onnx
import pytest
from chains import WEIGHT_SIZE, check_chain, link_into_blobs, write_chain
from folders import contents

ACL = "system.posix_acl_access"


@pytest.fixture
def source(graft) -> Path:
    return write_chain(graft.folder / "a/model.onnx", seed=0)


@pytest.fixture
def out(graft) -> Path:
    (graft.folder / "out").mkdir()
    return graft.folder / "out"


def data_size(folder: Path) -> int:
    return sum(len(data) for name, data in contents(folder).items() if not name.endswith((".onnx", ".json")))


def test_a_data_file_that_a_second_model_shares_is_not_replaced(graft, source, out):
    graft("extract", source, "-o", "out/part.onnx", "--outputs", "t1")
    graft("partition", "out/part.onnx", "-o", "out/npu.onnx", "--ops", "MatMul")
    for _ in range(2):
        graft("extract", source, "-o", "out/part.onnx", "--inputs", "t4", "--outputs", "t5")
    assert contents(out).keys() == {"part.onnx", "npu.onnx", "part.onnx.data", "part.onnx.1.data"}
    check_chain(out / "npu.onnx", seed=0)
    check_chain(out / "part.onnx", seed=0)


@pytest.mark.parametrize("cut", [["t0", "t1"], ["t2", "t3"], ["t4", "t5"]])
def test_only_the_weights_in_use_travel_from_a_shared_file(graft, source, out, cut):
    graft("extract", source, "-o", "a/part.onnx", "--inputs", cut[0], "--outputs", cut[1])
    assert data_size(source.parent) == 3 * WEIGHT_SIZE
    graft("convert", "a/part.onnx", "-o", "out/part.onnx")
    assert data_size(out) == WEIGHT_SIZE
    check_chain(out / "part.onnx", seed=0)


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
    check_chain(out / "new.onnx", seed=0)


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
    check_chain(out / "stage_0.onnx", seed=0)


@pytest.mark.parametrize("user", ["out/mine.onnx", "out/mine.bin", "out/link.onnx", "outer.onnx"])
def test_a_split_keeps_what_another_model_uses(graft, source, out, user):
    split(graft, source, "--ops", "MatMul")
    model = onnx.load(out / "stage_4.onnx", load_external_data=False)
    if user == "outer.onnx":
        model.graph.initializer[0].external_data[0].value = "out/stage_4.onnx.data"
    if user == "out/link.onnx":
        (graft.folder / user).symlink_to("stage_4.onnx")
    else:
        graft.write(user, model)
    split(graft, source, "--except", "Erf")
    assert not (out / "stage_2.onnx.data").exists()
    check_chain(graft.folder / user, seed=0)


def test_a_split_keeps_the_stage_that_it_splits(graft, source, out):
    split(graft, source, "--except", "Erf")
    assert split(graft, out / "stage_0.onnx", "--ops", "MatMul")[:2] == ["stage_0_part.onnx", "stage_1.onnx"]
    for path in out.glob("*.onnx"):
        check_chain(path, seed=0)


def test_a_plan_has_no_say_over_other_files(graft, source, out):
    (out / "notes.txt").write_text("mine")
    (out / "plan.json").write_text(
        json.dumps({"stages": [{"file": "notes.txt"}, {"file": "../a/model.onnx"}, 1]})
    )
    split(graft, source, "--except", "Erf")
    assert (out / "notes.txt").exists() and source.exists()


@pytest.mark.parametrize("target", ["out/new.onnx", "a/new.onnx"])
def test_a_model_in_a_hugging_face_cache_is_read(graft, source, out, target):
    link_into_blobs(source, graft.folder / "blobs")
    before = contents(graft.folder / "blobs")
    graft("check", source)
    graft("partition", source, "-o", target, "--ops", "MatMul")
    check_chain(graft.folder / target, seed=0)
    assert "link" in graft("partition", source, "-o", source, "--ops", "MatMul", status=1).stderr
    assert contents(graft.folder / "blobs") == before


def test_a_link_is_an_output_only_if_the_model_loads_by_both_paths(graft, source, out):
    (graft.folder / "far.onnx").symlink_to("out/model.onnx")
    before = contents(graft.folder)
    assert "link into another folder" in graft("convert", source, "-o", "far.onnx", status=1).stderr
    assert contents(graft.folder) == before
    (out / "near.onnx").symlink_to("model.onnx")
    graft("convert", source, "-o", "out/near.onnx")
    check_chain(out / "near.onnx", seed=0)
    check_chain(out / "model.onnx", seed=0)


@pytest.mark.parametrize("link", [os.link, os.symlink])
@pytest.mark.parametrize("name", ["model.onnx.data", "new.onnx.data"])
def test_a_linked_data_file_is_not_reused(graft, source, out, link, name):
    shutil.copy(source.with_name("model.onnx.data"), out / "equal")
    link(out / "equal", out / name)
    if name == "new.onnx.data":
        (out / "model.onnx.data").write_text("taken")
    graft("convert", source, "-o", "out/new.onnx")
    onnx.checker.check_model(out / "new.onnx")
    check_chain(out / "new.onnx", seed=0)


@pytest.mark.parametrize("target", ["-", "/dev/stdout"])
@pytest.mark.parametrize(
    "words", [["partition", "--ops", "MatMul"], ["extract", "--outputs", "t3"], ["run", "--passes", "sort"]]
)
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


def test_a_name_does_not_convert_a_model(graft, source):
    graft.write("graph.pbtxt", b"node { name: 'a' op: 'NoOp' }")
    for model, target in (
        ("graph.pbtxt", "x.onnx"),
        ("graph.pbtxt", "x.ONNX"),
        (source, "x.pb"),
        (source, "x.tflite"),
    ):
        assert "does not convert" in graft("convert", model, "-o", target, status=1).stderr
        assert not (graft.folder / target).exists()
    graft("convert", graft.write("habit.pb", onnx.load(source)), "-o", "x.pb")


@pytest.mark.parametrize("words", [["convert"], ["extract", "--outputs", "t1"], ["split", "--ops", "MatMul"]])
def test_what_is_made_from_private_files_is_private(graft, source, out, words):
    for path in source.parent.iterdir():
        path.chmod(0o600)
    graft(*words, source, "-o", "out" if words[0] == "split" else "out/new.onnx")
    assert {path.stat().st_mode & 0o777 for path in out.glob("*.onnx*")} == {0o600}


@pytest.mark.parametrize(
    ("mode", "umask", "expected"), [(0o664, 0o002, 0o664), (0o666, 0o027, 0o640), (0o444, 0, 0o644)]
)
def test_a_copy_obeys_the_umask_and_is_its_owners_to_replace(graft, source, out, mode, umask, expected):
    for path in source.parent.iterdir():
        path.chmod(mode)
    subprocess.run([graft.binary, "convert", source, "-o", out / "new.onnx"], umask=umask, check=True)
    assert [path.stat().st_mode & 0o777 for path in out.iterdir()] == [expected] * 2


def grant(path: Path, name: str = ACL) -> bytes:
    """Lets the owner and one more user in, but not the group, though the mode then shows rw for it."""
    entries = [(0x01, 6, -1), (0x02, 6, 12345), (0x04, 0, -1), (0x10, 6, -1), (0x20, 0, -1)]
    try:
        os.setxattr(
            path, name, struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *each) for each in entries)
        )
    except OSError:
        pytest.skip("this file system has no ACLs")
    return os.getxattr(path, name)


def test_an_acl_is_kept_and_copied(graft, source, out):
    acl = grant(graft.write("out/new.onnx", b"old"))
    grant(source.with_name("model.onnx.data"))
    graft("convert", source, "-o", "out/new.onnx")
    assert [os.getxattr(path, ACL) for path in out.iterdir()] == [acl, acl]


def test_a_replaced_file_gains_no_acl_from_its_folder(graft, source, out):
    target = graft.write("out/new.onnx", b"old")
    target.chmod(0o640)
    grant(out, "system.posix_acl_default")
    graft("convert", source, "-o", target)
    assert ACL not in os.listxattr(target) and target.stat().st_mode & 0o777 == 0o640


def test_a_copy_stays_with_its_group(graft, source, out):
    data = source.with_name("model.onnx.data")
    try:
        os.chown(data, -1, max({*os.getgroups()} - {os.getegid()}, default=12345))
    except PermissionError:
        pytest.skip("this user has one group")
    data.chmod(0o640)
    graft("convert", source, "-o", "out/new.onnx")
    copy = (out / data.name).stat()
    assert (copy.st_gid, copy.st_mode & 0o777) == (data.stat().st_gid, 0o640)


def test_an_input_that_is_cut_short_gives_a_message(graft, source):
    """The rules are read after the model is mapped, so the job waits there."""
    whole = graft.write("whole.onnx", onnx.load(source))
    os.mkfifo(graft.folder / "rules")
    for size in (0, 100, whole.stat().st_size - 1):
        graft.write("whole.onnx", onnx.load(source))
        command = [graft.binary, "run", whole, "-o", "new.onnx", "--passes", "rewrite(rules=rules)"]
        job = subprocess.Popen(command, cwd=graft.folder, stderr=subprocess.PIPE, text=True)
        with (graft.folder / "rules").open("w") as rules:
            os.truncate(whole, size)
            rules.write("rule same { out = Identity(x) => out = x }")
        assert "while it was in use" in job.communicate(timeout=60)[1]
        assert job.returncode == 1
        assert {path.name for path in graft.folder.iterdir()} == {"a", "rules", "whole.onnx"}


def test_an_input_that_is_cut_short_while_saving_gives_a_message(graft):
    """The text is more than a pipe holds, so the job waits in the middle of it."""
    source = write_chain(graft.folder / "model.onnx", seed=0, steps=400)
    os.mkfifo(graft.folder / "pipe.pbtxt")
    model = onnx.load(source)
    for target in ("pipe.pbtxt", "-"):
        whole = graft.write("whole.onnx", model)
        command = [graft.binary, "convert", whole, "-o", target]
        job = subprocess.Popen(command, cwd=graft.folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        with job.stdout if target == "-" else (graft.folder / target).open("rb") as stream:
            stream.read(1)
            os.truncate(whole, 0)
            stream.read()
        with job.stderr:
            assert b"while it was in use" in job.stderr.read()
        assert job.wait() == 1


def test_a_compiled_partitions_file_may_be_a_link(graft, out):
    text = """g (float[2] x) => (float[2] r) {
        r = com.microsoft.EPContext <embed_mode = 0, ep_cache_context = "current.bin"> (x) }"""
    graft.write("first.bin", b"compiled")
    (graft.folder / "current.bin").symlink_to("first.bin")
    source = graft.write("in.onnx", models.parse(text, com_microsoft=1))
    graft("convert", source, "-o", "beside.onnx")
    graft("convert", source, "-o", "out/new.onnx")
    assert contents(out)["current.bin"] == b"compiled" and not (out / "current.bin").is_symlink()


@pytest.mark.parametrize("named", ["model.onnx", "gone.onnx", "/elsewhere/model.onnx", "compiled.onnx"])
def test_the_model_that_a_context_was_compiled_from_travels_if_it_is_there(graft, source, out, named):
    text = f"""g (float[2] x) => (float[2] r) {{
        r = com.microsoft.EPContext <ep_cache_context = "blob", onnx_model_filename = "{named}"> (x) }}"""
    graft(
        "convert", graft.write("a/compiled.onnx", models.parse(text, com_microsoft=1)), "-o", "out/new.onnx"
    )
    assert contents(out).keys() - {"new.onnx"} == (
        {named, f"{named}.data"} if named == source.name else set()
    )
    graft("diff", "a/compiled.onnx", "out/new.onnx")
    if named == source.name:
        check_chain(out / named, seed=0)
