"""As much of Candid's binary form as the short messages need.

A record's value is a dict, a variant's a dict of one case, and that of an empty `opt` is None.
"""

from dataclasses import dataclass
from enum import Enum
from functools import cache, reduce
from typing import Any


class Primitive(Enum):
    NAT = 0x7D
    NAT8 = 0x7B
    NAT64 = 0x78
    PRINCIPAL = 0x68


class Form(Enum):
    OPT = 0x6E
    VEC = 0x6D
    RECORD = 0x6C
    VARIANT = 0x6B


@dataclass(frozen=True, eq=False)
class Composite:
    form: Form
    parts: "dict[str, Type]"
    """The fields in the order of their hashes. The one part of an `opt` or a `vec` has no name."""


Type = Primitive | Composite


def _hash(name: str) -> int:
    return reduce(lambda total, byte: (total * 223 + byte) % 2**32, name.encode(), 0)


def opt(item: Type) -> Type:
    return Composite(Form.OPT, {"": item})


def vec(item: Type) -> Type:
    return Composite(Form.VEC, {"": item})


def record(**fields: Type) -> Type:
    return Composite(Form.RECORD, {name: fields[name] for name in sorted(fields, key=_hash)})


def variant(**cases: Type) -> Type:
    return Composite(Form.VARIANT, {name: cases[name] for name in sorted(cases, key=_hash)})


BLOB = vec(Primitive.NAT8)


def _number(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _number(value >> 7)


def value_bytes(kind: Type, value: Any) -> bytes:
    """The value without its type."""
    if kind is BLOB:
        return _number(len(value)) + bytes(value)
    if kind is Primitive.PRINCIPAL:
        return b"\1" + value_bytes(BLOB, value)
    if kind is Primitive.NAT:
        return _number(value)
    if isinstance(kind, Primitive):
        return int.to_bytes(value, 8 if kind is Primitive.NAT64 else 1, "little")
    match kind.form:
        case Form.OPT:
            return b"\0" if value is None else b"\1" + value_bytes(kind.parts[""], value)
        case Form.VEC:
            return _number(len(value)) + b"".join(value_bytes(kind.parts[""], item) for item in value)
        case Form.RECORD:
            return b"".join(value_bytes(part, value[name]) for name, part in kind.parts.items())
        case Form.VARIANT:
            (case,) = value
            return _number(list(kind.parts).index(case)) + value_bytes(kind.parts[case], value[case])


@cache
def _header(*kinds: Type) -> bytes:
    table: dict[Composite, bytes] = {}

    def reference(kind: Type) -> bytes:
        """One byte, which is enough for a table of up to 64 types."""
        if isinstance(kind, Primitive):
            return bytes([kind.value])
        parts = [(_number(_hash(name)) if name else b"") + reference(part) for name, part in kind.parts.items()]
        count = b"" if "" in kind.parts else _number(len(parts))
        table[kind] = bytes([kind.form.value]) + count + b"".join(parts)
        return bytes([list(table).index(kind)])

    references = b"".join(map(reference, kinds))
    return b"DIDL" + _number(len(table)) + b"".join(table.values()) + _number(len(kinds)) + references


def encode(*arguments: tuple[Type, object]) -> bytes:
    return _header(*(kind for kind, _ in arguments)) + b"".join(value_bytes(*argument) for argument in arguments)


def values_in(message: bytes) -> bytes:
    """What follows a message's types, which each language writes in an order of its own."""
    rest = iter(message.removeprefix(b"DIDL"))

    def number() -> int:
        byte = next(rest, 0)
        return byte if byte < 0x80 else byte & 0x7F | number() << 7

    for _ in range(number()):
        has_fields = number() in (Form.RECORD.value, Form.VARIANT.value)
        for _ in range(2 * number() if has_fields else 1):
            number()
    for _ in range(number()):
        number()
    return bytes(rest)
