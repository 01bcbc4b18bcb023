"""Public GraphDefs and MetaGraphs keep their results through `simplify`."""

import corpus
import models
import oracle
import wrapped
from oracle import Baseline
from test_wrapped_corpus import MetaGraphDef, step_from_note


@corpus.each("graphdef", runnable=True)
def test_simplified_corpus_keeps_results(graft, entry):
    model = models.load(entry)
    baseline = Baseline(model.graph, [model.step])
    for options in ([], ["--exact", "--outputs", ",".join(model.step.fetches)]):
        result = graft.rewrite("simplify", model.graph, *options)
        assert len(oracle.as_graph(result).node) <= len(model.graph.node)
        baseline.check(result)
        assert graft.rewrite("simplify", result, *options) == result


@corpus.each("metagraph", runnable=True)
def test_simplified_meta_graph_trains_alike(graft, entry):
    original = wrapped.read(entry.path, MetaGraphDef)
    wrapped.make_runnable(original)
    steps = 2 * [step_from_note(original.graph_def, entry.run_note)]
    result = graft.rewrite("simplify", original, "--outputs", *steps[0].fetches, suffix=".meta")
    graft("check", "out.meta")
    both = original, MetaGraphDef.FromString(result)
    wrapped.assert_same(*(wrapped.run_meta_graph(each, steps, optimise=False) for each in both))
