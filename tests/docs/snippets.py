"""Checks the fenced blocks and relative links of the manual. Usage: snippets.py PREFIX [PAGE...]

A page's blocks run in order, in a scratch folder that holds a copy of examples/.
    c, cpp                a whole program that compiles without warnings and exits with 0
    cmake                 a whole project that builds `app` from main.c, which is examples/partition.c
    console               `$ ` commands. One must succeed, or print exactly the lines under it.
    graft, rules, layout  text that graft parses
    json                  valid JSON
    python                a script that succeeds. A page's scripts share no variables.
                          One that imports tensorflow or keras is run by $GRAFT_TF_PYTHON.
    text                  not checked
A block with a name after its language, as in ```json npu.json, is also saved under that name.
"""

import difflib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MAIN_EXAMPLE = ROOT / "examples" / "partition.c"
MAIN_ARGUMENTS = "examples/tiny_model.pb out.pb"
BLOCK = re.compile(
    r"^( *)```(?P<language>\S*)(?: (?P<file>\S+))?\n(?P<code>.*?)^\1```$", re.MULTILINE | re.DOTALL
)
COMPILERS = {"c": "cc -std=c11", "cpp": "c++ -std=c++17"}


class Fault(Exception):
    pass


def shell(command: str, folder: Path, *arguments: str, must_pass: bool = True) -> str:
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command, "bash", *arguments],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=300,
        check=False,
    )
    if must_pass and done.returncode:
        raise Fault(f"`{command}` ended with status {done.returncode}\n{done.stdout}")
    return done.stdout


def require_same(expected: str, got: str, what: str) -> None:
    if expected.rstrip("\n") != got.rstrip("\n"):
        lines = difflib.unified_diff(expected.splitlines(), got.splitlines(), "the page", what, lineterm="")
        raise Fault("\n".join(lines))


def check_program(page: Path, language: str, code: str, folder: Path) -> None:
    is_main_example = page.name == "README.md" and language == "c"
    if is_main_example:
        require_same(code, MAIN_EXAMPLE.read_text(), "examples/partition.c")
    (folder / f"snippet.{language}").write_text(code)
    flags = "-Wall -Wextra -Wno-missing-field-initializers -Werror $(pkg-config --cflags --libs graft)"
    shell(f"{COMPILERS[language]} snippet.{language} -o snippet {flags}", folder)
    shell(f"./snippet {MAIN_ARGUMENTS if is_main_example else ''}", folder)


def check_project(code: str, folder: Path) -> None:
    project = Path(tempfile.mkdtemp(dir=folder))
    (project / "CMakeLists.txt").write_text(code)
    shutil.copy(MAIN_EXAMPLE, project / "main.c")
    shell(
        f'cmake -S "$1" -B "$1/build" && cmake --build "$1/build" && "$1/build/app" {MAIN_ARGUMENTS}',
        folder,
        str(project),
    )


def check_session(code: str, folder: Path) -> None:
    before, *entries = re.split(r"^\$ ", code, flags=re.MULTILINE)
    if before or not entries:
        raise Fault("a console block starts with `$ `")
    for entry in entries:
        command, shown = re.split(r"(?<!\\)\n", entry, maxsplit=1)
        output = shell(command, folder, must_pass=not shown.strip())
        if shown.strip():
            require_same(shown, output, command)


def check_block(page: Path, language: str, code: str, folder: Path) -> None:
    if language in COMPILERS:
        check_program(page, language, code, folder)
    elif language == "cmake":
        check_project(code, folder)
    elif language == "console":
        check_session(code, folder)
    elif language in ("graft", "rules", "layout"):
        shell('docs_parse "$1" "$2"', folder, language, code)
    elif language == "json":
        json.loads(code)
    elif language == "python":
        needs_tensorflow = re.search(r"^import (tensorflow|keras)\b", code, re.MULTILINE)
        shell('"$1" -c "$2"', folder, os.environ["GRAFT_TF_PYTHON"] if needs_tensorflow else "python", code)
    elif language != "text":
        raise Fault(f"nothing checks a block marked '{language}'; tests/docs/snippets.py lists the kinds")


def prose(page: Path) -> str:
    """The page with its blocks blanked, on the same lines."""
    return BLOCK.sub(lambda block: "\n" * block[0].count("\n"), page.read_text())


def anchors(page: Path) -> set[str]:
    titles = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def line_of(match: re.Match) -> int:
    return match.string.count("\n", 0, match.start()) + 1


def faults_of(page: Path) -> Iterator[tuple[int, object]]:
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(ROOT / "examples", Path(scratch, "examples"))
        for block in BLOCK.finditer(page.read_text()):
            code = textwrap.dedent(block["code"])
            if block["file"]:
                Path(scratch, block["file"]).write_text(code)
            try:
                check_block(page, block["language"], code, Path(scratch))
            except (Fault, json.JSONDecodeError, subprocess.TimeoutExpired) as fault:
                yield line_of(block), fault
    for fence in re.finditer(r"^ *```", prose(page), re.MULTILINE):
        yield line_of(fence), "this fence does not open or close a block"
    for indented in re.finditer(r"(?<=\n\n)(    |\t)\s*\S", prose(page)):
        yield line_of(indented), "nothing checks an indented block; put it between fences"
    for link in re.finditer(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        target = page.parent / link[1] if link[1] else page
        if not target.exists() or (link[2] and target.suffix == ".md" and link[2] not in anchors(target)):
            yield line_of(link), f"the link {link[0][1:]} leads nowhere"


def main() -> None:
    prefix = Path(sys.argv[1])
    os.environ["PATH"] = f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}"
    os.environ["PKG_CONFIG_PATH"] = str(next(prefix.rglob("graft.pc")).parent)
    os.environ["CMAKE_PREFIX_PATH"] = str(prefix)
    pages = [Path(name) for name in sys.argv[2:]] or [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    faults = 0
    for page in pages:
        for line, fault in faults_of(page):
            print(f"{os.path.relpath(page)}:{line}: {fault}", flush=True)
            faults += 1
    blocks = sum(block["language"] != "text" for page in pages for block in BLOCK.finditer(page.read_text()))
    print(f"{blocks} snippets on {len(pages)} pages, {faults} faults")
    sys.exit(faults != 0)


if __name__ == "__main__":
    main()
