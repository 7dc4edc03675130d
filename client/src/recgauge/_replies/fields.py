"""Reads messages into plain values."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from google.protobuf import message_factory
from google.protobuf.message import Message

Reader = Callable[[Any, str], Any]
"""A function that returns the field of a message that has the given name."""


def fields(*messages: Message, but: Sequence[str] = ()) -> dict[str, Any]:
    """The fields of these messages by name: None where a number is absent, and maps as sorted dicts."""
    return {
        name: read(message, name)
        for message in messages
        for name, read in _readers(message.DESCRIPTOR)
        if name not in but
    }


def enum_word(enum: Any, number: int) -> Any:
    """An enum's value as a word, such as "note" for SEVERITY_NOTE. One that this client lacks is "unknown"."""
    value = enum.DESCRIPTOR.values_by_number.get(number)
    if value is None or number == 0:  # 0 is the UNSPECIFIED value of every enum.
        return "unknown"
    return value.name.removeprefix(f"{enum.DESCRIPTOR.name.upper()}_").lower()


@functools.cache
def _readers(descriptor: Any) -> list[tuple[str, Reader]]:
    """The name of each field of a kind of message, and the function that reads it."""
    blank = message_factory.GetMessageClass(descriptor)()
    return [(field.name, _reader(field, getattr(blank, field.name))) for field in descriptor.fields]


def _reader(field: Any, default: object) -> Reader:
    if field.has_presence:
        return _read_optional
    if isinstance(default, Mapping):
        return _read_map
    if isinstance(default, Sequence) and not isinstance(default, str):
        return _read_list
    return getattr


def _read_optional(message: Any, name: str) -> Any:
    return getattr(message, name) if message.HasField(name) else None


def _read_map(message: Any, name: str) -> dict[Any, Any]:
    return dict(sorted(getattr(message, name).items()))


def _read_list(message: Any, name: str) -> tuple[Any, ...]:
    return tuple(getattr(message, name))
