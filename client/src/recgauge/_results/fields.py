"""Reads messages into plain values."""

from collections.abc import Mapping, Sequence
from typing import Any

from google.protobuf.message import Message


def fields(*messages: Message, but: Sequence[str] = ()) -> dict[str, Any]:
    """The fields of these messages by name: None where a number is absent, and maps as sorted dicts."""
    values: dict[str, Any] = {}
    for message in messages:
        for field in message.DESCRIPTOR.fields:
            if field.name not in but:
                value = getattr(message, field.name)
                if field.has_presence and not message.HasField(field.name):
                    value = None
                elif isinstance(value, Mapping):
                    value = dict(sorted(value.items()))
                elif isinstance(value, Sequence) and not isinstance(value, str):
                    value = tuple(value)
                values[field.name] = value
    return values
