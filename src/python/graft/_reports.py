"""What jobs give back. The text and the JSON both come from the code that the command runs."""

from __future__ import annotations

import json
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


class Report:
    """The result of a job. `str` gives what the command prints."""

    def __init__(self, text: str, json_text: str) -> None:
        self._text = text.removesuffix("\n")
        self._json_text = json_text

    @cached_property
    def data(self) -> dict[str, Any]:
        """What the command prints with `--json`. It is empty if the command has no such option."""
        data: dict[str, Any] = json.loads(self._json_text or "{}")
        return data

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"<graft.{type(self).__name__} {self._describe()}>"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(self._text)

    def _describe(self) -> str:
        first, _, rest = self._text.partition("\n")
        return repr(first[:80] + (" ..." if rest else ""))


class Simplification(Report):
    """What `Graph.simplify` did."""

    @property
    def nodes_before(self) -> int:
        """The number of nodes that there were, besides constants."""
        return int(self.data["before"]["nodes"])

    @property
    def nodes_after(self) -> int:
        """The number that are left."""
        return int(self.data["after"]["nodes"])

    @property
    def rewrites(self) -> dict[str, int]:
        """How often each kind of rewrite was made."""
        return dict(self.data["rewrites"])

    def _describe(self) -> str:
        return f"{self.nodes_before} -> {counted(self.nodes_after, 'node')}"


class Segment(NamedTuple):
    """Nodes that a back end runs as one, and the tensors that enter and leave them, all by name."""

    name: str
    backend: str
    nodes: list[str]
    inputs: list[str]
    outputs: list[str]


class LeftOut(NamedTuple):
    """A node that stays on the host, and why."""

    node: str
    op: str
    reason: str


class Plan(Report):
    """How a graph is cut. It goes by names, so it stays as it is when the graph changes."""

    @cached_property
    def segments(self) -> list[Segment]:
        """In the order in which they run."""
        return [Segment(*(each[key] for key in Segment._fields)) for each in self.data["segments"]]

    @cached_property
    def left_out(self) -> list[LeftOut]:
        """The nodes that are in no segment."""
        return [LeftOut(*(each[key] for key in LeftOut._fields)) for each in self.data["left_out"]]

    @property
    def lower_bound(self) -> int:
        """No plan that covers the same nodes has fewer segments."""
        return int(self.data["lower_bound"])

    def _describe(self) -> str:
        nodes = counted(self.data["nodes"], "node")
        return f"{counted(len(self.segments), 'segment')}, {self.data['covered']} of {nodes}"


class Stage(NamedTuple):
    """One model that `Graph.split` wrote."""

    path: Path
    backend: str
    inputs: list[str]
    outputs: list[str]


class Split(Report):
    """What `Graph.split` wrote. `data` is the folder's plan.json."""

    def __init__(self, text: str, json_text: str, folder: Path) -> None:
        super().__init__(text, json_text)
        self.folder = folder

    @cached_property
    def stages(self) -> list[Stage]:
        """In the order in which they run."""
        return [
            Stage(self.folder / each["file"], each["backend"], each["inputs"], each["outputs"])
            for each in self.data["stages"]
        ]

    def _describe(self) -> str:
        return f"{counted(len(self.stages), 'stage')} in {str(self.folder)!r}"


class Check(Report):
    """What `Graph.check` found."""

    @property
    def valid(self) -> bool:
        """Whether there is no problem."""
        return bool(self.data["valid"])

    @property
    def problems(self) -> list[str]:
        """A message for each of the first thousand."""
        return list(self.data["problems"])

    def __bool__(self) -> bool:
        return self.valid

    def _describe(self) -> str:
        return counted(self.data["problem_count"], "problem")


class Diff(Report):
    """What `Graph.diff` found."""

    @property
    def same(self) -> bool:
        """Whether there is no difference."""
        return bool(self.data["same"])

    @property
    def differences(self) -> list[str]:
        """A message for each, up to the limit."""
        return [each["message"] for each in self.data["differences"]]

    def __bool__(self) -> bool:
        raise TypeError("a Diff is neither true nor false; ask for its .same")

    def _describe(self) -> str:
        return ("over " if self.data["more"] else "") + counted(len(self.differences), "difference")


class Picture(Report):
    """A drawing, which a notebook shows. `str` gives its SVG or DOT."""

    def _repr_svg_(self) -> str | None:
        return self._text if self._text.startswith("<") else None

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))

    def _describe(self) -> str:
        return f"{'SVG' if self._repr_svg_() else 'DOT'}, {counted(len(self._text), 'character')}"
