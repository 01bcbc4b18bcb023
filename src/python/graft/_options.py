"""The keywords that several methods share. Each is the command's option of that name: see docs/command.md."""

import functools
import inspect
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypedDict, TypeVar, cast

from ._nodes import Node, Tensor

Path = str | os.PathLike[str]
Names = str | Iterable[str | Node | Tensor]
Bytes = int | float | str  # A number, or a text such as "64M".


@dataclass(frozen=True)
class Refusal:
    """A false answer from `supports` or `accepts`, with a reason for the report."""

    reason: str

    def __bool__(self) -> bool:
        return False


Supports = Callable[[Node], object]
Accepts = Callable[[list[Node]], object]


class Backend:
    """A back end that Python code describes.

    `base` is a back-end file, or the name of a description that ships with graft. The other keywords are the
    keys of such a file, such as `name`, `ops` and `rules`, and replace those of `base`. `supports` is asked
    about each node that the keys allow, and `accepts` about the nodes of each finished segment.
    """

    def __init__(
        self,
        base: Path | None = None,
        *,
        supports: Supports | None = None,
        accepts: Accepts | None = None,
        **keys: Any,
    ) -> None:
        self.base = None if base is None else os.fspath(base)
        self.supports = supports
        self.accepts = accepts
        self.keys = keys

    def __repr__(self) -> str:
        keywords = {"base": self.base, **self.keys, "supports": self.supports, "accepts": self.accepts}
        return f"graft.Backend({', '.join(f'{k}={v!r}' for k, v in keywords.items() if v is not None)})"


AnyBackend = Path | Backend | Mapping[str, Any]


class SizeOptions(TypedDict, total=False):
    """`shapes={"image": (1, 3, 224, 224)}` and `dims={"batch": 1, "sequence": (1, 2048)}`."""

    shapes: Mapping[str, str | Sequence[int | str | None]] | None
    dims: str | Mapping[str, int | str | tuple[int, int]] | None


class InterfaceOptions(SizeOptions, total=False):
    """The tensors that must stay feedable, and those that are fetched together."""

    inputs: Names | None
    outputs: Names | None


class SimplifyOptions(InterfaceOptions, total=False):
    """The keywords of `Graph.simplify`."""

    backend: AnyBackend | Sequence[AnyBackend] | None
    ops: str | Iterable[str] | None
    except_: str | Iterable[str] | None
    supports: Supports | None
    accepts: Accepts | None
    exact: bool
    skip: str | Iterable[str] | None


class PlanOptions(SimplifyOptions, total=False):
    """The keywords of `Graph.plan` and `Graph.partition`."""

    simplify: bool
    name: str | None
    stateful: bool
    engine: bool
    strategy: Literal["fewest", "connected"] | None
    pin: Names | Mapping[str, str | None] | None
    group: str | Iterable[Names] | None
    split_quantized: bool
    min_size: int | None
    max_size: int | None
    max_segments: int | None
    max_weights: Bytes | None
    max_activations: Bytes | None
    stages: int | None
    balance: Literal["time", "weights"] | None
    link: Bytes | None
    times: Path | Mapping[str, float] | None


class DrawOptions(PlanOptions, total=False):
    """The keywords of `Graph.draw` and `Graph.picture`."""

    detail: Literal["nodes", "segments"] | None


class FreezeOptions(InterfaceOptions, total=False):
    """Which signature of a SavedModel is meant, and where its variables are if not beside it."""

    signature: str | None
    checkpoint: Path | None


class ExtractOptions(FreezeOptions, total=False):
    """`types` is for the tensors at a cut whose types the model does not tell."""

    types: Mapping[str, Any] | None


class SplitOptions(PlanOptions, ExtractOptions, total=False):
    """The keywords of `Graph.split`."""


_Method = TypeVar("_Method", bound=Callable[..., Any])


def keywords(group: Any) -> Callable[[_Method], _Method]:
    """Spells out a method's `**options` for help() and for completion, and refuses any other keyword."""

    def decorate(method: _Method) -> _Method:
        signature = inspect.signature(method)
        *own, _ = signature.parameters.values()
        shared = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=False if hint is bool else None)
            for name, hint in group.__annotations__.items()
        ]
        signature = signature.replace(parameters=own + shared)

        @functools.wraps(method)
        def checked(*arguments: Any, **options: Any) -> Any:
            for name in options.keys() - signature.parameters.keys():
                import difflib

                nearest = difflib.get_close_matches(name, signature.parameters, 1)
                hint = "".join(f"; did you mean {each!r}?" for each in nearest)
                raise TypeError(f"{method.__name__}() got an unexpected keyword argument {name!r}{hint}")
            return method(*arguments, **options)

        checked.__dict__["__signature__"] = signature
        return cast(_Method, checked)

    return decorate
