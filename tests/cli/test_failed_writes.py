"""Whatever stops a command that writes, what was there before stays whole. The weights are external."""

import ctypes
import json
import os
import re
import resource
import shutil
import subprocess
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
from chains import write_chain
from folders import contents
from needs import missing, need_program
from nested_weights import write_model

pytestmark = pytest.mark.posix

PLAN = ["--except", "Erf"]
# The models have an unused weight, so that most of these pack the others into a file of their own.
COMMANDS = {
    "convert": ["convert", "-o", "out/model.onnx"],
    "run": ["run", "-o", "out/model.onnx", "--passes", "prune"],
    "simplify": ["simplify", "-o", "out/model.onnx"],
    "partition": ["partition", "-o", "out/model.onnx", *PLAN],
    "extract": ["extract", "-o", "out/model.onnx", "--outputs", "u"],
    "split": ["split", "-o", "out", *PLAN],
    "draw": ["draw", "-o", "out/model.dot", *PLAN],
}
NOBODY = 65534


def start(graft, name: str, source: str, before=None) -> subprocess.CompletedProcess:
    command = [graft.binary, COMMANDS[name][0], f"{source}/model.onnx", *COMMANDS[name][1:]]
    return subprocess.run(
        command, cwd=graft.folder, capture_output=True, text=True, preexec_fn=before, timeout=60, check=False
    )


def prepare(graft, name: str) -> Path:
    """Two models with different weights, and the output for the old one. The new file outgrows its data."""
    write_model(graft.folder / "old", seed=1, unused=True)
    path = write_model(graft.folder / "new", seed=2, unused=True)
    model = onnx.load(path, load_external_data=False)
    model.graph.node[0].name = "renamed"
    model.doc_string = "x" * 100_000
    path.write_bytes(model.SerializeToString())
    (graft.folder / "out").mkdir()
    assert start(graft, name, "old").returncode == 0
    return graft.folder / "out"


def meaning(folder: Path) -> object:
    """What a reader finds, whatever the files are named."""
    if (folder / "model.dot").exists():
        return (folder / "model.dot").read_text()
    if (folder / "model.pb").exists():
        return (folder / "model.pb").read_bytes()
    files = ["model.onnx"]
    if (folder / "plan.json").exists():
        files = [stage["file"] for stage in json.loads((folder / "plan.json").read_text())["stages"]]
    return [onnx.load(folder / file) for file in files]


def limit_files_to(size: int):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


# The sizes stop the first write, the weights, and the model after its weights.
@pytest.mark.parametrize(
    ("name", "room"),
    [(name, room) for name in COMMANDS for room in (0, 100, 90_000) if name != "draw" or room <= 100],
)
def test_a_full_disk_changes_nothing(graft, name, room):
    out = prepare(graft, name)
    before = contents(out)
    done = start(graft, name, "new", limit_files_to(room))
    assert done.returncode == 1 and "File too large" in done.stderr
    assert contents(out) == before


def test_a_split_that_fails_leaves_no_folder(graft):
    shutil.rmtree(prepare(graft, "split"))
    assert start(graft, "split", "new", limit_files_to(90_000)).returncode == 1
    assert not (graft.folder / "out").exists()


