"""A save that fails or is stopped leaves the old file whole, and a terminal shows progress."""

import os
import pty
import resource
import signal
import subprocess
import time

import pytest
from notation import parse

OLD = b"precious"


def model(weight_bytes: int = 0) -> bytes:
    graph = parse("x = Placeholder(); a = Neg(x); b = Erf(a)")
    weights = graph.node.add(name="weights", op="Const")
    weights.attr["dtype"].type = weights.attr["value"].tensor.dtype = 4
    weights.attr["value"].tensor.tensor_shape.dim.add(size=weight_bytes)
    weights.attr["value"].tensor.tensor_content = bytes(weight_bytes)
    return graph.SerializeToString()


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


def test_a_terminal_shows_what_a_slow_job_is_doing(graft):
    screen, terminal = pty.openpty()
    # Opening the terminal in a new session makes it the job's own.
    job = start(
        graft,
        "/dev/stdin",
        "out.pb",
        stdin=subprocess.PIPE,
        stderr=terminal,
        start_new_session=True,
        preexec_fn=lambda: os.close(os.open(os.ttyname(terminal), os.O_RDWR)),
    )
    shown = b""
    while b"loading" not in shown:
        shown += os.read(screen, 100)
    job.communicate(model())
    assert job.returncode == 0
    assert (shown + os.read(screen, 10_000)).endswith(b"\r\x1b[K")
    os.close(screen)
    os.close(terminal)
