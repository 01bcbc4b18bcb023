"""The best pipeline stages of a graph, as a mixed-integer program for HiGHS."""

import math
import time
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import coo_array

SOLVED, INFEASIBLE = 0, 2  # Statuses of scipy.optimize.milp.


@dataclass
class Tensor:
    size: int
    source: int | None  # None for an input of the model, or a weight.
    is_output: bool = False
    readers: set[int] = field(default_factory=set)


@dataclass
class Tasks:
    """Nodes in topological order, without those that follow from constants alone."""

    seconds: list[float]
    parents: list[set[int]]
    tensors: list[Tensor]
    weights: list[Tensor]


@dataclass(frozen=True)
class Outcome:
    bound: float  # No stages do better.
    is_proven: bool  # Some stages do as well, to 0.1%.
    seconds: float


Sum = list[tuple[int, float]]  # Variables and their factors. Variable 0 is always 1.


def scaled(terms: Sum, factor: float) -> Sum:
    return [(variable, factor * own) for variable, own in terms]


def merged(terms: Sum) -> Sum:
    total: dict[int, float] = Counter()
    for variable, factor in terms:
        total[variable] += factor
    return [(variable, factor) for variable, factor in total.items() if factor]


def stages_needed(tasks: Tasks, loads: list[float], most: float, backward: bool) -> list[int]:
    """How many stages each node and all before it fill, or all after it."""
    count = len(loads)
    reach = [1 << node for node in range(count)]
    edges = [(parent, node) for node, parents in enumerate(tasks.parents) for parent in parents]
    for parent, node in reversed(edges) if backward else edges:
        reach[parent if backward else node] |= reach[node if backward else parent]
    heavy = [(node, load) for node, load in enumerate(loads) if load]
    return [
        max(1, math.ceil(sum(load for n, load in heavy if bits >> n & 1) / most - 1e-9)) for bits in reach
    ]


class Program:
    """A node has a binary variable for each stage, which says that it is in that one or a later one. If no
    stage has more than `most` of the `loads`, most of those are known beforehand."""

    def __init__(self, tasks: Tasks, stages: int, loads: list[float], most: float) -> None:
        self.stages = range(1, stages + 1)
        self.is_binary = [False]
        self.rows: list[Sum] = []  # None is above 0.
        self.first = stages_needed(tasks, loads, most, backward=False)
        self.later = [
            [self.variable(is_binary=True) for _ in range(first, stages + 1 - after)]
            for first, after in zip(self.first, stages_needed(tasks, loads, most, backward=True), strict=True)
        ]
        for node, parents in enumerate(tasks.parents):
            for stage in self.stages:
                for implying in [self.reaches(node, stage + 1), *(self.reaches(p, stage) for p in parents)]:
                    self.at_most(implying, self.reaches(node, stage))

    def variable(self, is_binary: bool = False) -> Sum:
        self.is_binary.append(is_binary)
        return [(len(self.is_binary) - 1, 1)]

    def at_most(self, left: Sum, right: Sum) -> None:
        row = merged(left + scaled(right, -1))
        if any(factor > 0 for _, factor in row):
            self.rows.append(row)

    def reaches(self, node: int, stage: int) -> Sum:
        index = stage - self.first[node] - 1
        return [(0, 1)] if index < 0 else self.later[node][index] if index < len(self.later[node]) else []

    def holds(self, node: int | None, stage: int) -> Sum:
        return [] if node is None else self.reaches(node, stage) + scaled(self.reaches(node, stage + 1), -1)

    def greatest(self, sums: list[Sum]) -> Sum:
        """At least 0 and each of them."""
        sums = [terms for terms in map(merged, sums) if any(factor > 0 for _, factor in terms)]
        result = self.variable() if sums else []
        for terms in sums:
            self.at_most(terms, result)
        return result

    def entering(self, tensors: list[Tensor], stage: int) -> Sum:
        """In bytes."""
        total: Sum = []
        for each in tensors:
            made = scaled(self.holds(each.source, stage), -1)
            total += scaled(self.greatest([self.holds(r, stage) + made for r in each.readers]), each.size)
        return total

    def leaving(self, tensors: list[Tensor], stage: int) -> Sum:
        total: Sum = []
        for each in tensors:
            made = self.holds(each.source, stage)
            away = [made + scaled(self.holds(r, stage), -1) for r in each.readers if made]
            total += scaled(made if each.is_output else self.greatest(away), each.size)
        return total

    def minimise(self, goal: Sum, limit: float) -> Outcome:
        count = len(self.is_binary)
        rows, columns, factors = zip(
            *((r, *term) for r, row in enumerate(self.rows) for term in row), strict=True
        )
        costs = dict(merged(goal))
        start = time.process_time()
        result = milp(
            [costs.get(variable, 0) for variable in range(count)],
            integrality=self.is_binary,
            bounds=Bounds([1] + [0] * (count - 1), [1] + [1 if b else math.inf for b in self.is_binary[1:]]),
            constraints=LinearConstraint(
                coo_array((factors, (rows, columns)), (len(self.rows), count)), ub=0
            ),
            options={"time_limit": limit, "mip_rel_gap": 1e-3},
        )
        bound = math.inf if result.status == INFEASIBLE else result.mip_dual_bound or result.fun or 0
        return Outcome(bound, result.status in (SOLVED, INFEASIBLE), time.process_time() - start)


