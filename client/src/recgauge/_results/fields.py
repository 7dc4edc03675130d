"""Reads messages into plain values."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from google.protobuf import message_factory
from google.protobuf.message import Message


def fields(*messages: Message, but: Sequence[str] = ()) -> dict[str, Any]:
    """The fields of these messages by name: None where a number is absent, and maps as sorted dicts."""
    return {
        name: read(message, name)
        for message in messages
        for name, read in _readers(message.DESCRIPTOR)
        if name not in but
    }


@functools.cache
def _readers(descriptor: Any) -> list[tuple[str, Callable[[Any, str], Any]]]:
    def reader(field: Any) -> Callable[[Any, str], Any]:
        if field.has_presence:
            return lambda message, name: getattr(message, name) if message.HasField(name) else None
        blank = getattr(message_factory.GetMessageClass(descriptor)(), field.name)
        if isinstance(blank, Mapping):
            return lambda message, name: {key: getattr(message, name)[key] for key in sorted(getattr(message, name))}
        is_list = isinstance(blank, Sequence) and not isinstance(blank, str)
        return (lambda message, name: tuple(getattr(message, name))) if is_list else getattr

    return [(field.name, reader(field)) for field in descriptor.fields]
