"""Each op of the table of shape functions, against a run."""

import re
from pathlib import Path

import inferred
import pytest
import tensorflow as tf
from shape_cases import DECIDED, RANKED, CaseBuilder, cases

TABLE = Path(__file__).parents[3] / "src/formats/tensorflow/graphdef/shapes/table.c"
# test_shapes.py has those that run functions.
CALLS = {"PartitionedCall", "StatefulPartitionedCall", "TRTEngineOp"} | {
    f"{kind}{op}" for kind in ("", "Stateless") for op in ("If", "Case", "While")
}
# With open sizes, their rank depends on which of those are 1.
MAY_LOSE_RANK = {"Squeeze"}


@pytest.mark.parametrize("kind", ["constant", "static", "open"])
def test_every_op_agrees_with_a_run(graft, kind):
    builder = CaseBuilder(kind)
    with tf.Graph().as_default() as graph:
        decided, ranked = ([builder.build(*case) for case in cases(table)] for table in (DECIDED, RANKED))
    listed = re.findall(r'^    \{"(\w+)"', TABLE.read_text(), re.MULTILINE)
    assert listed == sorted(listed)
    assert set(listed) - CALLS - {op.type for op in graph.get_operations()} == set()

    with inferred.session(graph) as session:
        values = session.run({tensor.name: tensor for tensor in inferred.fetchable(graph)}, builder.feeds)
    said = inferred.tensors(graft, graph.as_graph_def())
    assert inferred.contradictions(said, values) == []
    first = {op: said[op.outputs[0].name] for op in decided + ranked}
    assert {op.type for op, entry in first.items() if entry["shape"] is None} <= MAY_LOSE_RANK
    assert kind == "open" or [op.name for op in decided if not inferred.is_static(first[op])] == []
    if kind == "constant":
        carried = {entry["op"] for entry in first.values() if "elements" in entry}
        assert carried >= {
            "FloorMod",
            "StridedSlice",
            "GatherV2",
            "Prod",
            "DynamicStitch",
            "SplitV",
            "Pad",
            "Select",
        }
