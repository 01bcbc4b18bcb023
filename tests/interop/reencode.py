"""Encodes a message in the unusual ways that protobuf allows, all of which must mean the same."""

import random
import struct
from collections.abc import Iterator

from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import Message

VARINT, FIXED64, BYTES, GROUP, GROUP_END, FIXED32 = range(6)
FIXED_FORMATS = {
    FieldDescriptor.TYPE_FLOAT: "<f",
    FieldDescriptor.TYPE_DOUBLE: "<d",
    FieldDescriptor.TYPE_FIXED64: "<Q",
}
TYPES_OF_32_BITS = (FieldDescriptor.TYPE_INT32, FieldDescriptor.TYPE_UINT32, FieldDescriptor.TYPE_ENUM)
UNKNOWN_NUMBER = 99


def wire_type(field: FieldDescriptor) -> int:
    if field.type in FIXED_FORMATS:
        return FIXED32 if field.type == field.TYPE_FLOAT else FIXED64
    return BYTES if field.cpp_type in (field.CPPTYPE_STRING, field.CPPTYPE_MESSAGE) else VARINT


class Encoder:
    """Takes each liberty with the chance `rate`."""

    def __init__(self, seed: int, rate: float) -> None:
        self.rng = random.Random(seed)
        self.rate = rate

    def sometimes(self) -> bool:
        return self.rng.random() < self.rate

    def varint(self, value: int) -> bytes:
        value %= 1 << 64
        size = max(1, -(-value.bit_length() // 7))
        size += size < 5 and self.sometimes()
        return bytes(value >> 7 * i & 0x7F | (0x80 if i < size - 1 else 0) for i in range(size))

    def record(self, number: int, kind: int, payload: bytes) -> bytes:
        length = self.varint(len(payload)) if kind == BYTES else b""
        end = self.varint(number << 3 | GROUP_END) if kind == GROUP else b""
        return self.varint(number << 3 | kind) + length + payload + end

    def payload(self, field: FieldDescriptor, value) -> bytes:
        if field.message_type:
            return self.encode(value)
        if field.type in FIXED_FORMATS:
            return struct.pack(FIXED_FORMATS[field.type], value)
        if wire_type(field) == BYTES:
            return value.encode() if isinstance(value, str) else value
        if field.type == field.TYPE_SINT64:
            value = value << 1 ^ value >> 63
        # The parsers disagree on whether the high bits count against a closed enum.
        is_cut = field.type in TYPES_OF_32_BITS and not (field.enum_type and field.enum_type.is_closed)
        return self.varint(value ^ (1 << 32 if is_cut and self.sometimes() else 0))

    def plain(self, field: FieldDescriptor, value) -> bytes:
        return self.record(field.number, wire_type(field), self.payload(field, value))

    def stale(self, field: FieldDescriptor) -> bytes:
        """A value for a later one to override."""
        payload = b"" if field.message_type else b"stale" if wire_type(field) == BYTES else None
        return self.plain(field, 1) if payload is None else self.record(field.number, BYTES, payload)

    def unknown(self, descriptor: Descriptor) -> bytes:
        """A field with an unknown number, or with a known one and a wire type that does not fit it."""
        field = self.rng.choice([None, *descriptor.fields])
        payloads = {VARINT: b"\5", FIXED64: b"12345678", BYTES: b"\12\1x", GROUP: b"\10\1", FIXED32: b"1234"}
        fitting = (wire_type(field), BYTES if is_repeated(field) else None) if field else ()
        kind = self.rng.choice([kind for kind in payloads if kind not in fitting])
        return self.record(field.number if field else UNKNOWN_NUMBER, kind, payloads[kind])

    def map_records(self, field: FieldDescriptor, values) -> Iterator[bytes]:
        key_field, value_field = field.message_type.fields
        for key in sorted(values):
            if self.sometimes():
                yield self.record(field.number, BYTES, self.plain(key_field, key) + self.stale(value_field))
            parts = [self.plain(key_field, key), self.plain(value_field, values[key])]
            yield self.record(field.number, BYTES, b"".join(parts[::-1] if self.sometimes() else parts))

    def records(self, field: FieldDescriptor, value) -> Iterator[bytes]:
        if field.message_type and field.message_type.GetOptions().map_entry:
            yield from self.map_records(field, value)
        elif is_repeated(field) and wire_type(field) != BYTES and field.is_packed != self.sometimes():
            cut = self.rng.randint(0, len(value)) if self.sometimes() else 0
            for run in (value[:cut], value[cut:]) if cut else (value,):
                yield self.record(field.number, BYTES, b"".join(self.payload(field, each) for each in run))
        elif is_repeated(field):
            yield from (self.plain(field, each) for each in value)
        elif field.message_type and self.sometimes():
            inner = self.all_records(value)
            cut = self.rng.randint(0, len(inner))
            yield from (
                self.record(field.number, BYTES, b"".join(part)) for part in (inner[:cut], inner[cut:])
            )
        else:
            if self.sometimes():
                yield self.stale(
                    self.rng.choice(field.containing_oneof.fields) if field.containing_oneof else field
                )
            yield self.plain(field, value)

    def all_records(self, message: Message) -> list[bytes]:
        queues = [list(self.records(field, value)) for field, value in message.ListFields()]
        if self.sometimes():
            queues.append([self.unknown(message.DESCRIPTOR)])
        turns = [index for index, queue in enumerate(queues) for _ in queue]
        if self.sometimes():
            self.rng.shuffle(turns)
        return [queues[index].pop(0) for index in turns]

    def encode(self, message: Message) -> bytes:
        return b"".join(self.all_records(message))


def is_repeated(field: FieldDescriptor) -> bool:
    return field.is_repeated if hasattr(field, "is_repeated") else field.label == field.LABEL_REPEATED


def known_part(like: Message, encoded: bytes) -> Message:
    message = type(like).FromString(encoded)
    message.DiscardUnknownFields()
    return message


def assert_encoding_does_not_matter(
    graft, model: Message, format_name: str, seed: int, *commands: str
) -> None:
    """Each command gives the same report and model for another encoding as for the usual one."""
    usual = Encoder(seed, 0).encode(model)
    unusual = Encoder(seed, (0.005, 0.05, 0.3)[seed % 3]).encode(model)
    assert known_part(model, unusual) == model
    for command in commands:
        name, *options = command.split()
        writes = name not in ("info", "check")
        results = []
        for encoded in (usual, unusual):
            graft.write("in", encoded)
            done = graft(name, "in", "--from", format_name, *options, *(["-o", "out"] * writes))
            results.append((done.stdout, writes and known_part(model, (graft.folder / "out").read_bytes())))
        assert results[0] == results[1], f"in {graft.folder}: {command}"
