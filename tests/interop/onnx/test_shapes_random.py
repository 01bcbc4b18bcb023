"""No inferred shape contradicts a run of a random model. tests/interop/shape_runs tries more seeds."""

import random_shapes


def test_random_models_run_as_inferred(graft):
    seeds = range(200)
    failures, counts = random_shapes.check_seeds(graft, seeds)
    assert not failures
    assert counts["models"] > 0.85 * len(seeds)
    assert counts["resolved"] > 0.8 * counts["tensors"]
