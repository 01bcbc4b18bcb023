"""Simplifies ONNX and TensorFlow models, and cuts them into the fewest segments that a back end can take.

    model = graft.load("bert.onnx")
    model.simplify(dims={"batch": 1, "sequence": 128}, backend="qnn")
    print(model.plan(backend="qnn"))
    model.split("stages", backend="qnn")

`help(graft.Graph)` lists what a model can do, and docs/python.md is the manual.
"""

from ._core import VERSION
from ._errors import (
    ArgumentError,
    BusyError,
    Error,
    FileError,
    ForbiddenFileError,
    GraftWarning,
    InvalidError,
    LimitError,
    MissingFileError,
    NotFoundError,
    StaleError,
    UnsupportedError,
)
from ._graph import Graph, backends, create, load
from ._nodes import Attrs, Node, Region, Tensor
from ._options import Backend, PlanOptions, Refusal, SimplifyOptions
from ._reports import Check, Diff, LeftOut, Picture, Plan, Report, Segment, Simplification, Split, Stage
from ._values import RawAttr, Shape, Type

__version__ = VERSION
__all__ = [
    "ArgumentError",
    "Attrs",
    "Backend",
    "BusyError",
    "Check",
    "Diff",
    "Error",
    "FileError",
    "ForbiddenFileError",
    "GraftWarning",
    "Graph",
    "InvalidError",
    "LeftOut",
    "LimitError",
    "MissingFileError",
    "Node",
    "NotFoundError",
    "Picture",
    "Plan",
    "PlanOptions",
    "RawAttr",
    "Refusal",
    "Region",
    "Report",
    "Segment",
    "Shape",
    "Simplification",
    "SimplifyOptions",
    "Split",
    "Stage",
    "StaleError",
    "Tensor",
    "Type",
    "UnsupportedError",
    "backends",
    "create",
    "load",
]

# Tracebacks then say graft.NotFoundError, as users write it.
for _class in (Error, GraftWarning, *Error.__subclasses__(), *FileError.__subclasses__()):
    _class.__module__ = __name__
