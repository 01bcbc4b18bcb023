"""Regions, nodes and tensors. Each is only a reference, so it always shows the graph as it is now."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

from . import _core, _values
from ._errors import ArgumentError, BusyError, Error, NotFoundError, StaleError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike, NDArray

_Id = TypeVar("_Id")


@contextmanager
def transaction(handle: _core.Handle) -> Iterator[None]:
    serial = _core.begin(handle)
    keeps = False
    try:
        yield
        keeps = True
    finally:
        if not _core.is_closed(handle):
            _core.end(handle, serial, keeps)


class _Part(Generic[_Id]):
    __slots__ = ("_handle", "_id")

    def __init__(self, handle: _core.Handle, identity: _Id) -> None:
        self._handle = handle
        self._id = identity

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and (other._handle, other._id) == (self._handle, self._id)

    def __hash__(self) -> int:
        return hash((self._handle, self._id))

    def __repr__(self) -> str:
        try:
            text = self._describe()
        except StaleError:
            text = "(closed)" if _core.is_closed(self._handle) else "(removed)"
        except BusyError:
            text = "(busy)"
        return f"<graft.{type(self).__name__} {text}>"

    def _describe(self) -> str:
        raise NotImplementedError

    def _id_of(self, part: _Part[Any], kind: type[_Part[Any]]) -> Any:
        if not isinstance(part, kind):
            raise TypeError(f"expected a graft.{kind.__name__}, not {part!r}")
        if part._handle is not self._handle:
            raise ArgumentError(f"{part!r} belongs to another graph")
        return part._id


class Tensor(_Part[tuple[int, int]]):
    """One output of a node, or an input of a region."""

    __slots__ = ()

    @property
    def name(self) -> str:
        """The name that finds it: its own in ONNX, and "node" or "node:1" in TensorFlow."""
        return _core.port_name(self._handle, self._id)

    @name.setter
    def name(self, name: str) -> None:
        _core.set_port_name(self._handle, self._id, name)

    @property
    def type(self) -> str | None:
        """The element type, such as "float32", or None if it is not known."""
        return _core.port_type(self._handle, self._id)

    @type.setter
    def type(self, value: str | DTypeLike) -> None:
        _core.set_port_type(self._handle, self._id, _values.type_name(value))

    @property
    def shape(self) -> tuple[int | str | None, ...] | None:
        """The inferred shape, or None for an unknown rank.

        Each size is a number, an expression such as "past+sequence", or None. Inference trusts a shape
        that you set.
        """
        sizes = _core.port_shape(self._handle, self._id)
        return None if sizes is None else tuple(sizes)

    @shape.setter
    def shape(self, shape: str | Iterable[int | str | None]) -> None:
        _core.set_port_shape(self._handle, self._id, _values.shape_text(shape))

    @property
    def producer(self) -> Node | None:
        """The node that gives it, or None for an input of a region."""
        node = _core.port_node(self._handle, self._id)
        return None if node is None else Node(self._handle, node)

    @property
    def readers(self) -> list[Node]:
        """The nodes that read it, once for each time that they do."""
        return [Node(self._handle, node) for node in _core.port_readers(self._handle, self._id)]

    @property
    def is_weight(self) -> bool:
        """Whether the model stores its value, so that `numpy` can give it."""
        return _core.port_is_weight(self._handle, self._id)

    def numpy(self) -> NDArray[Any]:
        """A weight's value, as a read-only view of the model that outlasts any edit, and `close`."""
        return _values.to_array(*_core.port_weight(self._handle, self._id))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        array = self.numpy()
        return array.astype(array.dtype if dtype is None else dtype, copy=bool(copy))

    def memoryview(self) -> memoryview:
        """The same without NumPy: the little-endian bytes, with elements of less than a byte packed."""
        data = _core.port_weight(self._handle, self._id)[2]
        if isinstance(data, list):
            raise ArgumentError(f'"{self.name}" holds strings, which only numpy() can give')
        return memoryview(data)

    def replace_uses(self, replacement: Tensor) -> None:
        """Makes all that reads this tensor read another, except the node that gives the other.

        An ONNX model's output keeps its name, unless the other has a name of its own.
        """
        _core.replace_port_uses(self._handle, self._id, self._id_of(replacement, Tensor))

    def _describe(self) -> str:
        try:
            type_name, shape = self.type, self.shape
        except Error:  # A broken graph has no shapes.
            type_name = shape = None
        return f"{self.name!r} {type_name or '?'}{'' if shape is None else _values.shape_text(shape)}"


