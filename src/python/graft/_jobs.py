"""Turns keywords and callables into one of the command's jobs, and runs it."""

from __future__ import annotations

import inspect
import json
import logging
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from . import _core, _values
from ._errors import ArgumentError, FileError, GraftWarning
from ._nodes import Node, Tensor, transaction
from ._options import Backend, Refusal

# The options that are not spelt as their keywords are, with "-" for "_".
_RENAMED = {"dims": "dim", "shapes": "shape", "except_": "except", "list_shapes": "shapes"}
_FLAGS = {(command, option) for command, option, is_flag in _core.options() if is_flag}
_OPTIONS = {option for _, option, _ in _core.options()}


def option_of(keyword: str) -> str:
    return _RENAMED.get(keyword, keyword.replace("_", "-"))


def _with_keywords(message: str) -> str:
    """Rewords a message about the command's options, and leaves what it quotes alone."""

    def reword(match: re.Match[str]) -> str:
        renamed = (keyword for keyword, option in _RENAMED.items() if option == match[1])
        return next(renamed, match[1].replace("-", "_")) if match[1] in _OPTIONS else match[0]

    def as_dict(match: re.Match[str]) -> str:
        return "dims={" + ", ".join(f'"{name}": N' for name in match[1].split("=N,")) + "}"

    message = re.sub(r"(?<=fix them with )--dim (\S+)=N", as_dict, message)
    return re.sub(r'"[^"]*"|`[^`]*`|(?<![^ ])--([a-z-]+)', reword, message)


def _text(keyword: str, value: object) -> str:
    if isinstance(value, Node | Tensor):
        return value.name
    if isinstance(value, str | bytes | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, bool) or not hasattr(value, "__float__"):
        raise TypeError(f"{keyword}: expected a name or a number, not {value!r}")
    return str(value)


def _joined(keyword: str, value: object, separator: str = ",") -> str:
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        return _text(keyword, value)
    items = [_text(keyword, item) for item in value]
    for item in items:
        if "," in item or separator in item:
            raise ArgumentError(f'{keyword}: "{item}" would be taken for several names')
    return separator.join(items)


def _list(keyword: str, value: Any) -> str:
    if keyword == "group" and not isinstance(value, str):
        return ",".join(each if isinstance(each, str) else _joined(keyword, each, "+") for each in value)
    if not isinstance(value, Mapping):
        return _joined(keyword, value)
    if keyword == "types":
        value = {name: _values.type_name(each) for name, each in value.items()}
    return ",".join(
        _joined(keyword, [name]) + ("" if each is None else "=" + _joined(keyword, each, ".."))
        for name, each in value.items()
    )


def _json(value: object) -> str:
    """JSON that takes paths, sets and NumPy's numbers too."""

    def plain(item: Any) -> Any:
        if isinstance(item, os.PathLike):
            return os.fspath(item)
        if hasattr(item, "tolist"):
            return item.tolist()
        return sorted(item) if isinstance(item, set | frozenset) else dict(item)

    return json.dumps(value, default=plain)


def _lay_out(dot: bytes) -> bytes:
    import subprocess

    try:
        return subprocess.run(["dot", "-Tsvg"], input=dot, capture_output=True, check=True).stdout
    except OSError as error:
        raise FileError(f"SVG needs Graphviz; install it, or ask for DOT. Running dot: {error}") from None
    except subprocess.CalledProcessError as error:
        raise FileError(f"Graphviz's dot failed: {error.stderr.decode(errors='replace')}") from None


def _hook(name: str, questions: list[Any], convert: Callable[[Any], Any]) -> _core.Hook | None:
    """One callback that asks each of the questions. It gives None for yes, and otherwise a reason."""
    questions = [each for each in questions if each is not None]
    if not all(map(callable, questions)):
        raise TypeError(f"{name} must be callable")

    def ask(subject: Any) -> bytes | None:
        for question in questions:
            answer = question(convert(subject))
            if isinstance(answer, str | bytes | tuple):  # Meant as a reason, it would count as a yes.
                raise TypeError(f"{name} must return True, False or graft.Refusal(reason), not {answer!r}")
            if not answer:
                return answer.reason.encode(errors="replace") if isinstance(answer, Refusal) else b""
        return None

    return ask if questions else None


