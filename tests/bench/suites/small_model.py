"""Loading a 10-node model from memory, partitioning it and freeing it, through the library.

Elapsed time, against a budget. The first call of a process also pays for paging in graft's code and tables.
"""

from collections.abc import Iterator

from measure import Bench, execute
from report import Row, bounded

BUDGET = 100
OPS = ("Relu", "Neg", "Tanh", "Erf", "Sigmoid", "Abs", "Erf", "Exp", "Sqrt")
TEXTS = {
    "GraphDef": "node { name: 't0' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } }"
    + "".join(
        f"node {{ name: 't{i + 1}' op: '{op}' input: 't{i}' attr {{ key: 'T' value {{ type: DT_FLOAT }} }} }}"
        for i, op in enumerate(OPS)
    ),
    "ONNX": "ir_version: 10 opset_import { version: 21 } graph { name: 'small' "
    + "".join(
        f"node {{ op_type: '{op}' input: 't{i}' output: 't{i + 1}' }}" for i, op in enumerate((*OPS, "Sin"))
    )
    + "input { name: 't0' type { tensor_type { elem_type: 1 } } }"
    + "output { name: 't10' type { tensor_type { elem_type: 1 } } } }",
}


def rows(bench: Bench) -> Iterator[Row]:
    program = bench.program("bench_small_model")
    for name, text in TEXTS.items():
        source, model = bench.scratch / "small.pbtxt", bench.scratch / "small.bin"
        source.write_text(text)
        execute(bench.binary, "convert", source, "-o", model)
        runs = [map(float, execute(program, model, "Erf").stdout.split()) for _ in range(bench.repeats)]
        first, later = map(min, zip(*runs, strict=True))
        yield bounded("First call of a process", name, first, BUDGET, 1, "µs")
        yield bounded("Later calls", name, later, BUDGET, 1, "µs")
