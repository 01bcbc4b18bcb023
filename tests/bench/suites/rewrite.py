"""`fuse` and `layout` on a graph of residual blocks in which every convolution and matrix product matches.

Both sides are timed on a graph that is already in memory. TensorFlow's layout pass emits the ops without
metadata, as `mkl-native` does; `mkl` also adds a dummy for each plain input, and the conversions.
"""

import random
import struct
from collections.abc import Iterator

from graphs import DEVICE, DT_FLOAT, PRODUCER, attr, field
from measure import Bench
from report import Row, bounded, speedup

CHANNELS = 2
IMAGE = (1, 4, 4, CHANNELS)
FLOAT = {"T": field(6, DT_FLOAT)}
NHWC = {"data_format": field(2, b"NHWC")}
ONES = field(1, field(3, bytes([1, 1, 1, 1])))
WINDOW = FLOAT | NHWC | {"strides": ONES, "padding": field(2, b"SAME"), "explicit_paddings": field(1, b"")}
# The remapper aborts on an attribute that is left to its default.
CONV = WINDOW | {"dilations": ONES, "use_cudnn_on_gpu": field(5, True)}
MATMUL = FLOAT | {"transpose_a": field(5, False), "transpose_b": field(5, False)}


def shape(sizes: tuple[int, ...]) -> bytes:
    return b"".join(field(2, field(1, size)) for size in sizes)


class Network:
    def __init__(self) -> None:
        self.rng = random.Random(1)
        self.records: list[bytes] = []

    def add(self, op: str, inputs: list[bytes], attrs: dict[str, bytes]) -> bytes:
        name = f"model/block_{len(self.records) // 30}/{op}_{len(self.records) % 30}".encode()
        parts = [field(1, name), field(2, op.encode()), *(field(3, source) for source in inputs)]
        parts += [field(4, DEVICE), *(attr(key, attrs[key]) for key in sorted(attrs))]
        self.records.append(field(1, b"".join(parts)))
        return name

    def weights(self, *sizes: int) -> bytes:
        value = field(1, DT_FLOAT) + field(2, shape(sizes)) + field(5, struct.pack("<f", self.rng.random()))
        return self.add("Const", [], {"dtype": FLOAT["T"], "value": field(8, value)})

    def biased(self, source: bytes) -> bytes:
        return self.add("BiasAdd", [source, self.weights(CHANNELS)], FLOAT | NHWC)

    def conv(self, source: bytes) -> bytes:
        kernel = self.weights(1, 1, CHANNELS, CHANNELS)
        return self.biased(self.add("Conv2D", [source, kernel], CONV))

    def dense(self, source: bytes) -> bytes:
        return self.biased(self.add("MatMul", [source, self.weights(CHANNELS, CHANNELS)], MATMUL))


def residual(count: int) -> bytes:
    """A serialized GraphDef of about `count` nodes, stored in random order."""
    network = Network()
    add = network.add
    image, row = (
        add("Placeholder", [], {"dtype": FLOAT["T"], "shape": field(7, shape(sizes))})
        for sizes in (IMAGE, (1, CHANNELS))
    )
    while len(network.records) < count:
        inner = add("Relu", [network.conv(add("Relu", [network.conv(image)], FLOAT))], FLOAT)
        image = add("MaxPool", [add("AddV2", [image, network.conv(inner)], FLOAT)], WINDOW | {"ksize": ONES})
        row = add("Relu", [network.dense(row)], FLOAT)
    network.rng.shuffle(network.records)
    return b"".join([*network.records, field(4, field(1, PRODUCER))])


def rows(bench: Bench) -> Iterator[Row]:
    half, model = (
        bench.model(f"residual_{nodes}.pb", lambda nodes=nodes: residual(nodes))
        for nodes in (bench.nodes // 2, bench.nodes)
    )
    remapper, layout = (bench.tensorflow(phase, model).ms for phase in ("remapper", "mkl_layout"))
    for passes, peer, peer_ms, target in (
        ("fuse", "Grappler's remapper", remapper, 20),
        ("layout(preset=mkl-native)", "TensorFlow's MKL pass", layout, 5),
        ("layout(preset=mkl)", "TensorFlow's MKL pass", layout, 5),
    ):
        small, ours = (
            bench.graft("run", path, "--passes", passes).phases[passes.partition("(")[0]]
            for path in (half, model)
        )
        yield speedup(f"`{passes}`, against {peer}", model.stem, ours, peer_ms, target)
        yield bounded(f"`{passes}`, twice the nodes", model.stem, ours, small, 3)
