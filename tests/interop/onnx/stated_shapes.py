"""Compares the shapes that `infer-shapes` writes with those of a run."""

from collections.abc import Iterator

import models
import numpy as np
import onnx
import oracle

Dims = list[int | str | None]


def broadcast(a: int, b: int) -> int:
    return b if a == 1 else a


FUNCTIONS = {"__builtins__": {}, "min": min, "max": max, "broadcast": broadcast}


def dims_of(value: onnx.TypeProto) -> Dims | None:
    if not value.tensor_type.HasField("shape"):
        return None
    dims = value.tensor_type.shape.dim
    return [dim.dim_value if dim.HasField("dim_value") else dim.dim_param or None for dim in dims]


def graphs(model: onnx.ModelProto) -> Iterator[onnx.GraphProto]:
    yield model.graph
    for node in oracle.nodes(model):
        yield from oracle.bodies(node)


def stated(model: onnx.ModelProto) -> dict[str, onnx.TypeProto]:
    """Of every value but the inputs, in bodies and functions too."""
    lists = [function.value_info for function in model.functions]
    lists += [values for graph in graphs(model) for values in (graph.value_info, graph.output)]
    inputs = {value.name for value in model.graph.input}
    return {value.name: value.type for values in lists for value in values if value.name not in inputs}


def stripped(model: onnx.ModelProto) -> onnx.ModelProto:
    """A copy whose main graph and functions state the shapes of the inputs alone."""
    result = onnx.ModelProto()
    result.CopyFrom(model)
    for holder in (result.graph, *result.functions):
        del holder.value_info[:]
    for value in result.graph.output:
        if value.type.HasField("tensor_type"):
            value.type.tensor_type.ClearField("shape")
    return result


def infer(graft, model: onnx.ModelProto) -> onnx.ModelProto:
    return oracle.as_model(graft.rewrite("run", model, "--passes", "infer-shapes", suffix=".onnx"))


def symbols(model: onnx.ModelProto, feeds: dict) -> dict[str, int]:
    """The sizes that the feeds give to the names in the inputs' shapes."""
    return {
        dim: size
        for value in model.graph.input
        if value.name in feeds and dims_of(value.type)
        for dim, size in zip(dims_of(value.type), np.shape(feeds[value.name]), strict=True)
        if isinstance(dim, str)
    }


def size_of(dim: int | str | None, sizes: dict[str, int]) -> int | None:
    """None if the size does not follow from the inputs."""
    if not isinstance(dim, str) or dim in sizes:
        return sizes.get(dim, dim)
    try:
        return eval(dim, FUNCTIONS, sizes)
    except (NameError, SyntaxError):
        return None


def feeds_at(model: onnx.ModelProto, sizes: dict[str, int]) -> dict:
    inputs = model.graph.input
    return models.random_feeds(
        model, shapes={value.name: [size_of(dim, sizes) for dim in dims_of(value.type)] for value in inputs}
    )


def is_resolved(value: onnx.TypeProto | None, sizes: dict[str, int]) -> bool:
    dims = dims_of(value) if value else None
    return dims is not None and all(size_of(dim, sizes) is not None for dim in dims)


def fits(value: onnx.TypeProto, seen, sizes: dict[str, int]) -> bool:
    if value.HasField("optional_type"):
        return seen is None or fits(value.optional_type.elem_type, seen, sizes)
    if value.HasField("sequence_type"):
        return all(fits(value.sequence_type.elem_type, item, sizes) for item in seen)
    dims = dims_of(value)
    return dims is None or (
        len(dims) == np.ndim(seen)
        and all(size_of(dim, sizes) in (None, size) for dim, size in zip(dims, np.shape(seen), strict=True))
    )


def assert_agrees(claims: dict[str, onnx.TypeProto], values: dict, sizes: dict[str, int]) -> None:
    for name, seen in values.items():
        assert name not in claims or fits(claims[name], seen, sizes), (
            f"{name} is stated as {dims_of(claims[name]) or claims[name]}, but with {sizes} it is "
            f"{[np.shape(item) for item in seen] if isinstance(seen, list) else np.shape(seen)}"
        )


def exposed(model: onnx.ModelProto) -> onnx.ModelProto:
    """A copy whose outputs are all that the main graph's nodes give, but for constants."""
    result = stripped(model)
    outputs = {value.name for value in model.graph.output}
    names = [name for node in model.graph.node if node.op_type != "Constant" for name in node.output]
    result.graph.output.extend(
        onnx.ValueInfoProto(name=name) for name in names if name and name not in outputs
    )
    return result


def check(graft, model: onnx.ModelProto, *feeds: dict) -> dict[str, Dims | None]:
    """Infers, and compares with each run. The result must run too. Gives the unresolved tensors."""
    inferred = infer(graft, model)
    claims = stated(inferred)
    runs = [dict(run) for run in oracle.run_each(exposed(model), feeds, False)]
    for given, values, again in zip(feeds, runs, oracle.run_each(inferred, feeds, False), strict=True):
        assert_agrees(claims, values, symbols(model, given))
        assert_agrees(claims, dict(again), symbols(model, given))
    sizes = symbols(model, feeds[0])
    return {
        name: dims_of(claims[name]) if name in claims else None
        for name, value in runs[0].items()
        if isinstance(value, np.ndarray) and not is_resolved(claims.get(name), sizes)
    }