def warn(message: str) -> None:
    """Blames the innermost caller outside the package."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, GraftWarning, stacklevel=level)


class Job:
    """One run of a command. `label` is what messages call the graph."""

    def __init__(self, command: str, handle: _core.Handle, label: str, options: Mapping[str, Any]) -> None:
        self._command, self._handle, self._label = command, handle, label
        self._settings: list[tuple[str, str]] = []
        self._files: list[tuple[str, str]] = []
        self._backends: list[_core.Backend] = []
        self._passes: list[_core.Pass] = []
        given = {keyword: value for keyword, value in options.items() if value is not None}
        self._shared = Backend(supports=given.pop("supports", None), accepts=given.pop("accepts", None))
        self._has_hooks = self._shared.supports is not None or self._shared.accepts is not None
        if self._has_hooks and "backend" not in given:
            self._describe("", Backend())
        for keyword, value in given.items():
            self._settings += [(option_of(keyword), text) for text in self._texts_of(keyword, value)]

    def _texts_of(self, keyword: str, value: Any) -> list[str]:
        if (self._command, option_of(keyword)) in _FLAGS:
            return [""] if value else []
        if keyword == "backend":
            backends = value if isinstance(value, list | tuple) else [value]
            if not backends:
                raise ArgumentError("backend: the list is empty")
            return [self.add_backend(each) for each in backends]
        if keyword == "shapes":
            if not isinstance(value, Mapping):
                raise TypeError(f"shapes: expected a mapping from inputs to shapes, not {value!r}")
            return [f"{_text(keyword, name)}={_values.shape_text(shape)}" for name, shape in value.items()]
        if keyword == "times" and isinstance(value, Mapping):
            self._files.append(("<times>", _json({"version": 1, "nodes": value})))
            return ["<times>"]
        return [_list(keyword, value)]

    def add_backend(self, backend: Any) -> str:
        """Gives the name by which an option or a pass finds it."""
        if isinstance(backend, Mapping):
            backend = Backend(**backend)
        if not isinstance(backend, Backend):
            if not self._has_hooks:
                return os.fsdecode(backend)
            backend = Backend(backend)
        name = str(backend.keys.get("name") or backend.base or "default")
        if any(name == known[0] for known in self._backends):
            raise ArgumentError(f'two back ends are named "{name}"')
        self._describe(name, backend)
        return name

    def _describe(self, name: str, backend: Backend) -> None:
        handle, shared = self._handle, self._shared
        supports = _hook("supports", [backend.supports, shared.supports], lambda node: Node(handle, node))
        accepts = _hook(
            "accepts", [backend.accepts, shared.accepts], lambda nodes: [Node(handle, n) for n in nodes]
        )
        self._backends.append((name, backend.base, _json(backend.keys), supports, accepts))

    def add_pass(self, name: str, function: Callable[..., object], graph: object) -> None:
        """The function's parameters after the first are the pass's options."""
        _, *parameters = inspect.signature(function).parameters.values() or [None]
        named = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
        keywords = [each.name for each in parameters if each and each.kind in named]
        options = tuple(keyword.replace("_", "-") for keyword in keywords)

        def run(texts: list[str | None]) -> None:
            function(graph, **{k: text for k, text in zip(keywords, texts, strict=True) if text is not None})

        self._passes.append((name, options, ", ".join(options) or None, run))

    def run(self, edits: bool = False, other: tuple[str, _core.Handle] | None = None) -> tuple[str, str]:
        """Gives the report, as text and as JSON."""
        other_label, other_handle = other or (None, None)
        parts = tuple(self._settings), tuple(self._files), tuple(self._backends), tuple(self._passes)
        operands = self._label, other_label, other_handle
        with transaction(self._handle):  # A warning may raise, after the job has succeeded.
            return _finish(*_core.run_job(self._handle, self._command, edits, *operands, *parts, _lay_out))


def run_without_graph(command: str) -> tuple[str, str]:
    return _finish(*_core.run_job_without_graph(command, False, None, None, None, (), (), (), (), _lay_out))


def _finish(error: Exception | None, text: str, data: str, messages: str, dump: str) -> tuple[str, str]:
    if dump:
        print(dump, end="", file=sys.stderr)
    # Each is a warning, a note, a detail of the error, or a fault that `check` lists.
    lines = [(message[0], message[1:]) for message in messages.split("\0")[:-1]]
    for kind, line in lines:
        if kind == "W":
            warn(_with_keywords(line))
        elif kind == "N":
            logging.getLogger("graft").info("%s", line)
    listed = "".join(line + "\n" for kind, line in lines if kind in "DF")
    if error is None:
        return listed + text, data
    error.args = (listed + _with_keywords(str(error)),)
    raise error
