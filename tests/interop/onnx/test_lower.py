"""Lowering whole models: the exports with the shipped back ends, and random models with random ones."""

import json
import os
import random
import sys
from collections import Counter
from pathlib import Path

import models
import numpy as np
import onnx
import oracle
import pytest
import random_models
import stages
from identities import CASES
from needs import missing
from varied_models import VariedGenerator

MOST_SEGMENTS = {"qnn": 40, "coreml": 80, "nnapi": 180}


def exports() -> list[Path]:
    paths = sorted(Path(os.environ.get("GRAFT_CORPUS", ""), "exports").glob("*.onnx"))
    if not paths:
        missing("GRAFT_CORPUS does not name a corpus with models in exports/")
    return paths


def split(graft, path: Path, backend: str) -> tuple[Path, dict]:
    """The folder of stages for fixed inputs, and feeds of those sizes."""
    rng, feeds, options = np.random.default_rng(0), {}, []
    for each in json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))["inputs"]:
        shape, low, high = each["shape"], each.get("low", -1), each.get("high", 1)
        if each["name"] == "attention_mask":
            low = 0
        draw = rng.integers(low, high + 1, shape) if "int" in each["dtype"] else rng.uniform(low, high, shape)
        feeds[each["name"]] = draw.astype(each["dtype"])
        options += ["--shape", f"{each['name']}={'x'.join(map(str, shape))}"]
    description = json.loads(graft("backends", backend).stdout) | {"static_shapes": True}
    graft.write("device.json", json.dumps(description).encode())
    graft("split", path, "-o", path.stem, "--backend", "device.json", "--simplify", *options)
    return graft.folder / path.stem, feeds


def in_onnxruntime(path: Path, fetches: list[str], feeds: dict) -> list:
    return oracle.session(path).run(fetches, feeds)


def check_device_stage(graft, path: Path) -> None:
    onnx.checker.check_model(path, full_check=True)
    graph = oracle.as_model(path).graph
    for value in (*graph.input, *graph.output):
        assert value.type.tensor_type.HasField("shape"), (path, value.name)
        assert all(dim.HasField("dim_value") for dim in value.type.tensor_type.shape.dim), (path, value.name)
    report = json.loads(graft("partition", path, "--backend", "device.json", "--json").stdout)
    assert {each["op"] for each in report["left_out"]} <= {"Identity", "Constant"}, path


@pytest.mark.parametrize("backend", MOST_SEGMENTS)
def test_exports_become_few_static_stages(graft, backend):
    counts = []
    for path in exports():
        folder, feeds = split(graft, path, backend)
        on_device = [stage for stage in stages.read_plan(folder)["stages"] if stage["backend"] != "host"]
        counts.append(len(on_device) + len(stages.read_plan(folder)["kept_on_host"]))
        for stage in on_device:
            check_device_stage(graft, folder / stage["file"])
        values = stages.run(folder, feeds, in_onnxruntime)
        for name, expected in oracle.run(path, feeds):
            oracle.assert_same_value(values[name], expected, f"{path.stem}: {name}", 1e-4)
    assert sum(counts) <= MOST_SEGMENTS[backend]
    assert backend != "qnn" or counts.count(1) >= 18


@pytest.mark.parametrize("backend", MOST_SEGMENTS)
def test_device_stages_run_in_openvino(graft, backend, monkeypatch):
    """Each stage gets ONNX Runtime's inputs. One model of each kind keeps this quick."""
    if "onnx-newest" not in Path(onnx.__file__).parts:
        pytest.skip("OpenVINO is in the onnx-newest environment")
    monkeypatch.setitem(sys.modules, "openvino_telemetry", None)  # Or importing it would report home.
    import openvino

    core, compared = openvino.Core(), 0
    kinds = ("bert_dyn", "detector_ts", "llama_kv_ts", "mobilenetv3_ts", "swin_ts", "whisper_encoder_ts")
    for path in (path for path in exports() if path.stem in kinds):
        folder, feeds = split(graft, path, backend)
        values = stages.run(folder, feeds, in_onnxruntime)
        for stage in (each for each in stages.read_plan(folder)["stages"] if each["backend"] != "host"):
            compiled = core.compile_model(folder / stage["file"], "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
            results = compiled({name: values[name].view(values[name].dtype.name) for name in stage["inputs"]})
            for name in stage["outputs"]:
                np.testing.assert_allclose(
                    results[name], values[name], 1e-3, 1e-3, err_msg=f"{path.stem}: {name}"
                )
            compared += 1
    assert compared >= len(kinds)


def draw_backends(graft, rng: random.Random, ops: list[str]) -> list[str]:
    """A node goes to the first back end that takes it, so a second gets work only beside a small first."""
    files = []
    for name, most in rng.choice([{"npu": 0.9}, {"npu": 0.3, "dsp": 0.9}]).items():
        share = rng.uniform(most / 2, most)
        graft.write(f"{name}.json", json.dumps({"ops": [op for op in ops if rng.random() < share]}).encode())
        files.append(f"{name}.json")
    return files


def test_random_back_ends(graft):
    """Lowering keeps the results, and adds no segment."""
    targets = {op for each in CASES for op in each.ops if isinstance(op, str) and "." not in op}
    found = Counter()
    for seed in range(int(os.environ.get("GRAFT_LOWER_SEEDS", "150"))):
        print(f"seed {seed}")
        made = random_models.generate(seed, VariedGenerator)
        ops = sorted(targets | set(map(models.op_name, oracle.nodes(made.model))))
        backends = ["--backend", *draw_backends(graft, random.Random(seed), ops)]
        graft.write("in.onnx", made.model)
        options = ["in.onnx", *backends, "--simplify", "--json"]
        before = json.loads(graft("partition", *options, "--skip", "lower").stdout)
        after = json.loads(graft("partition", *options, "-o", "out.onnx").stdout)
        assert len(after["segments"]) <= max(len(before["segments"]), 1)
        oracle.Baseline(made.model, *made.feeds).check(graft.folder / "out.onnx", 1e-4)
        found["lowered"] += bool(after["lowered"])
        found["saved segments"] += len(after["segments"]) < len(before["segments"])
        found["with two back ends"] += "dsp.json" in backends and bool(after["lowered"])
        found["for the second"] += any(each["backend"] == "dsp" for each in after["lowered"])
    assert min(found.values()) >= 3, found
