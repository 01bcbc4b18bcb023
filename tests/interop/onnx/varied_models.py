"""Random models with something for every pass: repeats, layers, quantized units and more outputs."""

from collections.abc import Callable

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from random_models import BINARY, SHAPE, Generator, Scope, described


class VariedGenerator(Generator):
    def makers(self, scope: Scope) -> list[Callable[[Scope], list[str]]]:
        more = [self.repeat, self.halves, self.layer, self.oddity, self.call]
        return super().makers(scope) + more + ([self.collecting_loop] if scope.depth < 2 else [])

    def weights(self, scope: Scope, value: np.ndarray) -> str:
        if scope.in_function or self.rng.random() < 0.5:
            return self.node(scope, "Constant", value=numpy_helper.from_array(value))[0]
        scope.initializers.append(numpy_helper.from_array(value, self.name()))
        return scope.initializers[-1].name

    def numbers(self, scope: Scope, *shape: int) -> str:
        values = np.random.default_rng(self.rng.getrandbits(32)).uniform(-1, 1, shape)
        return self.weights(scope, values.astype(np.float32))

    def repeat(self, scope: Scope) -> list[str]:
        op, first, second = self.rng.choice(BINARY), self.pick(scope), self.pick(scope)
        value, is_constant = numpy_helper.to_array(self.tensor()), self.rng.random() < 0.4
        operands = [self.weights(scope, value) if is_constant else second for _ in range(2)]
        return [self.node(scope, op, first, operand)[0] for operand in operands]

    def halves(self, scope: Scope) -> list[str]:
        both = self.node(scope, "Concat", self.pick(scope), self.pick(scope), axis=0)
        return self.node(scope, "Split", *both, outputs=2, num_outputs=2)

    def layer(self, scope: Scope) -> list[str]:
        """What `fuse` looks for. An inner value may have other readers."""
        x, draw = self.pick(scope), self.rng.randrange(3)
        if draw == 0:
            inner = self.node(scope, "MatMul", x, self.numbers(scope, 3, 3))
            made = self.node(scope, "Add", *inner, self.numbers(scope, *self.rng.choice([[], [3], SHAPE])))
        elif draw == 1:
            image = self.node(scope, "Reshape", x, self.weights(scope, np.int64([1, *SHAPE])))
            product = self.node(scope, "Conv", *image, self.numbers(scope, 2, 2, 1))
            active = self.node(scope, self.rng.choice(["Relu", "Tanh"]), *product)
            shape = self.weights(scope, np.int64(SHAPE))
            return self.node(scope, "Reshape", *active, shape)
        else:
            root, one, half = (self.weights(scope, np.array(each, np.float32)) for each in (2**0.5, 1, 0.5))
            inner = self.node(scope, "Erf", *self.node(scope, "Div", x, root))
            doubled = self.node(scope, "Mul", x, *self.node(scope, "Add", *inner, one))
            made = self.node(scope, "Mul", *doubled, half)
        return inner + made if self.rng.random() < 0.2 else made

    def oddity(self, scope: Scope) -> list[str]:
        x, draw = self.pick(scope), self.rng.randrange(3)
        if draw == 0:  # Too large to be copied.
            large = self.numbers(scope, 50, *SHAPE)
            sources = [large, *self.node(scope, "Mul", large, x)]
            return [self.node(scope, "Einsum", each, equation="kij->ij")[0] for each in sources]
        if draw == 1:
            scale = self.weights(scope, np.array(0.1, np.float32))
            return self.node(scope, "DequantizeLinear", *self.node(scope, "QuantizeLinear", x, scale), scale)
        return self.node(scope, "RandomUniformLike", x, seed=float(self.rng.randint(1, 2)))

    def collecting_loop(self, scope: Scope) -> list[str]:
        """It has no carried value, so all that it reads is captured."""
        step, going = self.name(), self.name()
        inner = scope.nested()
        outputs = [*map(described, self.results(inner, 1))]
        outputs.insert(0, described(*self.node(inner, "Identity", going), TensorProto.BOOL, []))
        inputs = [described(step, TensorProto.INT64, []), described(going, TensorProto.BOOL, [])]
        body = helper.make_graph(inner.nodes, "body", inputs, outputs, inner.initializers)
        trips = self.weights(scope, np.array(2))
        return self.node(scope, "Einsum", *self.node(scope, "Loop", trips, "", body=body), equation="kij->ij")
