"""Writes the .inc files beside this script. Run it with the newest onnx package installed.

An entry is a protobuf message, sorted by op and then by version, with the fields that onnx.h numbers.
An attribute is the offset of its declaration in attr_table.inc, where ops and versions share them.
Each output has a rule: steps that are tried in order until one applies, and a change to the type found.

ONNX Runtime changes its own ops without a new version, so pip fetches each of RUNTIME_RELEASES, and an entry
also has the op's EARLIER signatures. A signature's INPUTS are sets of slots that share one of a set of types.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import onnx
from onnx import TensorProto

RUNTIME_RELEASES = ("1.24.2", "1.25.1", "1.26.0", "1.27.0", "1.28.0", "1.29.0", "1.30.0", "1.31.1", "1.32.0")

NAME, SINCE, OUTPUT, ATTR, SINGLE, FLOW, MIN_INPUTS, REQUIRED = range(1, 9)
INPUTS, MAX_OUTPUTS, EARLIER, KNOWN_UNTIL = range(9, 13)
SLOTS, TYPES = range(1, 3)
LAST_SLOT = 63  # Stands for all further ones.
IF, LOOP, SCAN, BATCHED_SCAN, MAP = range(1, 6)
FIXED, INPUT, INPUT_IF_KNOWN, FROM_ATTR, FROM_ITEMS, CHANGE, OPTIONAL = range(1, 8)
TO_SEQUENCE, TO_OPTIONAL, TO_ELEMENT, TO_PRESENT, TO_OTHER_LABEL = range(1, 6)
MAP_BIT, SEQUENCE_BIT = 1 << 8, 1 << 9

Step = tuple[int, int | str]
RUNTIME_DOMAIN = "com.microsoft"

FLOWS = {"If": IF, "Loop": LOOP, "Scan": SCAN, "SequenceMap": MAP}
RANDOM = ("Bernoulli", "Multinomial", "Random")
RUNTIME_RANDOM = ("Dropout", "Sampling", "Search", "EPContext", "Snpe")
COMMUTATIVE = {
    "Add",
    "Mul",
    "And",
    "Or",
    "Xor",
    "Equal",
    "Max",
    "Min",
    "BitwiseAnd",
    "BitwiseOr",
    "BitwiseXor",
}
TYPE_ATTRS = ("to", "dtype", "output_dtype", "output_datatype")
CLASSIFIER: list[Step] = [(FROM_ITEMS, "classlabels_strings"), (FIXED, TensorProto.INT64)]
OTHER_LABEL: list[Step] = [(CHANGE, TO_OTHER_LABEL), (INPUT, 0)]
ELEMENT: list[Step] = [(CHANGE, TO_ELEMENT), (INPUT, 0)]
SEQUENCE: list[Step] = [(CHANGE, TO_SEQUENCE), (INPUT, 0)]
# For first outputs whose type the constraints leave open, and no type attribute gives.
FIRST_OUTPUT: dict[str, list[Step]] = {
    "Bernoulli": [(INPUT, 0)],
    "CategoryMapper": OTHER_LABEL,
    "ConcatFromSequence": ELEMENT,
    "Constant": [
        (FROM_ATTR, "value"),
        (FROM_ATTR, "sparse_value"),
        *((FROM_ITEMS, f"value_{kind}{end}") for kind in ("float", "int", "string") for end in ("", "s")),
    ],
    "ConstantOfShape": [(FROM_ATTR, "value"), (FIXED, TensorProto.FLOAT)],
    "DequantizeLinear": [(INPUT, 1)],
    "DictVectorizer": ELEMENT,
    "EyeLike": [(INPUT, 0)],
    "LabelEncoder": [
        (FROM_ATTR, "values_tensor"),
        *((FROM_ITEMS, f"values_{kind}") for kind in ("strings", "int64s", "floats")),
    ],
    "LinearClassifier": CLASSIFIER,
    "Optional": [(CHANGE, TO_OPTIONAL), (INPUT, 0), (FROM_ATTR, "type")],
    "OptionalGetElement": [(CHANGE, TO_PRESENT), (INPUT, 0)],
    "Pack": [(FROM_ATTR, "output_type")],
    "QuantizeLinear": [(INPUT, 2), (FIXED, TensorProto.UINT8)],
    "RandomNormalLike": [(INPUT, 0)],
    "RandomUniformLike": [(INPUT, 0)],
    "SVMClassifier": CLASSIFIER,
    "SequenceAt": ELEMENT,
    "SequenceConstruct": SEQUENCE,
    "SequenceEmpty": [(CHANGE, TO_SEQUENCE), (FIXED, TensorProto.FLOAT)],
    "SplitToSequence": SEQUENCE,
    "TreeEnsembleClassifier": CLASSIFIER,
    "ZipMap": [(FIXED, SEQUENCE_BIT | MAP_BIT | TensorProto.FLOAT)],
}


def varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def field(number: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def allowed_types(schema: Any, type_str: str) -> list[str]:
    constraints = {each.type_param_str: each.allowed_type_strs for each in schema.type_constraints}
    return list(constraints.get(type_str, [type_str]))


def type_code(name: str) -> int:
    """0 for what is no tensor."""
    is_tensor = name.startswith("tensor(")
    return int(TensorProto.DataType.Value(name.removeprefix("tensor(")[:-1].upper())) if is_tensor else 0


def steps(schema: Any, index: int) -> list[Step]:
    output = schema.outputs[index]
    allowed = allowed_types(schema, output.type_str)
    if len(allowed) == 1 and type_code(allowed[0]):
        return [(FIXED, type_code(allowed[0]))]
    if not output.is_homogeneous:
        # An optimiser's outputs are its updated tensors, which start at input 2.
        return [(INPUT, 2)] if schema.name in ("Adagrad", "Adam", "Momentum") else []
    if (schema.name, schema.since_version) == ("LabelEncoder", 1):
        return OTHER_LABEL
    if schema.name == "LayerNormalization" and index:
        return [(FROM_ATTR, "stash_type")]
    by_attr: list[Step] = [(FROM_ATTR, name) for name in TYPE_ATTRS if name in schema.attributes]
    if schema.name in FIRST_OUTPUT:
        special = FIRST_OUTPUT[schema.name]
        changes = [step for step in special if step[0] == CHANGE]
        return changes + by_attr + special[len(changes) :]
    alike = [slot for slot, each in enumerate(schema.inputs) if each.type_str == output.type_str]
    return by_attr or [(INPUT_IF_KNOWN, slot) for slot in alike[:2]]


def limits(schema: Any) -> bytes:
    """What shows that a node is meant for another signature."""
    slots: dict[tuple[str, bool], int] = {}
    for slot, each in enumerate(schema.inputs):
        end = LAST_SLOT if each.option.name == "Variadic" else slot
        key = (each.type_str, each.is_homogeneous)
        slots[key] = slots.get(key, 0) | (2 << end) - (1 << slot)
    parts = []
    for (type_str, homogeneous), bits in slots.items():
        codes = {type_code(name) for name in allowed_types(schema, type_str)}
        types = field(TYPES, sum(1 << code for code in codes)) if homogeneous and 0 not in codes else b""
        parts.append(field(INPUTS, field(SLOTS, bits) + types))
    if 1 < schema.max_output <= len(schema.outputs):
        parts.append(field(MAX_OUTPUTS, schema.max_output))
    return b"".join(parts)


def details(schema: Any, declarations: list[bytes]) -> bytes:
    parts = []
    for index, output in enumerate(schema.outputs):
        rule = steps(schema, index) + [(OPTIONAL, 1)] * (output.option.name == "Optional")
        parts.append(field(OUTPUT, b"".join(field(*step) for step in rule)))
    for name, attr in sorted(schema.attributes.items()):
        declared = onnx.AttributeProto()
        declared.CopyFrom(attr.default_value)
        declared.name, declared.type = name, int(attr.type)
        record = field(ATTR, declared.SerializeToString())
        if record not in declarations:
            declarations.append(record)
        # In C, each ends in a NUL.
        parts.append(field(ATTR, sum(len(each) + 1 for each in declarations[: declarations.index(record)])))
        if attr.required:
            parts.append(field(REQUIRED, name))
    if schema.min_input:
        parts.append(field(MIN_INPUTS, schema.min_input))
    if schema.max_output == 1:
        parts.append(field(SINGLE, 1))
    if schema.name in FLOWS:
        batched = (schema.name, schema.since_version) == ("Scan", 8)
        parts.append(field(FLOW, BATCHED_SCAN if batched else FLOWS[schema.name]))
    return b"".join(parts)


def traits(schema: Any) -> str:
    foreign = isinstance(schema, SimpleNamespace)
    trains = schema.name == "Dropout" and "is_test" in schema.attributes
    expands = not foreign and schema.has_function and not schema.has_type_and_shape_inference_function
    has_defaults = any(attr.default_value.name for attr in schema.attributes.values())
    # A search finds the values of its bodies by name, and the runtime renames those in a function.
    searches = foreign and any(attr.type == onnx.AttributeProto.GRAPH for attr in schema.attributes.values())
    holds = {
        "ONNX_TRAIT_FOREIGN": foreign,
        "ONNX_TRAIT_NEEDS_DEFAULTS": (foreign or expands) and has_defaults,
        "GRAFT_TRAIT_RANDOM": schema.name.endswith(RUNTIME_RANDOM)
        if foreign
        else schema.name.startswith(RANDOM) or trains,
        "GRAFT_TRAIT_COMMUTATIVE": schema.name in COMMUTATIVE and "broadcast" not in schema.attributes,
        "GRAFT_TRAIT_CONSTANT": schema.name == "Constant",
        "GRAFT_TRAIT_IDENTITY": schema.name == "Identity",
        "GRAFT_TRAIT_QUANTIZE": schema.name == "QuantizeLinear",
        "GRAFT_TRAIT_DEQUANTIZE": schema.name == "DequantizeLinear",
        "GRAFT_TRAIT_IMMOVABLE": schema.name == "EPContext" or searches,
    }
    return " | ".join(trait for trait, held in holds.items() if held) or "0"


def runtime_schema(schema: Any) -> SimpleNamespace:
    """One of ONNX Runtime's own ops as plain data, with the fields named as the onnx package names them."""

    def parameter(each: Any) -> SimpleNamespace:
        option = SimpleNamespace(name=each.option.name)
        return SimpleNamespace(type_str=each.typeStr, is_homogeneous=each.isHomogeneous, option=option)

    def constraint(each: Any) -> SimpleNamespace:
        return SimpleNamespace(type_param_str=each.type_param_str, allowed_type_strs=each.allowed_type_strs)

    def attribute(each: Any) -> SimpleNamespace:
        default = onnx.AttributeProto.FromString(each._default_value)
        return SimpleNamespace(type=int(each.type), required=each.required, default_value=default)

    same = ("name", "domain", "since_version", "min_input", "max_output")
    return SimpleNamespace(
        **{key: getattr(schema, key) for key in same},
        inputs=[parameter(each) for each in schema.inputs],
        outputs=[parameter(each) for each in schema.outputs],
        type_constraints=[constraint(each) for each in schema.type_constraints],
        attributes={name: attribute(each) for name, each in schema.attributes.items()},
    )


