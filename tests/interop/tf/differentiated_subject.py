"""Random functions with hand-written gradients, in each kind of TensorFlow file; see random_jobs.Subject."""

import functools
import random
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

import engines
import numpy as np
import oracle
import stages
import tensorflow as tf
from gradient_models import KINDS, Unary, clipped, flipped, save, softplus
from random_jobs import Interface
from wrapped import SavedModel, all_nodes

v1 = tf.compat.v1
# In an imported graph, TensorFlow differentiates a call only if it has a gradient in C++ for each op.
UNARY = (tf.negative, tf.tanh, tf.sin, tf.cos, tf.sigmoid, tf.identity)
BINARY = (tf.add, tf.subtract, tf.multiply)


def twice(body: Unary, x: tf.Tensor) -> tf.Tensor:
    return v1.while_loop(lambda i, _: i < 2, lambda i, y: (i + 1, body(y)), (0, x))[1]


def grow(rng: random.Random, kind: str, values: list[tf.Tensor], count: int, place: str) -> tf.Tensor:
    """Adds nodes, and gives a value that depends on all of them."""

    def block(inner: str) -> Unary:
        seed = rng.random()  # It may be traced more than once.
        return lambda x: tf.tanh(grow(random.Random(seed), kind, [x], 3, inner))

    for _ in range(count):
        first, second, draw = rng.choice(values[-3:]), rng.choice(values), rng.random()
        op = rng.choice(UNARY)
        if draw < 0.3:
            made = [op(first)]
        elif draw < 0.5:
            made = [rng.choice(BINARY)(first, second)]
        elif draw < 0.6:
            made = [flipped(op, first)]
        elif draw < 0.7:
            made = [clipped(op, first) * factor for factor in (3, 4)]
        elif draw < 0.78 and (kind, place) != ("tf2", "branch"):  # TensorFlow cannot load that gradient.
            made = [tf.sin(softplus(first * 2))]
        elif (
            draw < 0.84 or place != "top" or kind == "graphdef"
        ):  # A GraphDef alone has no contexts for v1 flow.
            made = [tf.stop_gradient(first) * second]
        elif draw < 0.92:
            branches = (functools.partial(block("branch"), x) for x in (first, second))
            made = [v1.cond(tf.constant(rng.random() < 0.5), *branches)]
        elif kind == "tf2":
            function = tf.function(block("function"), autograph=False)
            made = [function(first), function(first) * 2]
        else:
            made = [twice(block("loop"), first)]
        values += made
    return sum(values[1:-1], values[-1])


class DifferentiatedSubject:
    passes = ("inline(all)", "lower", "simplify")
    flags = ("stateful", "engine")
    interface = Interface()
    run_apart = ()

    def __init__(self, seed: int, rules: str) -> None:
        rng = random.Random(f"function {seed}")
        self.kind, self.rules, size = rng.choice(list(KINDS)), rules, rng.randint(4, 12)
        self.suffix, self.folder = KINDS[self.kind], tempfile.TemporaryDirectory()
        has_variable = self.kind == "tf2" and rng.random() < 0.5
        weight = tf.Variable(rng.random()) if has_variable else 0.5
        self.saved = save(
            self.kind,
            lambda x: grow(random.Random(seed), self.kind, [x, x * weight], size, "top"),
            np.float32([rng.uniform(-1, 1) for _ in range(4)]),
            Path(self.folder.name),
            weight,
        )
        self.model = self.saved.path if self.saved.path.is_dir() else self.saved.path.read_bytes()
        self.cut = Interface() if self.kind == "tf2" else Interface(["x:0"], ["y:0"])

    def parse(self, model: bytes) -> tuple[object, oracle.GraphDef]:
        """The message, and the GraphDef within it."""
        if self.kind == "graphdef":
            return (oracle.as_graph(model),) * 2
        whole = (v1.MetaGraphDef if self.kind == "metagraph" else SavedModel).FromString(model)
        return whole, (whole if self.kind == "metagraph" else whole.meta_graphs[0]).graph_def

    def ops(self, model: bytes) -> list[str]:
        return sorted({node.op for node in all_nodes(self.parse(model)[1])})

    def node_names(self, model: bytes) -> list[str]:
        return sorted(node.name for node in self.parse(model)[1].node)

    def check(self, model: bytes | Path) -> list[str]:
        path = file = Path(self.folder.name, f"result{self.suffix}")
        if isinstance(model, Path):
            file = shutil.copytree(model, path) / "saved_model.pb"
            model = file.read_bytes()
        whole, graph = self.parse(model)
        engines.to_calls(graph)
        file.write_bytes(whole.SerializeToString())
        np.testing.assert_allclose(self.saved.run(path), self.saved.run(self.saved.path), 1e-3, 1e-4)
        return [f"with gradients, in a {self.kind} file"]

    def check_cut(self, run: Callable[[dict, stages.Runner], dict]) -> None:
        def run_file(path: Path, fetches: list[str], feeds: dict) -> list:
            graph = oracle.imported(engines.to_calls(oracle.as_graph(path.read_bytes())))
            with v1.Session(graph=graph, config=oracle.session_config(False)) as session:
                return session.run(fetches, feeds)

        actual = run({"x:0": self.saved.x}, run_file)["y:0"]
        np.testing.assert_allclose(actual, self.saved.run(self.saved.path)[0], 1e-4, 1e-5)
