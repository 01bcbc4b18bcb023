import os
import shlex
from pathlib import Path

import pytest

pytest.register_assert_rewrite("command", "chains")
LAUNCHER = tuple(shlex.split(os.environ.get("GRAFT_LAUNCHER", "")))


def pytest_runtest_setup(item):
    if LAUNCHER and item.get_closest_marker("posix"):
        pytest.skip("needs a native command")


@pytest.fixture
def graft(tmp_path):
    from command import Graft

    if "GRAFT" not in os.environ:
        pytest.fail("GRAFT must name the binary under test; tests/cli/run and tests/interop/run set it")
    return Graft(Path(os.environ["GRAFT"]).resolve(), tmp_path, LAUNCHER)
