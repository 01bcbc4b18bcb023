"""Pipeline stages of exported models."""

import json
import os
from itertools import pairwise
from pathlib import Path

import pytest
from needs import missing


@pytest.mark.parametrize("exporter", ["ts", "dyn"])
@pytest.mark.parametrize("options", [[], ["--simplify"]])
@pytest.mark.parametrize(("sequence", "past"), [(128, 512), (1, 512), (128, 0), (1, 1), (2048, 0)])
def test_a_llama_is_cut_between_layers(graft, exporter, options, sequence, past):
    sizes = f"batch=1,sequence={sequence},past={past},total={sequence + past}"
    model = Path(os.environ.get("GRAFT_CORPUS", ""), "exports", f"llama_kv_{exporter}.onnx")
    if not model.exists():
        missing("GRAFT_CORPUS does not name a corpus with models in exports/")
    plan = json.loads(graft("partition", model, "--json", "--stages", 4, "--dim", sizes, *options).stdout)[
        "segments"
    ]
    ends = {"ts": [f"/model/model/layers.{i}/Add_1_output_0" for i in (3, 7, 11)]}
    ends["dyn"] = ["add_1490", "add_2834", "add_4178"]
    for (before, after), end in zip(pairwise(plan), ends[exporter], strict=True):
        assert end in set(before["outputs"]) & set(after["inputs"])
    assert [len(stage["outputs"]) for stage in plan[1:]] == [9, 9, 9]  # With four keys and four values.
