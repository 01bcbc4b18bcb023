"""Seeded graphs of ops that change shapes, run with sizes from 0 up. GRAFT_SHAPE_SEEDS sets how many."""

import os
import random

import inferred
import numpy as np
import tensorflow as tf

SEEDS = int(os.environ.get("GRAFT_SHAPE_SEEDS", "100"))
STEPS, RUNS = 8, 5
MASKS = ("begin", "end", "new_axis", "shrink_axis")


class Grower:
    """Adds one op, which reads `x` and perhaps `other`."""

    def __init__(self, rng: random.Random, x, rank: int, other) -> None:
        self.rng, self.x, self.rank, self.other = rng, x, rank, other

    def axis(self) -> int:
        return self.rng.randrange(-self.rank, self.rank)

    def size(self, low: int = 0):
        """A number, or something computed from a shape at run time."""
        rng = self.rng
        if rng.random() < 0.5:
            return tf.constant(rng.randint(low, 3))
        size = tf.raw_ops.Shape(input=rng.choice([self.x, self.other]))[rng.choice([0, -1])]
        forms = [
            lambda: size,
            lambda: size // 2,
            lambda: size + 1,
            lambda: size % 3,
            lambda: tf.minimum(size, 2),
        ]
        signed = [
            lambda: -size,
            lambda: (size - 3) // 2,
            lambda: tf.truncatediv(size - 3, 2),
            lambda: size - 2,
        ]
        return rng.choice(forms + signed if low < 0 else forms)()

    def sizes(self, count: int, low: int = 0):
        return tf.stack([self.size(low) for _ in range(count)])

    def strided_slice(self):
        rng, count = self.rng, self.rng.randint(1, self.rank)
        masks = {f"{name}_mask": rng.getrandbits(count) & rng.getrandbits(count) for name in MASKS}
        ellipsis = 1 << rng.randrange(count) if rng.random() < 0.3 else 0
        steps = [rng.choice([1, 1, 1, 2, -1, -2]) for _ in range(count)]
        begin, end = self.sizes(count, -4), self.sizes(count, -4)
        return tf.raw_ops.StridedSlice(
            input=self.x, begin=begin, end=end, strides=steps, ellipsis_mask=ellipsis, **masks
        )

    def reshape(self):
        shape = tf.raw_ops.Shape(input=self.x)
        forms = [[-1], [shape[0], -1], [-1, shape[-1]], [self.size(), -1], [shape[-1], 1, -1, self.size()]]
        return tf.reshape(self.x, self.rng.choice(forms))

    def window(self):
        rng, image = self.rng, self.x
        for _ in range(self.rank, 4):
            image = tf.expand_dims(image, rng.choice([0, -1]))
        size, step, padding = rng.randint(1, 3), rng.randint(1, 3), rng.choice(["SAME", "VALID"])
        image = tf.reduce_sum(image, -1, keepdims=True)
        shared = {"strides": [1, step, step, 1], "padding": padding}
        # The float32 convolutions that oneDNN takes over give an empty result the shape of their input.
        doubles = {"input": tf.cast(image, tf.float64), "filter": tf.ones([size, 2, 1, 2], tf.float64)}
        return rng.choice(
            [
                lambda: tf.cast(tf.raw_ops.Conv2D(**doubles, **shared), tf.float32),
                lambda: tf.cast(tf.raw_ops.DepthwiseConv2dNative(**doubles, **shared), tf.float32),
                lambda: tf.raw_ops.MaxPool(input=image, ksize=[1, size, 2, 1], **shared),
                lambda: tf.raw_ops.AvgPool(value=image, ksize=[1, size, 2, 1], **shared),
                lambda: tf.raw_ops.ExtractImagePatches(
                    images=image, ksizes=[1, size, 2, 1], rates=[1] * 4, **shared
                ),
                lambda: tf.raw_ops.ResizeNearestNeighbor(images=image, size=self.sizes(2)),
                lambda: tf.raw_ops.SpaceToBatchND(input=image, block_shape=[step], paddings=[self.sizes(2)]),
            ]
        )()

    def step(self):
        rng, x, rank, other, raw = self.rng, self.x, self.rank, self.other, tf.raw_ops
        return rng.choice(
            [
                self.strided_slice,
                self.strided_slice,
                self.strided_slice,
                self.reshape,
                self.reshape,
                self.window,
                self.window,
                lambda: x + other,
                lambda: tf.cast(raw.Equal(x=x, y=other, incompatible_shape_error=False), tf.float32),
                lambda: tf.slice(x, self.sizes(rank) // 2, self.sizes(rank, -1)),
                lambda: tf.concat([x, rng.choice([x, other])], self.axis()),
                lambda: tf.stack([x, x], self.axis()),
                lambda: tf.tile(x, self.sizes(rank)),
                lambda: raw.Pad(input=x, paddings=tf.reshape(self.sizes(2 * rank), [rank, 2])),
                lambda: raw.Transpose(x=x, perm=rng.sample(range(rank), rank)),
                lambda: tf.squeeze(x, rng.choice([None, [self.axis()]])),
                lambda: tf.expand_dims(x, self.axis()),
                lambda: tf.reduce_max(x, self.axis(), keepdims=rng.random() < 0.5),
                lambda: tf.split(x, 2, self.axis())[1],
                lambda: raw.SplitV(value=x, size_splits=[self.size(-1), -1], axis=self.axis(), num_split=2)[
                    1
                ],
                lambda: raw.GatherV2(params=x, indices=tf.range(self.size()), axis=self.axis()),
                lambda: tf.broadcast_to(x, tf.concat([self.sizes(1), raw.Shape(input=x)], 0)),
                lambda: tf.cast(tf.range(self.size(-3), self.size(-3), rng.choice([1, 2, -1])), tf.float32),
                lambda: tf.fill(self.sizes(2), 1.0),
                lambda: tf.one_hot(tf.cast(x, tf.int32), self.size(), axis=rng.randint(-1, rank)),
                lambda: tf.cast(tf.where(x > 0.5), tf.float32),
                lambda: raw.BatchMatMulV2(x=x, y=rng.choice([x, other]), adj_y=True),
                lambda: raw.TopKV2(input=x, k=self.size())[0],
                lambda: tf.cast(
                    raw.BroadcastGradientArgs(s0=raw.Shape(input=x), s1=raw.Shape(input=other))[0], tf.float32
                ),
            ]
        )()


def grow(seed: int) -> tuple[tf.Graph, list[dict]]:
    """The graph, and for each run the tensors that TensorFlow could compute."""
    rng = random.Random(seed)
    shapes = [[rng.choice([None, None, 1, 2, 4]) for _ in range(rng.randint(1, 3))] for _ in range(2)]
    with tf.Graph().as_default() as graph:
        tensors = [tf.compat.v1.placeholder(tf.float32, shape) for shape in shapes]
        feeds = [
            {
                x: np.random.default_rng(seed).random([size or rng.randint(0, 5) for size in x.shape])
                for x in tensors
            }
            for _ in range(RUNS)
        ]
        ends = []
        for _ in range(STEPS):
            x, other = rng.choice(tensors[-3:]), rng.choice(tensors)
            try:
                ends.append(Grower(rng, x, x.shape.rank, other).step())
            except ValueError:  # TensorFlow has found that the shapes cannot fit.
                continue
            if ends[-1].shape.rank in range(1, 5):
                tensors.append(ends[-1])
    runs = [{x.name: value for x, value in fed.items()} for fed in feeds]
    with inferred.session(graph) as session:
        for end in ends:
            ours = [tensor for tensor in upstream(end) if tensor.op.type != "Const"]
            call = session.make_callable({tensor.name: tensor for tensor in ours}, list(feeds[0]))
            for fed, values in zip(feeds, runs, strict=True):
                try:
                    values |= call(*fed.values())
                except tf.errors.OpError:
                    continue
    return graph, runs


def upstream(end: tf.Tensor) -> list[tf.Tensor]:
    found = [end]
    for tensor in found:
        found += [each for each in tensor.op.inputs if not any(each is seen for seen in found)]
    return found


def test_no_size_contradicts_a_run(graft):
    compared = 0
    for seed in range(SEEDS):
        graph, runs = grow(seed)
        said = inferred.tensors(graft, graph.as_graph_def())
        for values in runs:
            assert inferred.contradictions(said, values) == [], f"seed {seed}"
            compared += sum(said[name]["shape"] is not None for name in values)
    assert compared > 100 * SEEDS
