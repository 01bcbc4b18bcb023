"""Loading a model, and all that can be done with it as a whole."""

from __future__ import annotations

import importlib
import os
import pathlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, ExitStack
from typing import IO, TYPE_CHECKING, Any, Literal, NoReturn, Protocol

from . import _core, _jobs
from ._errors import ArgumentError, Error, NotFoundError
from ._jobs import Job
from ._nodes import Region, transaction
from ._options import (
    AnyBackend,
    DrawOptions,
    ExtractOptions,
    FreezeOptions,
    InterfaceOptions,
    Names,
    Path,
    PlanOptions,
    SimplifyOptions,
    SizeOptions,
    SplitOptions,
    keywords,
)
from ._reports import Check, Diff, Picture, Plan, Report, Simplification, Split, counted

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

Format = Literal["onnx", "graphdef", "metagraph", "savedmodel"]

# Each format's message, and the module that has its class.
_MESSAGES: dict[Format, tuple[str, str]] = {
    "onnx": ("ModelProto", "onnx"),
    "graphdef": ("GraphDef", "tensorflow.core.framework.graph_pb2"),
    "metagraph": ("MetaGraphDef", "tensorflow.core.protobuf.meta_graph_pb2"),
    "savedmodel": ("SavedModel", "tensorflow.core.protobuf.saved_model_pb2"),
}
_MOST_NODES_SHOWN = 1000  # Graphviz would keep a notebook waiting.


class Message(Protocol):
    def SerializeToString(self) -> bytes: ...


