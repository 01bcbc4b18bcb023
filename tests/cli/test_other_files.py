"""A file that is no model is named as what it is."""

import gzip

import pytest

TEXT = 'node { name: "x" op: "NoOp" }\n'


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"\x1c\0\0\0TFL3\x14\0\x20\0", "TFLite"),
        (b"\x18\0\0\0TFL3\0\0\x0e\0", "TFLite"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n", "Git LFS"),
        (TEXT.encode("utf-16"), "UTF-16"),
        (TEXT.encode("utf-16-le"), "UTF-16"),
        (TEXT.encode("utf-16-be"), "UTF-16"),
        (gzip.compress(TEXT.encode(), mtime=0), "gzip"),
        (b"\n<!DOCTYPE html>\n<html>", "web page"),
        (b"", "empty"),
        (b"\n# nothing yet\n", "comments"),
        (b'\nnodes { name: "x" }', 'file:2:1: found "nodes"'),
        (b"meta_graphs {\n  graph_def { node { name: 3 } } }", "file:2:28: "),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_named(graft, data, message):
    assert message in graft("info", graft.write("file", data).name, status=1).stderr
