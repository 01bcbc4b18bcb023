from pathlib import Path

import pytest
from chains import write_chain
from onnx_text import save


@pytest.fixture
def source(graft) -> Path:
    return write_chain(graft.folder / "a/model.onnx", seed=0)


@pytest.fixture
def out(graft) -> Path:
    (graft.folder / "out").mkdir()
    return graft.folder / "out"


@pytest.fixture
def split_by_erf(graft):
    return save(graft, "a = Neg(x) b = Abs(a) u = Erf(b) c = Add(u, a) y = Sin(c)")
