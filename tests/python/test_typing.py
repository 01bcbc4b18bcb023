"""A user's mypy must accept right calls and refuse wrong ones."""

import re
import subprocess
import sys
from pathlib import Path

SCRIPT = """import graft
model = graft.load("m.onnx")
model.simplify(dims={"batch": 1, "sequence": (1, 128)}, backend="qnn")
plan: graft.Plan = model.plan(supports=lambda node: node.op != "Erf", max_weights="64M")
names: list[str] = [stage.path.name for stage in model.split("stages", backend=["a.json", "qnn"]).stages]
model.node("h").inputs = ["x", None, model.add_constant("k", model.tensor("w").numpy().T)]
model.plan(min_sise=2)  # wrong
model.plan(min_size="2")  # wrong
model.plan(strategy="least")  # wrong
model.simplify(stages=2)  # wrong
model.plan(supports=lambda node: node.opp)  # wrong
size: str = model.tensor("w").numpy().size  # wrong
graft.load(3)  # wrong
"""


def test_mypy_checks_keywords():
    Path("script.py").write_text(SCRIPT)
    done = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "script.py"], capture_output=True, text=True, check=False
    )
    faults = set(re.findall(r"^(.*:\d+): error", done.stdout, re.MULTILINE))
    lines = enumerate(SCRIPT.splitlines(), 1)
    assert faults == {f"script.py:{number}" for number, line in lines if line.endswith("# wrong")}, (
        done.stdout
    )