def least_time(tasks: Tasks, stages: int, link: float, most: float, limit: float) -> Outcome:
    """Of the slowest stage, or `most` seconds if no stages are faster than that."""
    loads = list(tasks.seconds)  # With the transfers that no cut can save.
    for each in tasks.tensors:
        if each.is_output if each.source is not None else each.readers:
            loads[min(each.readers) if each.source is None else each.source] += each.size / link
    program = Program(tasks, stages, loads, most)
    mean = sum(loads) / stages
    times = []
    for stage in program.stages:
        terms = scaled(
            program.entering(tasks.tensors, stage) + program.leaving(tasks.tensors, stage), 1 / link
        )
        for node, seconds in enumerate(tasks.seconds):
            terms += scaled(program.holds(node, stage), seconds)
        times.append(scaled(terms, 1000 / mean))  # The solver's tolerances are absolute.
    slowest = program.greatest(times)
    if most < math.inf:
        program.at_most(slowest, [(0, 1000 * most / mean)])
    found = program.minimise(slowest, limit)
    return Outcome(min(max(found.bound / 1000, 1) * mean, most), found.is_proven, found.seconds)


def least_time_in_order(tasks: Tasks, stages: int, link: float) -> float:
    """Of the slowest stage, if the nodes keep their order. It tries every cut, and needs no solver."""
    count = len(tasks.seconds)
    done = np.cumsum([0, *tasks.seconds])
    times = done[None, :] - done[:, None]  # By a stage's first node, and the node after its last.
    for each in tasks.tensors:
        users = [-1 if each.source is None else each.source, *sorted(each.readers)]
        for before, reader in pairwise(users):
            times[before + 1 : reader + 1, reader + 1 :] += each.size / link
        if each.source is not None:
            end = count if each.is_output else users[-1]
            times[: each.source + 1, each.source + 1 : end + 1] += each.size / link
    times[np.tril_indices(count + 1)] = math.inf
    slowest = times[0]
    for _ in range(stages - 1):
        slowest = np.maximum(slowest[:, None], times).min(axis=0)
    return float(slowest[count])


def least_traffic(tasks: Tasks, stages: int, most_weight: int, limit: float) -> Outcome:
    """The bytes that enter stages, if none reads more weights than this."""
    loads = [0.0] * len(tasks.seconds)
    for weight in tasks.weights:
        loads[min(weight.readers)] += weight.size
    program = Program(tasks, stages, loads, most_weight)
    traffic: Sum = []
    for stage in program.stages:
        program.at_most(scaled(program.entering(tasks.weights, stage), 1000 / most_weight), [(0, 1000)])
        traffic += program.entering(tasks.tensors, stage)
    return program.minimise(traffic, limit)
