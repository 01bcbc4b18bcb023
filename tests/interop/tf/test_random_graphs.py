"""Random graphs keep their values and their effects."""

from collections import Counter

import differential_runs
import pytest
import random_graphs
from gradient_models import KINDS
from models import op_list
from oracle import Baseline
from subject import RandomSubject

SEEDS = range(200)


@pytest.mark.parametrize("interface", ["bare", "declared"])
@pytest.mark.parametrize("seed", SEEDS)
def test_partition_keeps_results(graft, seed, interface):
    made = random_graphs.generate(seed)
    scenario = getattr(made, interface)
    result = graft.partition(made.graph, *op_list(made.graph, seed), *scenario.options)
    Baseline(made.graph, scenario.steps).check(result.model)


def test_segments_form_at_top_level_in_branches_and_in_loops(graft):
    """Without this, a partitioner that leaves everything out would pass the comparisons."""
    found = Counter()
    for seed in SEEDS:
        made = random_graphs.generate(seed)
        for nodes in graft.partition(made.graph, *op_list(made.graph, seed), *made.declared.options).segments:
            if len(nodes) > 1:
                scopes = min((name.split("/")[:-1] for name in nodes), key=len)
                found[scopes[-1].partition("_")[0] if scopes else "top"] += 1
                found["nested"] += len(scopes) > 1
    assert min(found[place] for place in ("top", "cond", "while", "nested")) >= len(SEEDS), found


def test_most_graphs_are_compared_with_optimisers_on():
    graphs = [random_graphs.generate(seed) for seed in SEEDS[:30]]
    assert sum(Baseline(made.graph, made.declared.steps).optimisers_agree for made in graphs) >= 20


def test_differential_runs():
    passes = ["sort", "dedupe-control", "layout", "simplify", "lower", "partition with --engine"]
    modes = [f"with gradients, in a {kind} file" for kind in KINDS]
    differential_runs.check_quick_subset(RandomSubject, 200, passes, modes)
