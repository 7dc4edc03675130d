"""Notices a server of version 0.1, which passes over newer options in silence and so answers another question."""

from collections.abc import Iterator
from typing import Any

from recgauge._errors import ServerError

_LAST_FIELD = {
    "EvaluateRequest": 20,
    "CompareRequest": 11,
    "OfflineComparison": 17,
    "SystemOutput": 6,
    "Experiment": 10,
    "SplitRequest": 23,
    "PerturbRequest": 12,
    "Table": 4,
}
"""The highest number of a field that each message had in that version."""


def check_understood(request: Any, reply: Any) -> None:
    """Raise if the reply is from a server that did not know a field of the request. Only later ones send titles."""
    checks = getattr(reply, "checks", None)
    if checks is None or checks.titles or not (checks.findings or checks.passed or checks.not_run):
        return
    if names := list(dict.fromkeys(_newer_fields(request))):
        raise too_old(names)


def too_old(names: list[str]) -> ServerError:
    """The error for a server that passed over these parts of a request."""
    message = f"The server is too old to know {', '.join(names)}, so its answer would be wrong. Upgrade the server."
    return ServerError(message, reason="SERVER_TOO_OLD")


def _newer_fields(message: Any) -> Iterator[str]:
    for field, value in message.ListFields():
        if field.number > _LAST_FIELD[message.DESCRIPTOR.name]:
            yield from [own.name for own, _ in value.ListFields()] if field.name == "shared" else [field.name]
        elif field.message_type and field.message_type.name in _LAST_FIELD:
            messages = [value] if hasattr(value, "ListFields") else value
            for part in messages:
                yield from _newer_fields(part)
