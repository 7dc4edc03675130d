"""Fills a record of options from a request's fields of the same names."""

import functools
import typing
from collections.abc import Mapping, MutableSequence
from typing import Any, TypeVar

from google.protobuf.message import Message

Record = TypeVar("Record")


def options_from(record: type[Record], *messages: Message) -> Record:
    """The record, with its own defaults for the fields that the messages leave unset."""
    types = _field_types(record)  # type: ignore[arg-type]
    sent = {field.name: value for message in messages for field, value in message.ListFields()}
    return record(**{name: _plain(value, types[name]) for name, value in sent.items() if name in types})


@functools.cache
def _field_types(record: type) -> Mapping[str, Any]:
    return typing.get_type_hints(record)


def _plain(value: Any, annotation: Any) -> Any:
    """A field's value as plain Python, which can be sent to a worker. A message becomes the annotated record."""
    if isinstance(value, Message):
        return options_from(typing.get_args(annotation)[0], value)
    if isinstance(value, Mapping):
        return dict(value)
    return list(value) if isinstance(value, MutableSequence) else value