class Graph(Region):
    """A model in memory, from `graft.load`. It is also its own main region.

    A method that changes it does so in place, and one that raises leaves it as it was.
    """

    __slots__ = ("__weakref__", "_label")

    def __init__(self, handle: _core.Handle, label: str) -> None:
        if not isinstance(handle, _core.Handle):
            raise TypeError("graft.load() and graft.create() make graphs")
        super().__init__(handle, _core.regions(handle)[0])
        self._label = label

    # ---- The command's jobs ----

    @keywords(SimplifyOptions)
    def simplify(self, **options: Unpack[SimplifyOptions]) -> Simplification:
        """Folds constants and shape arithmetic, and removes what does nothing.

        With a back end, it also rewrites ops into those that the back end has.
        """
        return Simplification(*self._job("simplify", options).run(edits=True))

    @keywords(PlanOptions)
    def plan(
        self, *, why: Names | None = None, suggest: int | None = None, **options: Unpack[PlanOptions]
    ) -> Plan:
        """Finds the fewest segments that the back ends can take, and changes nothing."""
        return Plan(*self._job("partition", options, why=why, suggest=suggest).run())

    @keywords(PlanOptions)
    def partition(
        self, *, why: Names | None = None, suggest: int | None = None, **options: Unpack[PlanOptions]
    ) -> Plan:
        """Plans, and replaces each segment with one call."""
        return Plan(*self._job("partition", options, why=why, suggest=suggest).run(edits=True))

    @keywords(SplitOptions)
    def split(self, folder: Path, **options: Unpack[SplitOptions]) -> Split:
        """Plans, and writes one model for each stage, with plan.json. The graph stays as it is."""
        return Split(*self._job("split", options, output=_output(folder)).run(), pathlib.Path(folder))

    @keywords(ExtractOptions)
    def extract(self, **options: Unpack[ExtractOptions]) -> None:
        """Cuts the graph down to what lies between `inputs` and `outputs`."""
        self._job("extract", options).run(edits=True)

    @keywords(FreezeOptions)
    def freeze(self, **options: Unpack[FreezeOptions]) -> Report:
        """Makes a TensorFlow model one GraphDef, with its variables as constants."""
        return Report(*self._job("freeze", options).run(edits=True))

    @keywords(InterfaceOptions)
    def run(
        self,
        pipeline: str | Callable[[Graph], object] | Iterable[str | Callable[[Graph], object]],
        *,
        passes: Mapping[str, Callable[..., object]] | None = None,
        backends: Iterable[AnyBackend] = (),
        verify: bool = False,
        dump: bool = False,
        **options: Unpack[InterfaceOptions],
    ) -> Report:
        """Runs passes, such as "sort, partition(except=[Softmax])", or a list of such texts and functions.

        A function gets the graph, and may edit it. The text can name those in `passes`, whose other
        parameters are their options, and `backend=NAME` in it can name one of `backends`.
        """
        functions, steps = dict(passes or {}), []
        for step in [pipeline] if isinstance(pipeline, str) or callable(pipeline) else pipeline:
            if not isinstance(step, str):
                name = getattr(step, "__name__", "")
                name = name if name.isidentifier() and name.isascii() else "function"
                while functions.setdefault(name, step) is not step:
                    name += "_"
                step = name
            steps.append(step)
        job = self._job("run", options, passes=", ".join(steps), verify=verify, dump=dump)
        for name, function in functions.items():
            job.add_pass(name, function, self)
        for backend in backends:
            job.add_backend(backend)
        return Report(*job.run(edits=True))

    def rewrite(self, rules: str) -> dict[str, int]:
        """Applies rules, as docs/rewrite.md writes them, until none fires. Gives how often each one did."""
        return dict(_core.rewrite(self._handle, rules))

    @keywords(SizeOptions)
    def set_sizes(self, **options: Unpack[SizeOptions]) -> None:
        """Sets inputs' shapes, and fixes, equates or bounds their named sizes."""
        self._job("convert", options).run(edits=True)

    @keywords(SizeOptions)
    def info(self, *, list_shapes: bool = False, **options: Unpack[SizeOptions]) -> Report:
        """Describes the model's size, inputs, outputs and ops, and with `list_shapes` every tensor."""
        return Report(*self._job("info", options, list_shapes=list_shapes).run())

    @keywords(SizeOptions)
    def check(self, **options: Unpack[SizeOptions]) -> Check:
        """Lists the model's problems. The result is true if there are none."""
        return Check(*self._job("check", options).run())

    @keywords(SizeOptions)
    def diff(self, other: Graph, *, limit: int | None = None, **options: Unpack[SizeOptions]) -> Diff:
        """Compares two models and their weights. It lists `limit` differences: 20 if None, and all if 0."""
        if not isinstance(other, Graph):
            raise TypeError(f"expected a graft.Graph, not {type(other).__name__}")
        with ExitStack() as locks:
            # In a fixed order, or two threads that compare the same graphs could wait for each other.
            for handle in sorted((self._handle, other._handle), key=id):
                locks.enter_context(transaction(handle))
            return Diff(*self._job("diff", options, limit=limit).run(other=(other._label, other._handle)))

    @keywords(DrawOptions)
    def draw(self, path: Path, **options: Unpack[DrawOptions]) -> None:
        """Writes a .dot file or, with Graphviz, a .svg file. With a back end, it shows the segments."""
        self._job("draw", options, output=_output(path)).run()

    @keywords(DrawOptions)
    def picture(self, format: Literal["svg", "dot"] = "svg", **options: Unpack[DrawOptions]) -> Picture:
        """The same drawing in memory, for a notebook."""
        if format not in ("svg", "dot"):
            raise ArgumentError(f'format: expected "svg" or "dot", not {format!r}')
        return Picture(*self._job("draw", options, output="." + format).run())

    # ---- Ways out ----

    def save(self, path: Path) -> None:
        """Writes the model and the files that go with it, as text if the name ends in .pbtxt.

        The old file is replaced whole or not at all, and may be the one that the graph came from.
        """
        _core.save(self._handle, os.fsencode(path))

    def to_bytes(self, *, text: bool = False) -> bytes:
        """The model's one message, serialized, or in protobuf's text format."""
        return _core.to_bytes(self._handle, text)

    def to_proto(self) -> Any:
        """The model as an onnx.ModelProto, or as TensorFlow's GraphDef, MetaGraphDef or SavedModel."""
        name, module = _MESSAGES[self.format]
        return getattr(importlib.import_module(module), name).FromString(self.to_bytes())

    def to_notation(self, *, brief: bool = True) -> str:
        """The graph as text, a node to a line. If `brief`, large tensors' data is left out."""
        return _core.to_notation(self._handle, brief).decode(errors="surrogateescape")

    # ---- The whole graph ----

    @property
    def format(self) -> Format:
        """The format that it is saved in."""
        return _core.format(self._handle)

    @property
    def regions(self) -> list[Region]:
        """The main region, and every function and body."""
        return [Region(self._handle, region) for region in _core.regions(self._handle)]

    @property
    def functions(self) -> dict[str, Region]:
        """Its functions, by name."""
        return {region.name: region for region in self.regions if region.kind == "function"}

    def add_function(self, name: str) -> Region:
        """Adds an empty function."""
        return Region(self._handle, _core.add_region(self._handle, None, name))

    def remove_function(self, name: str) -> None:
        """Removes a function, without looking for its callers."""
        if (function := self.functions.get(name)) is None:
            raise NotFoundError(f'there is no function "{name}"')
        _core.remove_function(self._handle, function._id)

    def parse(self, notation: str) -> None:
        """Adds the nodes and functions of a text, as docs/notation.md writes them."""
        _core.parse(self._handle, notation)

    def transaction(self) -> AbstractContextManager[None]:
        """For a `with` block whose edits are all undone if it raises. Other threads wait until it ends."""
        return transaction(self._handle)

    def close(self) -> None:
        """Frees the graph now, or as soon as no array of its weights is left. This is optional."""
        if not _core.is_closed(self._handle):
            _core.close(self._handle)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:  # Otherwise copy.copy would give the same graph again.
        raise TypeError("a Graph cannot be copied or pickled; load its file again, or load its to_bytes()")

    def _job(self, command: str, options: Mapping[str, Any], **more: Any) -> Job:
        return Job(command, self._handle, self._label, {**options, **more})

    def _describe(self) -> str:
        return f"{self._label!r}, {self.format}, {counted(_core.node_count(self._handle), 'node')}"

    def _repr_svg_(self) -> str | None:
        """A notebook falls back on `repr` if the graph is large, or Graphviz is missing."""
        try:
            return str(self.picture()) if _core.node_count(self._handle) <= _MOST_NODES_SHOWN else None
        except Error:
            return None