class Attrs(MutableMapping[str, Any]):
    """A node's attributes. It lists those that the node has, and indexing also finds the op's defaults."""

    def __init__(self, node: Node) -> None:
        self._node = node

    def __getitem__(self, name: str) -> Any:
        node = self._node
        attr = _core.attr_value(node._handle, node._id, name)
        if attr[0] == "tensor" and node.is_constant:  # The data may be packed, or in another file.
            return node.outputs[0].numpy()
        return _values.to_value(*attr)

    def __setitem__(self, name: str, value: Any) -> None:
        node = self._node
        _core.set_attr(node._handle, node._id, _values.from_value(name, value, self._kind_of(name)))

    def __delitem__(self, name: str) -> None:
        if name not in self:
            raise NotFoundError(f'node "{self._node.name}" has no attribute "{name}"')
        _core.remove_attr(self._node._handle, self._node._id, name)

    def __iter__(self) -> Iterator[str]:
        return iter(_core.attr_names(self._node._handle, self._node._id))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __contains__(self, name: object) -> bool:
        return name in list(self)

    def __repr__(self) -> str:
        return repr(dict(self))

    def _kind_of(self, name: str) -> str | None:
        try:
            return _core.attr_value(self._node._handle, self._node._id, name)[0]
        except NotFoundError:
            return None


class Node(_Part[int]):
    """One operation. Setting a property edits the graph. Once the node is removed, any use of it raises."""

    __slots__ = ()

    @property
    def name(self) -> str:
        """Its name, or if it has none, that of its first output."""
        return _core.node_name(self._handle, self._id)

    @name.setter
    def name(self, name: str) -> None:
        _core.set_name(self._handle, self._id, name)

    @property
    def op(self) -> str:
        """Such as "Conv". An ONNX op of another domain has that before it: "com.microsoft.Gelu"."""
        return _core.node_op(self._handle, self._id)

    @op.setter
    def op(self, op: str) -> None:
        _core.set_op(self._handle, self._id, op)

    @property
    def opset(self) -> int:
        """The version of the op set that defines its op, or 0 in TensorFlow."""
        return _core.node_opset(self._handle, self._id)

    @property
    def device(self) -> str:
        """The device that it asks for, or ""."""
        return _core.node_device(self._handle, self._id)

    @device.setter
    def device(self, device: str) -> None:
        _core.set_device(self._handle, self._id, device)

    @property
    def attrs(self) -> Attrs:
        """Its attributes, as a mapping that you can edit."""
        return Attrs(self)

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        """The tensors that it reads. As in ONNX, an optional one that is left out is None."""
        ports = _core.node_inputs(self._handle, self._id)
        inputs: tuple[Any, ...] = tuple(port and Tensor(self._handle, port) for port in ports)
        return inputs

    @inputs.setter
    def inputs(self, inputs: Iterable[Tensor | str | None]) -> None:
        with transaction(self._handle):
            _core.set_inputs(self._handle, self._id, self.region._ports_of(inputs))

    @property
    def outputs(self) -> tuple[Tensor, ...]:
        """The tensors that it gives."""
        count = _core.node_facts(self._handle, self._id)[2]
        return tuple(Tensor(self._handle, (self._id, index)) for index in range(count))

    @property
    def controls(self) -> tuple[Node, ...]:
        """The nodes that it waits for without reading them."""
        return tuple(Node(self._handle, node) for node in _core.node_controls(self._handle, self._id))

    @property
    def region(self) -> Region:
        """The main region, function or body that it is in."""
        return Region(self._handle, _core.node_facts(self._handle, self._id)[0])

    @property
    def bodies(self) -> dict[str, Region]:
        """The regions nested in it, such as an If's "then_branch"."""
        bodies = (Region(self._handle, body) for body in _core.node_bodies(self._handle, self._id))
        return {body.name: body for body in bodies}

    @property
    def is_constant(self) -> bool:
        """Whether it holds a fixed value, as a Const or an initializer does."""
        return bool(_core.node_facts(self._handle, self._id)[1] & _core.GRAFT_TRAIT_CONSTANT)

    @property
    def is_stateful(self) -> bool:
        """Whether it reads or changes state, or has another effect."""
        return bool(_core.node_facts(self._handle, self._id)[1] & _core.GRAFT_TRAIT_STATEFUL)

    def set_input(self, index: int, tensor: Tensor | str | None) -> None:
        """Reconnects one input."""
        inputs: list[Tensor | str | None] = list(self.inputs)
        inputs[index] = tensor
        self.inputs = inputs

    def add_control(self, source: Node) -> None:
        """Makes it wait for another node."""
        _core.add_control(self._handle, self._id, self._id_of(source, Node))

    def remove_control(self, source: Node) -> None:
        """Stops it waiting for another node."""
        _core.remove_control(self._handle, self._id, self._id_of(source, Node))

    def add_body(self, name: str) -> Region:
        """Nests an empty region in it, under an attribute's name."""
        return Region(self._handle, _core.add_region(self._handle, self._id, name))

    def replace(
        self, op: str, inputs: Iterable[Tensor | str | None] = (), attrs: Mapping[str, Any] | None = None
    ) -> None:
        """Gives it another op, inputs and attributes. It keeps its names, readers, controls and device."""
        values = tuple(_values.from_value(key, value) for key, value in (attrs or {}).items())
        with transaction(self._handle):
            ports, waits = self.region._ports_of(inputs), tuple(node._id for node in self.controls)
            _core.replace_node(
                self._handle, self._id, op, "", self.device, ports, waits, values, len(self.outputs)
            )

    def replace_uses(self, replacement: Node) -> None:
        """Makes all that reads or waits for this node use another."""
        _core.replace_node_uses(self._handle, self._id, self._id_of(replacement, Node))

    def remove(self) -> None:
        """Removes it. This raises if another node still uses it."""
        _core.remove_nodes(self._handle, self._id)

    def _describe(self) -> str:
        inputs: Iterable[Tensor | None] = self.inputs
        return f"{self.name} = {self.op}({', '.join(each.name if each else '_' for each in inputs)})"


