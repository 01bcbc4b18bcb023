"""The rows of the benchmark's tables."""

from __future__ import annotations

import os
import platform
import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


def line(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def header(*titles: str) -> str:
    """A title that ends in a colon heads a column of numbers."""
    rules = "|".join("--:" if title.endswith(":") else "---" for title in titles)
    return f"{line(*(title.removesuffix(':') for title in titles))}\n|{rules}|"


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"


HEADER = header("Work", "Input", "graft:", "Against:", "Ratio:", "Target", "Result")


@dataclass(frozen=True)
class Row:
    work: str
    subject: str
    ours: float
    reference: float
    ratio: float
    target: float | None
    at_most: bool = False
    unit: str = "ms"

    def __str__(self) -> str:
        target = ["", ""]
        if self.target is not None:
            met = self.ratio <= self.target if self.at_most else self.ratio >= self.target
            target = [f"{'≤' if self.at_most else '≥'} {self.target:g}x", verdict(met)]
        amounts = [
            f"{value:,.{2 if value < 10 else 1}f} {self.unit}" for value in (self.ours, self.reference)
        ]
        return line(self.work, self.subject, *amounts, f"{self.ratio:.2f}x", *target)


def speedup(work: str, subject: str, ours: float, peer: float, target: float | None) -> Row:
    """graft should be at least `target` times as fast as the peer."""
    return Row(work, subject, ours, peer, peer / ours, target)


def bounded(work: str, subject: str, ours: float, reference: float, limit: float, unit: str = "ms") -> Row:
    """graft should take at most `limit` times the reference."""
    return Row(work, subject, ours, reference, ours / reference, limit, at_most=True, unit=unit)


def mean_speedup(work: str, subject: str, rows: Sequence[Row], target: float) -> Row:
    """The geometric mean of several speed-ups."""
    ours = statistics.geometric_mean(row.ours for row in rows)
    return speedup(work, subject, ours, statistics.geometric_mean(row.reference for row in rows), target)


def preamble(quick: bool) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    machine = f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores."
    if quick:
        return f"{machine} Quick run on small graphs: the targets are set for the full sizes."
    return f"{machine} CPU time (user and system), best of five; a peer gets fewer runs after six seconds."
