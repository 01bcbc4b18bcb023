"""Public text files, MetaGraphs and SavedModels keep their messages and their results."""

import json
import re

import corpus
import models
import oracle
import tensorflow as tf
import wrapped
from folders import contents
from oracle import Baseline, GraphDef, Step
from wrapped import SavedModel, assert_same, read

MetaGraphDef = tf.compat.v1.MetaGraphDef
OP_LISTS = 3
CLEAN_UP = "cse,remove-identity,dedupe-control,prune,sort"
# tf.saved_model.load cannot call these: a ref output, a shape it misreads, and tables with no init op.
V1_LOADER_ONLY = {"serving__counter", "serving__half_plus_three", "tfx__transform_fn"}


def assert_converts(graft, path, kind, names: tuple[str, str]) -> None:
    expected = read(path, kind)
    for source, target in zip((path, names[0]), names, strict=True):
        graft("convert", source, "-o", target)
        assert read(graft.folder / target, kind) == expected


def info(graft, *args) -> dict:
    return json.loads(graft("info", *args, "--json").stdout)


@corpus.each("text")
def test_text_converts_both_ways(graft, entry):
    assert_converts(graft, entry.path, GraphDef, ("model.pb", "model.pbtxt"))
    found = info(graft, entry.path)
    assert (found["format"], found["nodes"]) == ("graphdef", len(read(entry.path, GraphDef).node))


@corpus.each("metagraph")
def test_meta_graph_converts_both_ways(graft, entry):
    assert_converts(graft, entry.path, MetaGraphDef, ("model.pbtxt", "model.meta"))
    graph = read(entry.path, MetaGraphDef).graph_def
    for path in (entry.path, "model.pbtxt"):
        found = info(graft, path)
        assert (found["format"], found["nodes"]) == ("metagraph", len(graph.node))
    graft("check", entry.path)


@corpus.each("savedmodel")
def test_saved_model_converts_both_ways_with_its_files(graft, entry):
    assert_converts(graft, entry.path, SavedModel, ("text.pbtxt", "binary"))
    assert (graft.folder / "text.pbtxt/saved_model.pbtxt").exists()
    before, after = contents(entry.path), contents(graft.folder / "binary")
    assert after | {"saved_model.pb": b""} == before | {"saved_model.pb": b""}
    for meta_graph in read(entry.path, SavedModel).meta_graphs:
        found = info(graft, entry.path / "saved_model.pb", "--tags", ",".join(meta_graph.meta_info_def.tags))
        assert (found["format"], found["nodes"]) == ("savedmodel", len(meta_graph.graph_def.node))
        named = {name for name in meta_graph.signature_def if not name.startswith("__saved_model")}
        assert {signature["name"] for signature in found["signatures"]} == named
    graft("check", entry.path, status=int("not a valid checkpoint" in entry.run_note))


@corpus.each("text")
def test_text_as_editors_save_it_gives_the_same_model(graft, entry):
    clean = entry.path.read_bytes()
    graft("convert", entry.path, "-o", "clean.pb")
    for text in (
        b"\xef\xbb\xbf" + clean.replace(b"\n", b"\r\n"),
        re.sub(rb"(?m)^ +", b"\t", clean).rstrip(),
        b"\n# edited \xe2\x80\x94 by hand\n\n" + clean.replace(b"\n", b" \t\n\n"),
        clean.replace(b"\n", b"\r"),
    ):
        assert graft.rewrite("convert", text) == (graft.folder / "clean.pb").read_bytes()


def step_from_note(graph: GraphDef, note: str) -> Step:
    target = oracle.imported(graph).get_operation_by_name(re.search(r"fetch (\S+)", note)[1])
    fetches = [tensor.name for tensor in target.outputs[:1]] or [target.name]
    return Step(fetches, wrapped.make_feeds(graph, fetches, note))


@corpus.each("text", runnable=True)
def test_text_keeps_its_results(graft, entry):
    graph = read(entry.path, GraphDef)
    models.seed_random_ops(graph)
    step = step_from_note(graph, entry.run_note)
    baseline = Baseline(graph, [step])
    graft.write("model.pbtxt", str(graph).encode())
    moved = 0
    for seed in range(OP_LISTS):
        options = [*wrapped.op_list(graph, seed), "--outputs", ",".join(step.fetches), "--json"]
        moved += len(
            json.loads(graft("partition", "model.pbtxt", "-o", "out.pbtxt", *options).stdout)["segments"]
        )
        baseline.check(read(graft.folder / "out.pbtxt", GraphDef))
    assert moved