class Region(_Part[int]):
    """Nodes and the edges between them: a graph's main region, a function, or the body of a node."""

    __slots__ = ()

    def __eq__(self, other: object) -> bool:  # A graph is its own main region.
        return isinstance(other, Region) and (other._handle, other._id) == (self._handle, self._id)

    __hash__ = _Part.__hash__

    def __iter__(self) -> Iterator[Node]:
        return iter(self.nodes)

    @property
    def kind(self) -> Literal["main", "function", "body"]:
        """What sort of region it is."""
        return _core.region_facts(self._handle, self._id)[0]

    @property
    def name(self) -> str:
        """A function's name, or the attribute that holds a body."""
        return _core.region_facts(self._handle, self._id)[1]

    @property
    def owner(self) -> Node | None:
        """The node that a body is nested in."""
        node = _core.region_facts(self._handle, self._id)[2]
        return None if node is None else Node(self._handle, node)

    @property
    def nodes(self) -> list[Node]:
        """A new list of its nodes in stored order, without ONNX's initializers."""
        return self._nodes_with(_core.GRAFT_TRAIT_IMPLICIT, 0)

    @property
    def weights(self) -> dict[str, Tensor]:
        """The outputs of its constants and initializers, by name."""
        nodes = self._nodes_with(_core.GRAFT_TRAIT_CONSTANT, _core.GRAFT_TRAIT_CONSTANT)
        return {tensor.name: tensor for node in nodes for tensor in node.outputs}

    @property
    def inputs(self) -> list[Tensor]:
        """The tensors that callers feed. Those of a GraphDef are its placeholders."""
        return self._ends(outputs=False)

    @property
    def outputs(self) -> list[Tensor]:
        """The tensors that callers fetch. Those of a GraphDef are the ones that nothing reads."""
        return self._ends(outputs=True)

    def sorted_nodes(self) -> list[Node]:
        """Its nodes, with each producer before its readers."""
        return [Node(self._handle, node) for node in _core.region_order(self._handle, self._id)]

    def node(self, name: str) -> Node:
        """Finds a node by its name."""
        node = _core.find_node(self._handle, self._id, name)
        if node is None:
            import difflib

            nearest = difflib.get_close_matches(name, [each.name for each in self.nodes[:10000]], 1)
            raise NotFoundError(
                f'there is no node "{name}"' + "".join(f'; did you mean "{n}"?' for n in nearest)
            )
        return Node(self._handle, node)

    def tensor(self, name: str) -> Tensor:
        """Finds a tensor by its own name, by "node:index", or by "node" for its first output."""
        return Tensor(self._handle, _core.find_port(self._handle, self._id, name))

    def add_node(
        self,
        op: str,
        inputs: Iterable[Tensor | str | None] = (),
        attrs: Mapping[str, Any] | None = None,
        *,
        name: str = "",
        outputs: int | Iterable[str] = 1,
        controls: Iterable[Node] = (),
        device: str = "",
    ) -> Node:
        """Adds a node. `outputs` gives their names, or their number where the op leaves it open.

        If neither the node nor its outputs are named, it gets a name such as "Relu_12".
        """
        if isinstance(outputs, str):
            outputs = [outputs]
        names = [] if isinstance(outputs, int) else list(outputs)
        count = outputs if isinstance(outputs, int) else len(names)
        label = name if name or names else None
        waits = tuple(self._id_of(node, Node) for node in controls)
        values = tuple(_values.from_value(key, value) for key, value in (attrs or {}).items())
        with transaction(self._handle):
            ports = self._ports_of(inputs)
            node = _core.add_node(self._handle, self._id, op, label, device, ports, waits, values, count)
            for index, output in enumerate(names):
                _core.set_port_name(self._handle, (node, index), output)
        return Node(self._handle, node)

    def add_constant(self, name: str, value: ArrayLike) -> Tensor:
        """Adds a copy of an array, as an initializer in ONNX or a Const in TensorFlow."""
        return Tensor(
            self._handle, _core.add_constant(self._handle, self._id, name, _values.from_array(value))
        )

    def add_input(
        self, name: str, type: str | DTypeLike, shape: str | Iterable[int | str | None] | None = None
    ) -> Tensor:
        """Declares one more input. A GraphDef has none of these: add a Placeholder node to it."""
        with transaction(self._handle):
            port = _core.add_argument(self._handle, self._id, name, _values.type_name(type))
            if shape is not None:
                _core.set_port_shape(self._handle, port, _values.shape_text(shape))
        return Tensor(self._handle, port)

    def add_output(self, tensor: Tensor | str) -> None:
        """Declares one more output."""
        with transaction(self._handle):
            _core.add_result(self._handle, self._id, *self._ports_of([tensor]))

    def remove_nodes(self, nodes: Iterable[Node]) -> None:
        """Removes nodes, which may read each other. This raises if a node that stays uses one of them."""
        _core.remove_nodes(self._handle, *(self._id_of(node, Node) for node in nodes))

    def _nodes_with(self, mask: int, traits: int) -> list[Node]:
        return [Node(self._handle, node) for node in _core.region_nodes(self._handle, self._id, mask, traits)]

    def _ends(self, outputs: bool) -> list[Tensor]:
        ports = _core.region_ends(self._handle, self._id, outputs)
        return [Tensor(self._handle, port) for port in ports if port]

    def _ports_of(self, tensors: Iterable[Tensor | str | None]) -> tuple[tuple[int, int] | None, ...]:
        if isinstance(tensors, str):
            tensors = [tensors]
        return tuple(None if tensor is None else self._port_of(tensor) for tensor in tensors)

    def _port_of(self, tensor: Tensor | str) -> tuple[int, int]:
        port: tuple[int, int] = self._id_of(
            self.tensor(tensor) if isinstance(tensor, str) else tensor, Tensor
        )
        if self.kind == "body" and _core.node_facts(self._handle, port[0])[0] != self._id:
            return _core.capture(self._handle, self._id, port)
        return port

    def _describe(self) -> str:
        return f"{self.kind} {self.name!r}, {len(self.nodes)} nodes"
