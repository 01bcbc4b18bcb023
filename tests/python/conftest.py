import shutil
from pathlib import Path

import graft as module
import pytest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The working directory, which holds export.onnx and frozen.pb."""
    monkeypatch.chdir(tmp_path)
    module.load(EXAMPLES / "tiny_export.onnx.pbtxt").save("export.onnx")
    shutil.copy(EXAMPLES / "tiny_model.pb", "frozen.pb")
    return tmp_path


@pytest.fixture
def cli(graft):
    """The command. Here `graft` is the module's name."""
    return graft


@pytest.fixture
def model():
    return module.load("export.onnx")


@pytest.fixture
def frozen():
    return module.load("frozen.pb")
