"""Public GraphDefs keep their results through `simplify`."""

import corpus
import models
import oracle
from oracle import Baseline


@corpus.each("graphdef", runnable=True)
def test_simplified_corpus_keeps_results(graft, entry):
    model = models.load(entry)
    baseline = Baseline(model.graph, [model.step])
    for options in ([], ["--exact", "--outputs", ",".join(model.step.fetches)]):
        result = graft.rewrite("simplify", model.graph, *options)
        assert len(oracle.as_graph(result).node) <= len(model.graph.node)
        baseline.check(result)
        assert graft.rewrite("simplify", result, *options) == result