def _output(path: Path) -> str:
    """To a job, "-" is standard output and ".svg" is memory. Here they are files' names."""
    name = os.fsdecode(path)
    return os.path.join(os.curdir, name) if name in ("-", ".svg", ".dot") else name


def _format_of(message: object) -> Format:
    for format, (name, _) in _MESSAGES.items():
        if type(message).__name__ == name:
            return format
    raise TypeError(f"expected a path, bytes, a ModelProto or a GraphDef, not {type(message).__name__}")


def load(
    source: Path | bytes | bytearray | memoryview | IO[bytes] | Message,
    *,
    format: Format | None = None,
    tags: str | Iterable[str] | None = None,
    op_list: Path | bytes | Message = b"",
    allow_incomplete: bool = False,
    mmap: bool = False,
) -> Graph:
    """Loads a model from a path, a binary file, bytes, an onnx.ModelProto or a TensorFlow message.

    A path may be a SavedModel's folder, and `tags` then picks its meta graph. `format` is found from the
    contents unless it is given, and `op_list` is an OpList of more TensorFlow ops. `allow_incomplete` accepts
    missing producers and cycles, so that `check` can list them. `mmap` maps files instead of reading them,
    and so is only for files that nothing overwrites in place while the graph or its arrays exist.
    """
    label, is_path = "model", False
    if isinstance(source, str | os.PathLike):
        label, is_path = os.fsdecode(source), True
        # Saving looks for the files beside it again, perhaps from another working directory.
        data = os.fsencode(os.path.join(os.getcwd(), label) if label and not os.path.isabs(label) else label)
    elif isinstance(source, bytes | bytearray | memoryview):
        data = bytes(source)
    elif hasattr(source, "read"):
        data = source.read()
    else:
        format = format or _format_of(source)
        data = source.SerializeToString()
    if isinstance(op_list, str | os.PathLike):
        op_list = pathlib.Path(op_list).read_bytes()
    elif not isinstance(op_list, bytes):
        op_list = op_list.SerializeToString()
    if tags is not None and not isinstance(tags, str):
        tags = ",".join(tags)
    handle = _core.load(data, is_path, mmap, format, tags, op_list, allow_incomplete)
    chosen, count = _core.tags(handle)
    if count > 1 and tags is None:
        _jobs.warn(
            f'{label} has {count} meta graphs; this is the one tagged "{chosen}". `tags` picks another'
        )
    return Graph(handle, label)


def create(format: Format) -> Graph:
    """An empty model, to build on."""
    return Graph(_core.load(None, False, False, format, None, b"", False), "model")


def backends() -> dict[str, dict[str, Any]]:
    """The back-end descriptions that ship with graft, by name, as their files have them."""
    return Report(*_jobs.run_without_graph("backends")).data