def assert_meta_graph_keeps_results(graft, meta_graph, note: str) -> None:
    """Three steps of what the note fetches, which in a training graph is the train op."""
    graph = meta_graph.graph_def
    wrapped.make_runnable(meta_graph)
    steps = 3 * [step_from_note(graph, note)]
    (target,) = steps[0].fetches
    expected = {optimise: wrapped.run_meta_graph(meta_graph, steps, optimise) for optimise in (False, True)}
    # The file keeps its sinks, signatures and collections; anything else has to be asked for.
    declared = oracle.node_of(target) in oracle.sinks(graph) and not meta_graph.signature_def
    moved = 0
    for seed in range(OP_LISTS):
        interface = [] if declared and seed != 1 else ["--outputs", target]
        result = graft.partition(meta_graph, *wrapped.op_list(graph, seed), *interface, suffix=".meta")
        optimise = seed % 2 == 1
        assert_same(
            expected[optimise], wrapped.run_meta_graph(MetaGraphDef.FromString(result.model), steps, optimise)
        )
        moved += len(result.segments)
    assert moved
    cleaned = graft.rewrite("run", meta_graph, "--passes", CLEAN_UP, "--outputs", target, suffix=".meta")
    graft("check", "out.meta")
    assert_same(expected[False], wrapped.run_meta_graph(MetaGraphDef.FromString(cleaned), steps, False))


@corpus.each("metagraph", runnable=True)
def test_meta_graph_keeps_results_and_trains_alike(graft, entry):
    assert_meta_graph_keeps_results(graft, read(entry.path, MetaGraphDef), entry.run_note)


@corpus.each("savedmodel", runnable=True)
def test_saved_model_keeps_results_and_variables(graft, entry):
    model = read(entry.path, SavedModel)
    meta_graph = model.meta_graphs[-1]
    if "loader fails" in entry.run_note:
        assert_meta_graph_keeps_results(graft, meta_graph, entry.run_note)
        return
    # Some init ops draw new weights.
    models.seed_random_ops(meta_graph.graph_def)
    for name, data in (contents(entry.path) | {"saved_model.pb": model}).items():
        (graft.folder / "model" / name).parent.mkdir(parents=True, exist_ok=True)
        graft.write(f"model/{name}", data)
    tags = meta_graph.meta_info_def.tags
    how, name = entry.run_note.replace(";", " ").split()[:2]
    signature = meta_graph.signature_def[name] if how == "signature" else None
    outputs = signature.outputs.values() if signature else ()
    fetches = [tensor for each in outputs for tensor in wrapped.tensors_of(each)] or [f"{name}:0"]
    feeds = wrapped.make_feeds(meta_graph.graph_def, fetches, entry.run_note)
    for each in signature.inputs.values() if signature else ():
        if each.HasField("coo_sparse"):
            sparse = each.coo_sparse
            feeds |= {sparse.indices_tensor_name: [[0, 0]], sparse.dense_shape_tensor_name: [1, 1]}
    runners = [lambda folder: wrapped.run_saved_model(folder, tags, [Step(fetches, feeds)])]
    if signature and entry.path.name not in V1_LOADER_ONLY:
        arguments = {key: feeds[each.name] for key, each in signature.inputs.items()}
        runners.append(lambda folder: wrapped.call_signature(folder, tags, name, arguments))
    expected = [run(graft.folder / "model") for run in runners]
    moved = 0
    for seed in range(OP_LISTS):
        options = wrapped.op_list(meta_graph.graph_def, seed)
        moved += len(
            json.loads(graft("partition", "model", "-o", "out", *options, "--json").stdout)["segments"]
        )
        for run, values in zip(runners, expected, strict=True):
            assert_same(values, run(graft.folder / "out"))
        graft("partition", "out", "-o", "again", *options)
        assert contents(graft.folder / "again") == contents(graft.folder / "out")
    assert moved
    for passes in (CLEAN_UP, "simplify"):
        graft("run", "model", "-o", "out", "--passes", passes)
        graft("check", "out")
        for run, values in zip(runners, expected, strict=True):
            assert_same(values, run(graft.folder / "out"))
