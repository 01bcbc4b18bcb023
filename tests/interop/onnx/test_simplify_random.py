"""Random models keep their results. tests/interop/shape_runs tries more seeds."""

import random_algebra
import random_shapes


def test_random_models_keep_their_results(graft):
    seeds = range(150)
    failures, counts = random_shapes.check_seeds(graft, seeds, random_algebra.check)
    assert not failures
    assert counts["models"] > 0.85 * len(seeds)
    assert counts["after"] < 0.8 * counts["before"]
