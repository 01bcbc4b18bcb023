"""The rules of the differential runs do fire on random graphs."""

import re
from collections import Counter

import random_graphs
from random_rules import rules

SEEDS = range(60)


def rewrite(graft, graph) -> Counter:
    graft.write("random.rules", rules().encode())
    passes = ("--passes", "rewrite(rules=random.rules)", "--verify")
    report = graft("run", graft.write("in.pb", graph), "-o", "out.pb", *passes).stdout
    return Counter(re.findall(r", ([a-z]+)[\w-]*: \d+", report))


def test_every_kind_of_rule_fires(graft):
    """Without this, an engine that declines everything would pass the comparisons."""
    fired = sum((rewrite(graft, random_graphs.generate(seed).graph) for seed in SEEDS), Counter())
    assert (
        min(fired[kind] for kind in ("identity", "unpack", "constant", "drop", "chain", "sibling")) >= 10
    ), fired
