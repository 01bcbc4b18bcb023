"""Paths and streams that systems treat differently. Under Wine, these check the Windows build."""

import json
import subprocess

import pytest
from needs import need_program

NAME = "modèle 模型 🌱"
COMPILER = "x86_64-w64-mingw32-gcc-posix"
COPYING_DOT = b"""#include <stdio.h>
#include <fcntl.h>
int main(int argc, char **argv) {
    _setmode(1, _O_BINARY);
    fputs(argv[argc - 1], stdout);
    for (int c; (c = getchar()) != EOF;)
        putchar(c);
}
"""


@pytest.fixture
def on_windows(graft):
    if graft.binary.suffix != ".exe":
        pytest.skip("the command is not built for Windows")


def contents(folder) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_paths_may_be_long_and_in_any_script(graft, source, out):
    deep = "/".join([NAME * 4] * 8)
    (graft.folder / deep).mkdir(parents=True)
    graft("convert", "a/model.onnx", "-o", f"{deep}/{NAME}.onnx")
    assert graft("info", f"{deep}/{NAME}.onnx").stdout.startswith(f"{deep}/{NAME}.onnx: onnx")
    graft("convert", f"{deep}/{NAME}.onnx", "-o", "out/model.onnx")
    assert len(contents(out)) > 1 and contents(out) == contents(source.parent)


def test_standard_output_is_binary(graft, split_by_erf):
    graft("convert", split_by_erf.name, "-o", "out.onnx")
    command = [*graft.launcher, graft.binary, "convert", split_by_erf.name, "-o", "-"]
    written = subprocess.run(command, cwd=graft.folder, capture_output=True, check=True).stdout
    assert b"\n" in written and written == (graft.folder / "out.onnx").read_bytes()


def test_the_input_can_be_saved_over(graft, split_by_erf):
    graft("partition", "in.onnx", "-o", "out.onnx", "--except", "Erf")
    graft("partition", "in.onnx", "-o", "in.onnx", "--except", "Erf")
    files = contents(graft.folder)
    assert sorted(files) == ["in.onnx", "out.onnx"] and files["in.onnx"] == files["out.onnx"]


def test_an_operand_may_follow_two_dashes(graft, split_by_erf):
    split_by_erf.rename(graft.folder / "-m.onnx")
    assert graft("info", "--", "-m.onnx").stdout.startswith("-m.onnx: onnx")


def test_drives_and_backslashes(on_windows, graft, source, out):
    drive = "Z:" + str(graft.folder).replace("/", "\\")  # Wine's name for the machine's root.
    graft("convert", f"{drive}\\a\\model.onnx", "-o", "Z:out\\model.onnx")
    assert contents(out) == contents(source.parent)
    graft.write("a/npu.json", b'{"version": 1, "ops": ["MatMul", "Add", "Relu"]}')
    graft("split", "a\\model.onnx", "-o", f"{drive}\\stages\\", "--backend", "a\\npu.json")
    stages = json.loads((graft.folder / "stages/plan.json").read_text())["stages"]
    assert {stage["backend"] for stage in stages} - {"host"} == {"npu"}


def test_dot_is_found_on_the_path_alone(on_windows, graft, split_by_erf, monkeypatch):
    """Graphviz for Windows is not at hand, so a program that copies its input stands in for it."""
    need_program(COMPILER)
    graft.write("dot.c", COPYING_DOT)
    subprocess.run([COMPILER, "dot.c", "-o", "dot.exe"], cwd=graft.folder, check=True)
    assert "install it" in graft("draw", "in.onnx", "-o", "out.svg", status=1).stderr
    monkeypatch.setenv("WINEPATH", str(graft.folder))
    graft("draw", "in.onnx", "-o", "out.svg")
    graft("draw", "in.onnx", "-o", "out.dot")
    files = contents(graft.folder)
    assert files["out.svg"] == b"-Tsvg" + files["out.dot"]
