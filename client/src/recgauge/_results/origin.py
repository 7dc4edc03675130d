"""Records the command, call or file that a result came from, so that its report can say how to repeat it."""

import functools
import inspect
import numbers
import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any, TypeVar, cast

from recgauge._replies.origin import Origin
from recgauge._tables.sources import File, Location, Runs, Upload

Method = TypeVar("Method", bound=Callable[..., Any])

_MOST_ENTRIES = 200
_DICT_OPTIONS = ("candidate", "columns", "guardrails", "threshold", "planned_shares")
"""The arguments that are dicts of settings. Any other dict may hold users' rows."""


def command_origin(arguments: Sequence[str]) -> Origin:
    return Origin("command", shlex.join(["recgauge", *arguments]), datetime.now(UTC))


def file_origin(path: Path) -> Origin:
    return Origin("file", path.name, datetime.fromtimestamp(path.stat().st_mtime, UTC))


def remembers_call(method: Method) -> Method:
    """Make a method of the client note its call on the result that it returns."""

    @functools.wraps(method)
    def remembering(client: object, /, *arguments: Any, **options: Any) -> Any:
        result = method(client, *arguments, **options)
        written = [*map(_written, arguments), *(_option(name, value) for name, value in options.items())]
        result._origin = Origin("call", f"gauge.{method.__name__}({', '.join(written)})", datetime.now(UTC))
        return result

    return cast(Method, remembering)


def _written(value: object) -> str:
    """An argument as Python. A table in memory is only named by its type, so that no row reaches a report."""
    if value is None or isinstance(value, bool | date | timedelta):
        return repr(value)
    if isinstance(value, numbers.Number):
        return str(value)
    if isinstance(value, str | os.PathLike):
        return repr(str(os.fspath(value)))
    if isinstance(value, File | Location | Upload):
        return f"recgauge.{value!r}"
    if isinstance(value, Runs):
        return f"recgauge.Runs({_written(value.tables)})"
    if isinstance(value, Mapping) and value and all(map(_is_whole_table, value.values())):
        return _entries(value)
    if isinstance(value, list | tuple | range) and len(value) <= _MOST_ENTRIES and not any(map(_is_row, value)):
        return f"[{', '.join(map(_written, value))}]"
    return value.__name__ if inspect.isfunction(value) else f"<{type(value).__name__}>"


def _option(name: str, value: object) -> str:
    if name in _DICT_OPTIONS and isinstance(value, Mapping):
        return f"{name}={_entries(value)}"
    return f"{name}={_written(value)}"


def _entries(entries: Mapping[Any, Any]) -> str:
    return "{" + ", ".join(f"{_written(key)}: {_written(each)}" for key, each in entries.items()) + "}"


def _is_whole_table(value: object) -> bool:
    """Whether a dict's value is surely one system's table, and not one user's items or one column."""
    if isinstance(value, str):
        return os.path.lexists(value)
    return isinstance(value, os.PathLike | File | Location | Upload | Runs) or len(getattr(value, "shape", ())) == 2


def _is_row(value: object) -> bool:
    return isinstance(value, Mapping | list | tuple)
