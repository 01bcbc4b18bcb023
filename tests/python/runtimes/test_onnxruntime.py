"""The main job from a ModelProto, judged by ONNX Runtime."""

import os
from pathlib import Path

import graft
import needs
import numpy as np
import onnx
import onnxruntime


def run(model, feeds):
    session = onnxruntime.InferenceSession(model)
    results = session.run(None, {each.name: feeds[each.name] for each in session.get_inputs()})
    return {each.name: result for each, result in zip(session.get_outputs(), results, strict=True)}


def test_bert_keeps_its_results():
    path = Path(os.environ.get("GRAFT_CORPUS", ""), "exports/bert_ts.onnx")
    if not path.exists():
        needs.missing("GRAFT_CORPUS has no exports/bert_ts.onnx")
    feeds = {"input_ids": np.arange(128)[None], "attention_mask": np.ones((1, 128), "int64")}
    expected = run(path, feeds)
    model = graft.load(onnx.load(path))
    model.simplify(dims={"batch": 1, "sequence": 128}, backend="qnn")
    assert len(model.plan(backend="qnn").segments) == 1
    whole = run(model.to_proto().SerializeToString(), feeds)
    stages = model.split("stages", backend="qnn", supports=lambda node: node.op != "Softmax").stages
    assert len(stages) == 25
    for stage in stages:
        feeds |= run(stage.path, feeds)
    for name, value in expected.items():
        np.testing.assert_allclose(whole[name], value, atol=1e-4)
        np.testing.assert_allclose(feeds[name], value, atol=1e-4)
