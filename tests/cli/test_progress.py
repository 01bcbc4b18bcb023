"""A terminal shows how far a slow job has come. Each job here waits on a pipe until the test lets it go."""

import os
import pty
import re
import select
import subprocess

import pytest
from graphdefs import parse, zeros

pytestmark = pytest.mark.posix

MODEL = parse("x = Placeholder(); a = Neg(x)")
WIPE = b"\r\x1b[K"
LONG_ENOUGH_TO_SHOW = 1.5


@pytest.fixture
def on_terminal(graft):
    """Starts a job whose standard error is a terminal, and gives it with the screen."""
    screen, terminal = pty.openpty()
    jobs = []

    def start(*words):
        # Opening the terminal in a new session makes it the job's own.
        job = subprocess.Popen(
            [graft.binary, *words],
            cwd=graft.folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=terminal,
            start_new_session=True,
            preexec_fn=lambda: os.close(os.open(os.ttyname(terminal), os.O_RDWR)),
        )
        jobs.append(job)
        return job, screen

    yield start
    for job in jobs:
        job.kill()
        job.wait()
    os.close(screen)
    os.close(terminal)


def has_output(file, seconds: float) -> bool:
    return bool(select.select([file], [], [], seconds)[0])


def watch_for(pattern: bytes, screen: int) -> bytes:
    shown = b""
    while not re.search(pattern, shown):
        assert has_output(screen, 60) and len(shown) < 20_000, shown
        shown += os.read(screen, 1000)
    return shown


def test_the_clock_goes_on_and_the_line_is_wiped(on_terminal):
    job, screen = on_terminal("partition", "/dev/stdin", "-o", "out.pb")
    shown = watch_for(rb"graft: loading, ([2-9]|\d\d+) s", screen)
    job.communicate(MODEL)
    assert job.returncode == 0
    while has_output(screen, 0.2):
        shown += os.read(screen, 1000)
    assert shown.endswith(WIPE)
    assert b"\n" not in shown


def test_a_save_counts_megabytes(graft, on_terminal):
    os.mkfifo(graft.folder / "pipe")
    job, screen = on_terminal("convert", graft.write("in.pb", MODEL + zeros("w", 40_000_000)), "-o", "pipe")
    with (graft.folder / "pipe").open("rb") as pipe:
        pipe.read(20_000_000)
        watch_for(rb"graft: saving, \d+ s: (1[6-9]|20) MB written", screen)
        pipe.read()
    job.communicate()
    assert job.returncode == 0


def test_json_turns_it_off(on_terminal):
    job, screen = on_terminal("partition", "/dev/stdin", "--json")
    assert not has_output(screen, LONG_ENOUGH_TO_SHOW)
    job.communicate(MODEL)
    assert job.returncode == 0


def test_a_pipe_gets_none(graft):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    job = subprocess.Popen([graft.binary, "partition", "/dev/stdin"], **pipes)
    assert not has_output(job.stderr, LONG_ENOUGH_TO_SHOW)
    assert job.communicate(MODEL)[1] == b""