@pytest.fixture
def public_graft(graft):
    """One that any user can reach and run."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield replace(graft, binary=shutil.copy(graft.binary, folder), folder=Path(folder))


@pytest.mark.parametrize("name", COMMANDS)
def test_a_read_only_folder_changes_nothing(public_graft, name):
    graft = public_graft
    out = prepare(graft, name)
    before = contents(out)
    for path in graft.folder.glob("new/*"):
        path.chmod(0o644)
    out.chmod(0o555)
    # Root may write anywhere.
    done = start(graft, name, "new", lambda: os.getuid() or os.setuid(NOBODY))
    out.chmod(0o755)
    assert done.returncode == 1 and "out/" in done.stderr and "Permission denied" in done.stderr
    assert contents(out) == before


@pytest.mark.parametrize("name", COMMANDS)
def test_a_kill_at_any_moment_leaves_the_old_output_or_the_new(graft, name):
    out = prepare(graft, name)
    old, seen = meaning(out), []
    command = [graft.binary, COMMANDS[name][0], "new/model.onnx", *COMMANDS[name][1:]]
    for _ in each_system_call(command, graft.folder):
        if (now := meaning(out)) != (seen[-1] if seen else old):
            seen.append(now)
    assert len(seen) == 1
    replaced = contents(out)
    assert not any(".graft-" in file for file in replaced)
    if name == "split":
        shutil.rmtree(out)
        assert start(graft, name, "new").returncode == 0
        assert meaning(out) == seen[0] and len(contents(out)) == len(replaced)


def test_a_split_clears_up_after_a_killed_one(graft):
    out = prepare(graft, "split")
    before = contents(out)
    for name in (".graft-1-0-stage_0.onnx", ".graft-1-0-stage_0.onnx.data"):
        (out / name).write_bytes(b"left over")
    assert start(graft, "split", "old").returncode == 0
    assert contents(out) == before


def traced_environment() -> dict[str, str]:
    """LeakSanitizer traces the process itself, which it cannot do while another does."""
    return os.environ | {"LSAN_OPTIONS": "detect_leaks=0"}


def system_calls(graft, *words: object) -> list[str]:
    """The syncs, renames and writes of a job, and its looks at files."""
    need_program("strace")
    command = ["strace", "-y", "-o", "trace", "-e", "trace=%file,fsync,syncfs,write", graft.binary, *words]
    subprocess.run(command, cwd=graft.folder, env=traced_environment(), stdout=subprocess.DEVNULL, check=True)
    return (graft.folder / "trace").read_text().splitlines()


@pytest.mark.parametrize("name", COMMANDS)
def test_each_byte_is_written_once_and_synced_only_if_it_replaces(graft, name):
    out = prepare(graft, name)
    before = contents(out)
    words = [COMMANDS[name][0], "new/model.onnx", *COMMANDS[name][1:]]
    calls = system_calls(graft, *words)
    written, synced, same_as = Counter(), set(), {}
    for call in calls:
        if found := re.match(r"(write|fsync)\(\d+<.*/(\.graft-[^>]*)>.* = (\d+)$", call):
            written[found[2]] += int(found[3])
            synced |= {same_as.get(found[2], found[2])} if found[1] == "fsync" else set()
        if call.startswith("link"):
            first, second = re.findall(r'(\.graft-[^"]*)"', call)
            same_as[second] = first
        assert not call.startswith("rename") or synced >= (+written).keys()
    new_size = sum(
        len(data)
        for file, data in contents(out).items()
        if before.get(file) != data or file.endswith((".onnx", ".json"))
    )
    extra = sum(written.values()) - new_size
    if name == "split":  # It writes its plan twice, first with the stages' passing names.
        assert 0 < extra < (out / "plan.json").stat().st_size + 200
    else:
        assert extra == 0
    shutil.rmtree(out)
    out.mkdir()
    assert not any(call.startswith("fsync") for call in system_calls(graft, *words))


def write_scaled_product(folder: Path, seed: int) -> Path:
    """Simplifying merges the scale into the external weight, whose new value the save works out."""
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 21]>
        g (float[2, 64] x) => (float[2, 64] y) <float k = {0.5}> {
            t = Transpose(w) m = MatMul(x, t) s = Mul(m, k) y = Erf(s) }""")
    weight = np.random.default_rng(seed).random((64, 64), np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weight, "w"))
    folder.mkdir()
    onnx.save(model, folder / "model.onnx", save_as_external_data=True, location="weights.bin")
    return folder / "model.onnx"


