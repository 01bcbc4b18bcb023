"""Nobody gains access to a model through a save."""

import os
import struct
import subprocess
from pathlib import Path

import pytest
from graphdefs import parse

pytestmark = pytest.mark.posix


ACL = "system.posix_acl_access"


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


@pytest.mark.parametrize(
    ("command", "output", "file", "start"),
    [("draw", "out.dot", "out.dot", "digraph"), ("split", ".", "plan.json", "{")],
)
def test_a_file_that_is_replaced_keeps_its_permissions(graft, command, output, file, start):
    old = graft.write(file, b"old")
    old.chmod(0o640)
    graft(command, graft.write("in.pb", parse("x = Placeholder(); y = Neg(x)")), "-o", output, "--ops", "Neg")
    assert old.read_text().startswith(start)
    assert old.stat().st_mode & 0o777 == 0o640
