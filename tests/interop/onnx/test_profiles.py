"""--times reads the profiles that ONNX Runtime writes."""

import json

import numpy as np
import onnx_text
import onnxruntime
import pytest

# The runtime drops the Constant before it numbers the nodes, and has no kernel for HardSwish.
MODEL = """g (float[256, 256] x) => (float[256, 256] y) <float[1] w = {2}> {
    k = Constant<value = float[1] {3}>()
    a = Mul(x, k)
    [product] b = MatMul(a, a)
    h = HardSwish(b)
    c = Erf(h)
    y = Mul(c, w)
}"""


def test_each_node_gets_its_own_time(graft):
    model = graft.write("in.onnx", onnx_text.parse(MODEL))
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.enable_profiling = True
    options.profile_file_prefix = str(graft.folder / "profile")
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    for _ in range(3):
        session.run(None, {"x": np.ones((256, 256), np.float32)})
    profile = graft.folder / session.end_profiling()
    events = [event for event in json.loads(profile.read_text()) if event["name"].endswith("_kernel_time")]
    for op in ("MatMul", "Erf"):
        result = json.loads(graft("partition", model, "--ops", op, "--times", profile, "--json").stdout)
        expected = min(event["dur"] for event in events if event["args"]["op_name"] == op)
        assert result["segments"][0]["cost"]["host_seconds"] == pytest.approx(expected / 1e6)
