"""Pipelines of clean-ups, and the comparison of a graph with its round trip through segments."""

import json
import random
import re

CLEANUPS = ["prune", "remove-identity", "cse", "dedupe-control", "inline(all)"]
ADDED = re.compile(
    r'node "graft_segment_\d+/[^"]*" \((Const|NoOp)\): it is only in the second'
    r'|node "[^"]*/shared" \(NoOp\): it is only in the second'
    r'|input \d+ is "([^"]*)" in the first and "graft_segment_\d+/\2" in the second'
)


def random_pipeline(seed: int, op_list) -> str:
    """Some clean-ups in any order, around a partition with these `--ops` or `--except` options."""
    rng = random.Random(seed)
    partition = f"partition({op_list[0].lstrip('-')}=[{op_list[1]}])"
    passes = rng.choices([*CLEANUPS, "inline", "sort"], k=rng.randint(3, 7))
    passes.insert(rng.randrange(len(passes)), partition)
    return ",".join([*passes, f"repeat({','.join(rng.sample(CLEANUPS, 2))})"])


def unlisted_differences(graft, original, restored) -> list[str]:
    """What `diff` finds besides control edges, the nodes that join them, and copies of constants."""
    report = json.loads(graft("diff", original, restored, "--json", "--limit", 0, status=None).stdout)
    return [
        each["message"]
        for each in report["differences"]
        if each["kind"] != "control" and not ADDED.search(each["message"])
    ]
