"""What users stored with a release still opens whole. stored/VERSION has files that release read or wrote."""

import json
import shutil
from pathlib import Path

import pytest

STORED = Path(__file__).parent / "stored"
BACKENDS = {"pb": "gpu.backend.json", "onnx": "npu.backend.json"}
TAPS = {
    "pb": ["graft_segment_0/tap_0"],
    "onnx": ["graft_segment_0/tap_0", "graft_segment_1/tap_0", "graft_segment_1/tap_1"],
}
both_formats = pytest.mark.parametrize("suffix", BACKENDS)


@pytest.fixture(autouse=True, params=sorted(path.name for path in STORED.iterdir()))
def release(request, graft):
    shutil.copytree(STORED / request.param, graft.folder, dirs_exist_ok=True)


@both_formats
def test_markers_keep_a_partitioned_model_as_it_is(graft, suffix):
    graft("check", f"partitioned.{suffix}")
    graft("partition", f"partitioned.{suffix}", "-o", f"again.{suffix}", "--backend", BACKENDS[suffix])
    graft("diff", f"partitioned.{suffix}", f"again.{suffix}")


@both_formats
def test_inlining_gives_back_the_original(graft, suffix):
    graft("run", f"partitioned.{suffix}", "-o", f"back.{suffix}", "--passes", "inline")
    graft("diff", f"original.{suffix}", f"back.{suffix}")


@both_formats
def test_a_tapped_model_and_its_ranges_finish(graft, suffix):
    ranges = {tap: {"min": -1.5, "max": 2.5} for tap in TAPS[suffix]}
    graft.write("ranges.json", json.dumps({"version": 1, **ranges}).encode())
    graft(
        "run",
        f"tapped.{suffix}",
        "-o",
        f"done.{suffix}",
        "--passes",
        "finish-calibration(ranges=ranges.json)",
    )
    nodes = graft("info", f"done.{suffix}", "--nodes").stdout
    assert "/tap_" not in nodes
    assert nodes.count("-1.5") == nodes.count("2.5") == len(ranges)


@both_formats
def test_a_plan_keeps_its_keys_and_its_stages_are_replaced(graft, suffix):
    folder = graft.folder / f"stages_{suffix}"
    old = json.loads((folder / "plan.json").read_text())
    graft("split", f"original.{suffix}", "-o", folder.name, "--backend", BACKENDS[suffix])
    new = json.loads((folder / "plan.json").read_text())
    assert (new["version"], new["kept_on_host"]) == (old["version"], old["kept_on_host"])
    for was, now in zip(old["stages"], new["stages"], strict=True):
        assert was.items() <= now.items()


def test_stages_that_an_old_plan_lists_go(graft):
    graft("split", "original.onnx", "-o", "stages_onnx")
    assert {path.name for path in (graft.folder / "stages_onnx").iterdir()} == {"plan.json", "stage_0.onnx"}


def test_rules_fire(graft):
    done = graft("run", "original.pb", "-o", "out.pb", "--passes", "rewrite(rules=fast_relu.rules)")
    assert "bias-activation: 2" in done.stdout
