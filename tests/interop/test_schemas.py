"""Compares proto/*.proto, field by field, with the descriptors of the installed runtime."""

import importlib
import importlib.util
import subprocess
import tempfile
import unittest
from pathlib import Path

from google.protobuf import descriptor_pb2, descriptor_pool
from google.protobuf.descriptor import FieldDescriptor

PROTO = Path(__file__).resolve().parents[2] / "proto"
MAX_FIELDS = 64  # GRAFT_MAX_SCHEMA_FIELDS
ONNX_IR_VERSION = 14  # That of onnx.proto. An older package has a part of its fields and values.

# For each runtime: our schemas, and the messages from which everything in them is reached.
RUNTIMES = {
    "tensorflow": (
        ["graphdef.proto", "saved_model.proto"],
        {
            "tensorflow.core.protobuf.saved_model_pb2": ["SavedModel"],
            "tensorflow.core.framework.variable_pb2": ["VariableDef"],
            "tensorflow.core.protobuf.queue_runner_pb2": ["QueueRunnerDef"],
            "tensorflow.core.protobuf.control_flow_pb2": ["CondContextDef", "WhileContextDef"],
        },
    ),
    "onnx": (["onnx.proto"], {"onnx": ["ModelProto"]}),
}


def compile_schemas(names):
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "schemas.pb"
        subprocess.run(["protoc-c", f"--descriptor_set_out={output}", *names], cwd=PROTO, check=True)
        compiled = descriptor_pb2.FileDescriptorSet.FromString(output.read_bytes())
    pool = descriptor_pool.DescriptorPool()
    for file in compiled.file:
        pool.Add(file)
    files = [pool.FindFileByName(name) for name in names]
    return {name: message for file in files for name, message in file.message_types_by_name.items()}


def local_name(descriptor):
    return descriptor.full_name.removeprefix(descriptor.file.package + ".")


def field_facts(field, string_type):
    target = field.message_type or field.enum_type
    oneof = field.containing_oneof.fields if field.containing_oneof else [field]
    return {
        "number": field.number,
        "type": string_type if field.type == FieldDescriptor.TYPE_STRING else field.type,
        "target": target and local_name(target),
        "repeated": field.is_repeated
        if hasattr(field, "is_repeated")
        else field.label == field.LABEL_REPEATED,
        "packed": field.is_packed,
        "rivals": sorted(other.name for other in oneof if other.name != field.name),
        "default": field.default_value if field.has_default_value else None,
    }


def schema_facts(roots, string_type=FieldDescriptor.TYPE_STRING):
    """The fields of every message, and the values of every enum, that the roots reach."""
    facts, pending = {}, list(roots)
    while pending:
        message = pending.pop()
        if local_name(message) in facts:
            continue
        assert len(message.fields) <= MAX_FIELDS, message.full_name
        facts[local_name(message)] = {field.name: field_facts(field, string_type) for field in message.fields}
        pending += [field.message_type for field in message.fields if field.message_type]
        for enum in [*message.enum_types, *(field.enum_type for field in message.fields if field.enum_type)]:
            facts[local_name(enum)] = {value.name: value.number for value in enum.values}
    return facts


class SchemaTest(unittest.TestCase):
    maxDiff = None

    def test_schemas_match_the_installed_runtime(self):
        # The folder of ONNX tests beside this file can be imported too, but has no origin.
        installed = [name for name in RUNTIMES if getattr(importlib.util.find_spec(name), "origin", None)]
        self.assertTrue(installed, "neither tensorflow nor onnx is installed")
        for schemas, modules in (RUNTIMES[name] for name in installed):
            messages = compile_schemas(schemas)
            roots = [
                getattr(importlib.import_module(module), name).DESCRIPTOR
                for module, names in modules.items()
                for name in names
            ]
            ours = schema_facts(messages[root.name] for root in roots)
            theirs = schema_facts(roots, string_type=FieldDescriptor.TYPE_BYTES)
            self.assertEqual(sorted(ours), sorted(theirs))
            is_older = "onnx" in modules and importlib.import_module("onnx").IR_VERSION < ONNX_IR_VERSION
            for name, facts in theirs.items():
                if is_older:
                    ours[name] = {key: ours[name].get(key) for key in facts}
                self.assertEqual(ours[name], facts, name)


if __name__ == "__main__":
    unittest.main()