@pytest.mark.parametrize(
    "words",
    [
        ["simplify", "-o", "out/model.onnx"],
        ["split", "-o", "out", "--simplify", "--stages", "2"],
        ["freeze", "-o", "out/model.pb"],
    ],
    ids=lambda words: words[0],
)
def test_each_call_on_the_output_fails_in_turn(graft, words):
    need_program("strace")
    out, kept = graft.folder / "out", graft.folder / "kept"
    out.mkdir()
    if words[0] == "freeze":
        (out / "model.pb").write_bytes(b"old")
        source = Path(__file__).parents[2] / "examples/tiny_saved_model"
    else:
        graft(*words, write_scaled_product(graft.folder / "old", seed=1))
        source = write_scaled_product(graft.folder / "new", seed=2)
    shutil.copytree(out, kept)
    before, old = contents(out), meaning(out)

    def run(*options: str) -> subprocess.CompletedProcess:
        shutil.rmtree(out)
        shutil.copytree(kept, out)
        command = ["strace", "-y", "-o", "trace", *options, graft.binary, *words, source]
        return subprocess.run(
            command, cwd=graft.folder, env=traced_environment(), capture_output=True, text=True, check=False
        )

    assert run().returncode == 0
    new, counts, refused = meaning(out), Counter(), set()
    assert new != old
    for call in (graft.folder / "trace").read_text().splitlines()[1:]:
        name = call.partition("(")[0]
        counts[name] += 1
        if not re.search(r'["/]out[/">]', call) or call.startswith("write(1<"):
            continue
        done = run("-e", f"inject={name}:error=EIO:when={counts[name]}")
        if done.returncode == 0:
            assert meaning(out) == new, call
        else:
            assert done.returncode == 1 and done.stderr.startswith("graft: "), call
            # Once the model or a split's first plan is in place, it counts, whatever is left to tidy up.
            is_tidying = name.startswith(("rename", "unlink") if words[0] == "split" else "unlink")
            assert contents(out) == before or (is_tidying and meaning(out) == new), call
            refused.add(name)
    assert {"write", "openat"} < refused


def test_a_split_looks_at_each_data_file_a_fixed_number_of_times(graft):
    counts = []
    for steps in (40, 160):
        source = write_chain(graft.folder / f"in{steps}/model.onnx", 0, one_file=False, steps=steps)
        words = ["split", source, "-o", f"out{steps}", "--ops", "MatMul"]
        counts.append(len(system_calls(graft, *words)) + len(system_calls(graft, *words)))
    assert counts[1] < 4.5 * counts[0]
    calls = [call.partition("(")[0] for call in system_calls(graft, *words)]
    renames = [at for at, call in enumerate(calls) if call.startswith("rename")]
    assert calls.index("syncfs") < renames[0] and calls.count("fsync") < 10


def each_system_call(command: list, folder: Path):
    """Runs a program, and yields while it is stopped at each system call, as a kill there would leave it."""
    trace_me, to_next_call = 0, 24
    ptrace = ctypes.CDLL(None).ptrace
    job = subprocess.Popen(
        command,
        cwd=folder,
        env=traced_environment(),
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: ptrace(trace_me, 0, None, None),
    )
    status = os.waitpid(job.pid, 0)[1]
    if not os.WIFSTOPPED(status):
        missing("processes cannot be traced here")
    while os.WIFSTOPPED(status):
        yield
        ptrace(to_next_call, job.pid, None, None)
        status = os.waitpid(job.pid, 0)[1]
    job.wait()
    assert status == 0


@pytest.mark.parametrize("name", ["convert", "run", "partition", "extract"])
def test_saving_over_the_input_fails_whole_or_works(graft, name):
    out = graft.folder / "out"
    write_model(out, unused=True)
    before = contents(out)
    assert start(graft, name, "out", limit_files_to(100)).returncode == 1
    assert contents(out) == before
    assert start(graft, name, "out").returncode == 0
    assert contents(out)["weights.bin"] == before["weights.bin"]
    assert meaning(out)[0].graph.initializer[-1].raw_data in before["weights.bin"]
