"""A save that fails or is stopped leaves the old file whole."""

import os
import resource
import signal
import subprocess
import time

import onnx
import pytest
from chains import write_chain
from graphdefs import parse, zeros

pytestmark = pytest.mark.posix

OLD = b"precious"


def model(weight_bytes: int = 0) -> bytes:
    return parse("x = Placeholder(); a = Neg(x); b = Erf(a)") + zeros("weights", weight_bytes)


def start(graft, source, target, **options) -> subprocess.Popen:
    command = [graft.binary, "partition", source, "-o", target, "--except", "Erf"]
    options.setdefault("stderr", subprocess.PIPE)
    return subprocess.Popen(command, cwd=graft.folder, stdout=subprocess.DEVNULL, **options)


@pytest.mark.parametrize("target", ["out.pb", "in.pb"])
@pytest.mark.parametrize("room", [0, 1000, 300_000])
def test_a_write_that_fails_harms_nothing(graft, target, room):
    files = {"in.pb": model(1_000_000), "out.pb": OLD}
    for name, data in files.items():
        graft.write(name, data)
    job = start(
        graft, "in.pb", target, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    )
    assert f"{target}: cannot write" in job.communicate()[1].decode()
    assert job.returncode == 1
    assert {path.name: path.read_bytes() for path in graft.folder.iterdir()} == files


def test_a_full_disk_is_reported(graft):
    done = graft("convert", graft.write("in.pb", model()), "-o", "/dev/full", status=1)
    assert "No space left" in done.stderr


def freeze_while_saving(graft) -> subprocess.Popen:
    """Text is slow enough to write that the job can be caught with its new file half done."""
    graft.write("in.pb", model(30_000_000))
    for _ in range(20):
        graft.write("out.pbtxt", OLD)
        job = start(graft, "in.pb", "out.pbtxt")
        while job.poll() is None and not any(graft.folder.glob(".graft-*")):
            pass
        job.send_signal(signal.SIGSTOP)
        time.sleep(0.05)
        if any(path.stat().st_size < 100_000_000 for path in graft.folder.glob(".graft-*")):
            return job
        job.send_signal(signal.SIGCONT)
        job.communicate()
    pytest.fail("the save was never caught in progress")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_in_mid_save_leaves_the_old_file(graft, number):
    # An ignored signal would be inherited.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    job = freeze_while_saving(graft)
    signal.signal(signal.SIGINT, previous)
    job.send_signal(number)
    job.send_signal(signal.SIGCONT)
    message = job.communicate()[1]
    assert job.returncode == -number
    assert (graft.folder / "out.pbtxt").read_bytes() == OLD
    if number != signal.SIGKILL:
        assert message == b"graft: interrupted\n"
        assert sorted(path.name for path in graft.folder.iterdir()) == ["in.pb", "out.pbtxt"]


@pytest.mark.parametrize("words", [["pipe", "--ops", "Neg"], ["in.pb", "--backend", "pipe"]])
def test_one_signal_stops_a_job_that_waits_for_input(graft, words):
    graft.write("in.pb", model())
    os.mkfifo(graft.folder / "pipe")
    job = subprocess.Popen([graft.binary, "partition", *words], cwd=graft.folder, stderr=subprocess.PIPE)
    with (graft.folder / "pipe").open("wb"):  # It opens once the job has.
        job.terminate()
        assert job.communicate(timeout=60)[1] == b"graft: interrupted\n"
    assert job.returncode == -signal.SIGTERM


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
