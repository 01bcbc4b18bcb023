"""Random jobs over a few folders. After each, every model there gives the results that it should."""

import json
import os
import random
from pathlib import Path

import numpy as np
import onnx
import oracle
import pytest
from chains import WIDTH, link_into_blobs, weight, write_chain
from folders import contents

STEPS = 25
FOLDERS = ["a", "b", "c", "cache/snapshot", "to_b"]
NAMES = ["model.onnx", "part.onnx", "stage_0.onnx", "near.onnx", "far.onnx"]


def lay_out(root: Path) -> dict[Path, int]:
    """Gives the seed of each model's weights, by its resolved path."""
    paths = [
        write_chain(root / "a/model.onnx", 0),
        write_chain(root / "b/model.onnx", 1),
        write_chain(root / "b/apart.onnx", 2, one_file=False),
        write_chain(root / "c/deep.onnx", 3, location="sub/weights"),
        write_chain(root / "cache/snapshot/model.onnx", 4),
    ]
    link_into_blobs(paths[-1], root / "cache/blobs")
    (root / "to_b").symlink_to("b")
    (root / "a/near.onnx").symlink_to("part.onnx")
    (root / "a/sub").symlink_to("../c/sub")
    (root / "c/far.onnx").symlink_to("../a/unused.onnx")
    (root / "c/part.onnx.data").symlink_to("../a/model.onnx.data")
    os.link(root / "b/model.onnx.data", root / "c/model.onnx.data")
    return {path.resolve(): seed for seed, path in enumerate(paths)}


def check_chain(path: Path, seed: int) -> None:
    session = oracle.session(path)
    (first,), (last,) = session.get_inputs(), session.get_outputs()
    expected = fed = np.linspace(-1, 1, WIDTH, dtype=np.float32)[None]
    for step in range(int(first.name[1:]), int(last.name[1:])):
        expected = np.tanh(expected) if step % 2 else expected @ weight(seed, step)
    np.testing.assert_allclose(
        session.run(None, {first.name: fed})[0], expected, atol=1e-4, err_msg=str(path)
    )


def models_in(root: Path) -> list[Path]:
    return [path for folder in FOLDERS for path in sorted((root / folder).glob("*.onnx")) if path.exists()]


def stages_in(folder: Path) -> set[Path]:
    plan = folder / "plan.json"
    stages = json.loads(plan.read_text())["stages"] if plan.exists() else []
    return {folder.resolve() / stage["file"] for stage in stages}


def draw_job(rng: random.Random, source: Path) -> list[str]:
    command = rng.choice(["partition", "extract", "extract", "split", "convert"])
    if command == "extract":
        graph = oracle.as_model(source).graph
        tensors = [graph.input[0].name, *(node.output[0] for node in graph.node)]
        first, last = sorted(rng.sample(tensors, 2))
        return [command, "--inputs", first, "--outputs", last]
    return [command] if command == "convert" else [command, "--ops", rng.choice(["MatMul", "MatMul,Tanh"])]


@pytest.mark.parametrize("seed", range(8))
def test_no_job_harms_another_model(graft, seed):
    rng, root = random.Random(seed), graft.folder
    seeds, done = lay_out(root), 0
    for _ in range(STEPS):
        source, folder = rng.choice(models_in(root)), root / rng.choice(FOLDERS)
        words, weights = draw_job(rng, source), seeds[source.resolve()]
        target = folder if words[0] == "split" else folder / rng.choice(NAMES)
        before, old_stages = contents(root), stages_in(folder) if target == folder else set()
        # Only a model without external data may go through such a link, and only to make a new file.
        if target != folder and target.resolve().parent != folder.resolve():
            tensors = oracle.as_model(source).graph.initializer
            if not target.exists() and not any(tensor.external_data for tensor in tensors):
                continue
            assert "link" in graft("convert", source, "-o", target, status=1).stderr
            assert contents(root) == before
            continue
        source_file = source.resolve()
        graft(*words, source, "-o", target)
        done += 1
        outputs = stages_in(folder) if target == folder else {target.resolve()}
        seeds = {path: each for path, each in seeds.items() if path.exists() or path not in old_stages}
        seeds |= dict.fromkeys(outputs, weights)
        assert all(path.exists() for path in [source_file, *seeds])
        assert not any(root.rglob(".graft-*"))
        for path in outputs:
            onnx.checker.check_model(path)
        for path in models_in(root):
            if path.relative_to(root).parts[0] != "to_b":
                check_chain(path, seeds[path.resolve()])
    assert done > STEPS // 2
