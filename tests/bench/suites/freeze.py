"""`freeze` of a Keras export, against `convert_variables_to_constants_v2` with its load and save.

graft's time is a whole process. TensorFlow's leaves out starting Python and importing it. The last
row is for a module with a layer for each of its variables.
"""

import functools
import sys
from collections.abc import Iterator
from pathlib import Path

from measure import Bench, cached, execute
from report import Row, bounded, speedup
from suites.scaling import TIME_BOUND

TARGET = 10
MEMORY_BUDGET_MB = 100
MOST_PEER_RUNS = 2  # Each takes several seconds.


def export(name: str, folder: Path) -> None:
    import tensorflow as tf

    tf.keras.utils.set_random_seed(1)
    getattr(tf.keras.applications, name)(weights=None).export(str(folder), verbose=False)


def export_layers(count: int, folder: Path) -> None:
    import tensorflow as tf

    module = tf.Module()
    module.scales = [tf.Variable([float(i)]) for i in range(count)]
    layers = tf.function(lambda x: functools.reduce(tf.multiply, module.scales, x))
    tf.saved_model.save(module, str(folder), layers.get_concrete_function(tf.TensorSpec([1])))


def layers_ms(bench: Bench, count: int) -> float:
    model = cached(bench.cache / "graphs" / f"layers_{count}", lambda folder: export_layers(count, folder))
    return bench.graft("freeze", model).ms


def peer_ms(bench: Bench, model: Path) -> float:
    script, target = Path(__file__).parents[1] / "freeze_peer.py", bench.scratch / "peer.pb"
    target.unlink(missing_ok=True)
    return float(execute(sys.executable, script, model, target).stdout)


def rows(bench: Bench) -> Iterator[Row]:
    name = "MobileNetV2" if bench.quick else "ResNet50"
    model = cached(bench.cache / "graphs" / name, lambda folder: export(name, folder))
    # A Keras export stores each weight twice, and only those that are frozen are mapped.
    frozen = bench.graft_json("freeze", model, "-o", bench.scratch / "out.pb")
    mapped_mb = (frozen["bytes"] + (model / "saved_model.pb").stat().st_size) / 1e6
    peer = min(peer_ms(bench, model) for _ in range(min(bench.repeats, MOST_PEER_RUNS)))
    yield speedup("Freeze, from file to file", name, bench.graft("freeze", model).ms, peer, TARGET)
    own_mb = max(bench.peak_mb("freeze", model) - mapped_mb, 0)
    yield bounded("Peak memory, less what is mapped", name, own_mb, MEMORY_BUDGET_MB, 1, "MB")
    few = bench.nodes // 200
    times = (layers_ms(bench, count) for count in (10 * few, few))
    yield bounded("Ten times the variables", f"{few:,} to {10 * few:,}", *times, TIME_BOUND)
