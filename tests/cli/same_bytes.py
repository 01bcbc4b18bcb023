#!/usr/bin/env python3
"""Runs every command over the corpus with two builds, and compares all that they write and print.

Each build is a command line, such as "build/graft" or "wine build/windows/graft.exe". The models are those
that the MANIFEST.tsv in GRAFT_CORPUS lists. It exits with 1 if anything differs.
"""

import argparse
import difflib
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "support"))

from folders import contents
from manifest import Entry, entries

EXAMPLES = Path(__file__).parents[2] / "examples"
QUICK_NODES = 200  # A quick run takes the largest model of each folder that has no more.


@dataclass(frozen=True)
class Result:
    status: int
    stdout: str
    stderr: str
    files: dict[str, bytes]


def jobs(model: str, suffix: str, info: dict) -> list[list[str]]:
    """Each job's output is in `out`. Later jobs read the first one's from `cut`."""
    ops = sorted(info.get("ops", {}))
    plan = ["--except", ",".join(ops[1::4])]
    output = ["-o", f"out/m{suffix}"]
    cut = f"cut/m{suffix}"
    fetch = next((each["name"] for each in info.get("outputs", ())), "none")
    pipelines = [
        "sort,repeat(remove-identity,cse,dedupe-control,prune)",
        "inline(all),drop-gradients,fuse",
        "fuse(device=cpu)",
        f"calibrate(except=[{plan[1]}])",
    ]
    if suffix != ".onnx":
        pipelines += ["layout(preset=mkl),check-metadata", "layout(preset=mkl-native)"]
    return [
        ["partition", model, *output, *plan, "--json"],
        ["partition", model, *output, *plan, "--strategy", "connected", "--min-size", "2", "--max-size", "9"],
        ["partition", model, *output, *plan, "--engine", "--max-segments", "3"],
        ["partition", model, *output, "--backend", "npu.backend.json", "gpu.backend.json"],
        ["run", cut, *output, "--passes", "dedupe-ports,inline"],
        *(["run", model, *output, "--passes", pipeline] for pipeline in pipelines),
        ["simplify", model, *output, "--json"],
        ["split", model, "-o", "out/stages", *plan, "--json"],
        ["extract", model, "-o", "out/part.pbtxt", "--outputs", fetch],
        ["convert", model, *output],
        ["convert", model, "-o", "out/m.pbtxt"],
        ["draw", model, "-o", "out/m.dot", *plan],
        ["diff", model, cut],
        ["check", model],
        ["info", model],
        ["info", model, "--shapes"],
    ]


def run(build: list[str], words: list[str], folder: Path) -> Result:
    shutil.rmtree(folder / "out", ignore_errors=True)
    (folder / "out").mkdir()
    done = subprocess.run(
        [*build, *words],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="latin-1",  # Any bytes, and either line ending.
        timeout=600,
        check=False,
    )
    stderr = done.stderr.replace(" Z:/", " /")  # Wine's drive, in an absolute path.
    return Result(done.returncode, done.stdout, stderr, contents(folder / "out"))


def differences(first: Result, second: Result, files_only: bool) -> list[str]:
    # Two crashes are no agreement.
    found = (
        [] if first.status == second.status in (0, 1, 2) else [f"exit status {first.status}, {second.status}"]
    )
    names = sorted(first.files.keys() | second.files.keys())
    found += [f"the file {name}" for name in names if first.files.get(name) != second.files.get(name)]
    if not files_only:
        texts = ((each.stdout + each.stderr).splitlines() for each in (first, second))
        found += list(difflib.unified_diff(*texts, n=0, lineterm=""))[2:8]
    return found


def compare(entry: Entry, builds: list[list[str]], files_only: bool) -> tuple[Counter, Counter]:
    """Prints the differences. Gives totals, and how often each command worked."""
    totals, worked = Counter(), Counter()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # Relative paths mean the same on every platform.
        model = os.path.relpath(entry.path, folder.resolve())
        for backend in EXAMPLES.glob("*.backend.json"):
            shutil.copy(backend, folder)
        info = json.loads(run(builds[0], ["info", model, "--json"], folder).stdout or "{}")
        suffix = {"onnx": ".onnx", "metagraph": ".meta", "savedmodel": ""}.get(info.get("format"), ".pb")
        for words in jobs(model, suffix, info):
            first, second = (run(build, words, folder) for build in builds)
            if not (folder / "cut").exists():
                (folder / "out").rename(folder / "cut")
            found = differences(first, second, files_only)
            if found:
                print("\n  ".join([f"graft {shlex.join(words)}", *found]), flush=True)
            totals.update(jobs=1, files=len(first.files), different=bool(found))
            worked[words[0]] += first.status == 0 or (words[0] == "diff" and bool(first.stdout))
    return totals, worked


def quick_subset(models: list[Entry]) -> list[Entry]:
    small = sorted(
        (each for each in models if each.runs and each.nodes <= QUICK_NODES), key=lambda e: e.nodes
    )
    return list({each.folder: each for each in small}.values())


def command_line(text: str) -> list[str]:
    """Jobs run in other folders, so the program's path is made absolute."""
    *launcher, program = shlex.split(text)
    if not Path(program).is_file():
        raise argparse.ArgumentTypeError(f"there is no file {program}")
    return [*launcher, str(Path(program).resolve())]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("builds", nargs=2, type=command_line, metavar="BUILD")
    parser.add_argument("--quick", action="store_true", help="one small model from each folder")
    parser.add_argument("--files-only", action="store_true", help="let reports and messages differ")
    options = parser.parse_args()
    models = quick_subset(entries()) if options.quick else entries()
    if not models:
        print("Nothing was compared: GRAFT_CORPUS does not name a corpus", file=sys.stderr)
        return int(os.environ.get("CI") == "true")
    totals, worked = Counter(), Counter()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for counts, commands in pool.map(lambda e: compare(e, options.builds, options.files_only), models):
            totals.update(counts)
            worked.update(commands)
    print(
        f"{totals['different']} of {totals['jobs']} jobs differ, on {len(models)} models. "
        f"{worked.total()} jobs worked, and wrote {totals['files']} files."
    )
    idle = [command for command, count in worked.items() if not count]
    if idle:
        print(f"These never worked, so they were not compared: {', '.join(idle)}", file=sys.stderr)
    return int(bool(totals["different"] or idle))


if __name__ == "__main__":
    sys.exit(main())
