"""A node's stack trace goes where the node goes, and nothing is left of the nodes that were cut away."""

import pytest
import tensorflow as tf
from notation import parse
from oracle import GraphDef, as_graph

NAMES = ["secret_before", "a", "b", "secret_after"]


def traced(form: str):
    """Each node has a file of its own, and shares an outer frame with the others."""
    graph = parse("x = Placeholder(); secret_before = Erf(x); a = Neg(x); b = Abs(a); secret_after = Erf(b)")
    info = graph.debug_info
    info.files.extend([*(f"{name}.py" for name in NAMES), "main.py"])
    frames = [{"file_index": i, "line": 10 + i, "func": name} for i, name in enumerate([*NAMES, "main"])]
    for i, name in enumerate(NAMES):
        if form == "inline":
            info.traces[f"{name}@"].file_line_cols.add(**frames[i])
            info.traces[f"{name}@"].file_line_cols.add(**frames[-1])
            continue
        info.name_to_trace_id[name if form == "bare names" else f"{name}@"] = i
        info.traces_by_id[i].frame_id.extend([i, len(NAMES)])
        for each in (i, len(NAMES)):
            info.frames_by_id[each].CopyFrom(type(info).FileLineCol(**frames[each]))
    return graph


def traces(model: bytes) -> dict[str, list]:
    info = as_graph(model).debug_info
    found = {key: trace.file_line_cols for key, trace in info.traces.items()}
    for key, number in info.name_to_trace_id.items():
        found[key] = [info.frames_by_id[each] for each in info.traces_by_id[number].frame_id]
    return {
        key.removesuffix("@"): [(info.files[frame.file_index], frame.line) for frame in frames]
        for key, frames in found.items()
    }


A, B = [("a.py", 11), ("main.py", 14)], [("b.py", 12), ("main.py", 14)]
forms = pytest.mark.parametrize("form", ["inline", "by id", "bare names"])


@forms
@pytest.mark.parametrize("job", [("extract",), ("run", "--passes", "prune")])
def test_nothing_of_a_removed_node_travels(graft, form, job):
    made = graft.rewrite(job[0], traced(form), *job[1:], "--outputs", "b")
    assert b"secret" not in made
    assert traces(made) == {"a": A, "b": B}


@forms
def test_a_new_input_does_not_take_the_trace_of_the_node_that_it_replaces(graft, form):
    assert traces(graft.rewrite("extract", traced(form), "--inputs", "a", "--outputs", "b")) == {"b": B}


@forms
def test_each_stage_has_its_own_traces(graft, form):
    graft("split", graft.write("in.pb", traced(form)), "-o", "out", "--except", "Erf")
    stages = [path.read_bytes() for path in graft.folder.glob("out/*.pb")]
    assert [traces(stage) for stage in stages if b"secret" not in stage] == [{"a": A, "b": B}]
    assert sorted(name for stage in stages for name in traces(stage)) == sorted(NAMES)


@forms
def test_traces_follow_nodes_into_a_function_and_back(graft, form):
    graph = traced(form)
    made = graft.partition(graph, "--except", "Erf").model
    assert traces(made)["a@graft_segment_0"] == A
    assert traces(graft.rewrite("run", made, "--passes", "inline")) == traces(graph.SerializeToString())


@pytest.mark.parametrize("target", ["out", "model"])
def test_a_saved_models_debug_file_follows_its_graph(graft, target):
    def function(x):
        tf.math.erf(x, "secret")
        return tf.abs(tf.negative(x, "a"), "b")

    module = tf.Module()
    module.f = tf.function(function, [tf.TensorSpec([])], autograph=False)
    tf.saved_model.save(
        module, graft.folder / "model", options=tf.saved_model.SaveOptions(save_debug_info=True)
    )
    graft.write("model/debug/notes.txt", b"mine")

    def read(folder: str) -> dict[str, list]:
        graph = GraphDef()
        graph.debug_info.ParseFromString(
            (graft.folder / folder / "debug/saved_model_debug_info.pb").read_bytes()
        )
        return traces(graph.SerializeToString())

    before = {key.partition("@")[0]: trace for key, trace in read("model").items()}
    graft("run", "model", "-o", target, "--passes", "prune,partition(ops=[Neg,Abs])")
    after = read(target)
    assert "secret" in before and not [key for key in after if "secret" in key]
    assert after["a@graft_segment_0"] == before["a"] != []
    assert (graft.folder / target / "debug/notes.txt").read_bytes() == b"mine"
    assert tf.saved_model.load(graft.folder / target).f(3.0) == 3
