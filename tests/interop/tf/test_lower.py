"""Lowering whole graphs, public and random, for random back ends."""

import json
import os
import random
from collections import Counter
from pathlib import Path

import corpus
import models
import numpy as np
import oracle
import random_graphs
import stages
from identities import random_ops
from notation import parse
from oracle import Baseline, Step
from varied_graphs import VariedBuilder

OP_LISTS = int(os.environ.get("GRAFT_LOWER_LISTS", "2"))


def partition(graft, graph: oracle.GraphDef, seed: int, *options: str) -> tuple[bytes, dict, int]:
    """The result, its report, and the number of segments that lowering has saved."""
    graft.write("in.pb", graph)
    ops = random_ops(random.Random(seed), (node.op for node in graph.node))
    words = ["partition", "in.pb", "--ops", ops, "--simplify", "--json", *options]
    before = len(json.loads(graft(*words, "--skip", "lower").stdout)["segments"])
    report = json.loads(graft(*words, "-o", "out.pb").stdout)
    assert len(report["segments"]) <= max(before, 1)
    return (graft.folder / "out.pb").read_bytes(), report, before - len(report["segments"])


def run_stage(path: Path, fetches: list[str], feeds: dict) -> list:
    results = oracle.run(oracle.imported(path.read_bytes()), [Step(fetches, feeds)], optimise=False)
    return [results[f"step 0, {name}"] for name in fetches]


@corpus.each("graphdef", runnable=True)
def test_corpus_keeps_results(graft, entry):
    model = models.load(entry)
    baseline, outputs = Baseline(model.graph, [model.step]), ["--outputs", ",".join(model.step.fetches)]
    for seed in range(OP_LISTS):
        result, report, saved = partition(graft, model.graph, seed, *outputs)
        print(f"seed {seed} saves {saved} and leaves {len(report['segments'])}: {report['lowered']}")
        baseline.check(result, optimisers=(False,), inlining=(False,))

    ops = random_ops(random.Random(OP_LISTS), (node.op for node in model.graph.node))
    graft("split", "in.pb", "-o", "stages", "--ops", ops, "--simplify", *outputs)
    values = stages.run(graft.folder / "stages", dict(model.step.feeds), run_stage)
    got = {f"step 0, {name}": np.asarray(value) for name, value in values.items()}
    assert not oracle.differences(baseline.results, got)


def test_a_copy_of_a_variable_stays_a_copy(graft):
    """Slice shares its input's memory where it can, and would show the later assignment."""
    graph = parse(
        """x = Placeholder() {shape=[2, 16]}; v = VariableV2() {shape=[2, 16]}; init = Assign(v, x)
        read = Identity(v); zero = Const() {dtype='int32', value=0}
        first = Const() {dtype='int32', value=[0]}
        old = GatherV2(read, first, zero) {Tindices='int32', Taxis='int32'}; bump = AssignAdd(v, x, ^old)
        other = GatherV2(x, first, zero) {Tindices='int32', Taxis='int32'}; out = Mul(old, other, ^bump)"""
    )
    result = oracle.as_graph(graft.rewrite("run", graph, "--passes", "lower(ops=[Slice,Reshape,Mul])"))
    assert [node.name for node in result.node if node.op == "GatherV2"] == ["old"]
    feeds = {"x": np.ones((2, 16))}
    Baseline(graph, [Step(["init"], feeds), Step(["out"], feeds)]).check(result, optimisers=(False,))


def test_whole_numbers_stay_whole(graft):
    graph = parse(
        """x = Placeholder() {shape=[41]}; n = Const() {value=41}; axis = Const() {dtype='int32', value=0}
        ratio = RealDiv(x, n); a = Floor(ratio); total = Sum(x, axis); b = Floor(total); root = Sqrt(x)
        c = Floor(root); ab = Mul(a, b); smooth = RealDiv(c, n); out = Mul(ab, smooth)"""
    )
    passes = "lower(ops=[Floor,Mul,Mean,Rsqrt,Reciprocal])"
    result = oracle.as_graph(graft.rewrite("run", graph, "--passes", passes))
    ops = {node.name: node.op for node in result.node}
    assert [ops[name] for name in ("ratio", "total", "root", "smooth")] == ["RealDiv", "Sum", "Sqrt", "Mul"]
    Baseline(graph, [Step(["out"], {"x": np.full(41, 41)})]).check(result, optimisers=(False,))


def test_whole_numbers_stay_whole_through_other_ops(graft):
    graph = parse(
        """x = Placeholder() {shape=[1, 2]}; n = Const() {value=41}; ratio = RealDiv(x, n)
        flat = Squeeze(ratio); square = Mul(flat, flat); out = Floor(square)"""
    )
    result = oracle.as_graph(graft.rewrite("run", graph, "--passes", "lower(ops=[Floor,Mul,Squeeze])"))
    Baseline(graph, [Step(["out"], {"x": np.array([[41, 82]])})]).check(result, optimisers=(False,))


def test_random_graphs_keep_results(graft):
    """They have branches, loops and variables, which the constants that rules add must fit into."""
    found = Counter()
    for seed in range(int(os.environ.get("GRAFT_LOWER_SEEDS", "40"))):
        print(f"seed {seed}")
        made = random_graphs.generate(seed, VariedBuilder)
        result, report, saved = partition(graft, made.graph, seed, *made.bare.options)
        if report["lowered"]:
            Baseline(made.graph, made.bare.steps).check(result, optimisers=(False,))
        found["lowered"] += bool(report["lowered"])
        found["saved segments"] += saved > 0
    assert min(found.values()) >= 3, found