def installed_runtime_schemas() -> list[SimpleNamespace]:
    from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema

    return [
        runtime_schema(each)
        for each in get_all_operator_schema()
        if each.domain in ("", RUNTIME_DOMAIN)
        and not each.deprecated
        and not onnx.defs.has(each.name, each.since_version, each.domain)
    ]


def schemas_of_release(release: str) -> list[SimpleNamespace]:
    """A process can load only one release."""
    with tempfile.TemporaryDirectory() as folder:
        install = ["install", "--quiet", "--no-deps", "--no-compile", "--target", folder]
        subprocess.run([sys.executable, "-m", "pip", *install, f"onnxruntime=={release}"], check=True)
        command = [sys.executable, __file__, "--dump"]
        return list(pickle.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": folder})))


def runtime_schemas() -> list[SimpleNamespace]:
    """The newest of each op, relaxed to allow what any release does, with those before it as `earlier`."""
    newest: dict[tuple[str, int], SimpleNamespace] = {}
    for release in RUNTIME_RELEASES:
        for schema in schemas_of_release(release):
            key = (full_name(schema), schema.since_version)
            before = newest.get(key)
            schema.earlier = [*before.earlier, before] if before else []
            if before:
                schema.min_input = min(schema.min_input, before.min_input)
                for name, attr in schema.attributes.items():
                    attr.required &= name in before.attributes and before.attributes[name].required
            newest[key] = schema
    return list(newest.values())


def signatures(schema: Any, declarations: list[bytes]) -> bytes:
    """The rest of the last entry of an op, for nodes of other releases or of versions yet to come."""
    if not isinstance(schema, SimpleNamespace):
        versions = onnx.defs.C.schema_version_map()
        return limits(schema) + field(KNOWN_UNTIL, versions[schema.domain][1])
    distinct = dict.fromkeys(details(each, declarations) + limits(each) for each in schema.earlier)
    distinct.pop(details(schema, declarations) + limits(schema), None)
    return limits(schema) + b"".join(field(EARLIER, each) for each in distinct)


def full_name(schema: Any) -> str:
    return f"{schema.domain}.{schema.name}".lstrip(".")


def c_literal(data: bytes) -> str:
    return '"' + "".join(chr(b) if bytes([b]).isalpha() or b in b"._" else f"\\{b:o}" for b in data) + '"'


def main() -> None:
    script = Path(__file__)
    sources = f"onnx {onnx.__version__} and ONNX Runtime {RUNTIME_RELEASES[0]} to {RUNTIME_RELEASES[-1]}"
    lines = [f"/* Generated by {script.name} from {sources}. Do not edit. */"]
    schemas: list[Any] = [*onnx.defs.get_all_schemas_with_history(), *runtime_schemas()]
    versions: dict[str, list[Any]] = {}
    for schema in sorted(schemas, key=lambda s: (full_name(s), s.since_version)):
        versions.setdefault(full_name(schema), []).append(schema)
    declarations: list[bytes] = []
    oldest: dict[str, int] = {}
    for name, history in versions.items():
        oldest[name] = len(lines) - 1
        entries: list[tuple[int, str, bytes]] = []
        for schema in history:
            entry = (schema.since_version, traits(schema), details(schema, declarations))
            if not entries or entry[1:] != entries[-1][1:]:
                entries.append(entry)
        for since, bits, data in entries:
            rest = signatures(history[-1], declarations) if since == entries[-1][0] else b""
            literal = c_literal(field(NAME, name) + field(SINCE, since) + data + rest)
            lines.append(f"OP({name.replace('.', '_')}_{since}, {bits}, {literal})")
    script.with_name("op_table.inc").write_text("\n".join(lines) + "\n", encoding="ascii")
    attrs = "".join(f"ATTR({number}, {c_literal(each)})\n" for number, each in enumerate(declarations))
    script.with_name("attr_table.inc").write_text(f"{lines[0]}\n{attrs}", encoding="ascii")
    index = textwrap.fill(", ".join(map(str, oldest.values())), 110)
    script.with_name("op_index.inc").write_text(f"{lines[0]}\n{index}\n", encoding="ascii")


if __name__ == "__main__":
    if sys.argv[1:] == ["--dump"]:
        pickle.dump(installed_runtime_schemas(), sys.stdout.buffer)
    else:
        main()
