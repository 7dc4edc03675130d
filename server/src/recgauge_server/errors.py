"""The one catalogue of reasons for which a call fails."""

import difflib
import enum
import functools
import json
from collections.abc import Callable, Iterable
from typing import NoReturn


class Reason(enum.StrEnum):
    """Stable names that callers match on. The transport gives each its status code."""

    @staticmethod
    def _generate_next_value_(name: str, start: int, count: int, last_values: list[str]) -> str:
        return name

    INVALID_REQUEST = enum.auto()
    UNKNOWN_METRIC = enum.auto()
    UNKNOWN_OPTION = enum.auto()
    INVALID_OPTION = enum.auto()
    MISSING_TABLE = enum.auto()
    EMPTY_TABLE = enum.auto()
    MALFORMED_TABLE = enum.auto()
    UNREADABLE_FILE = enum.auto()
    MISSING_COLUMN = enum.auto()
    AMBIGUOUS_COLUMN = enum.auto()
    MISSING_VALUE = enum.auto()
    INVALID_VALUE = enum.auto()
    CONFLICTING_ROWS = enum.auto()
    UNSUITABLE_METRIC = enum.auto()
    LIMIT_EXCEEDED = enum.auto()
    UPLOAD_NOT_FOUND = enum.auto()
    UNAUTHENTICATED = enum.auto()
    UNAVAILABLE = enum.auto()
    LOCATION_NOT_ALLOWED = enum.auto()
    CLUSTER_UNAVAILABLE = enum.auto()
    WORKER_MISMATCH = enum.auto()
    OVERLOADED = enum.auto()
    STALLED = enum.auto()
    STORAGE_FULL = enum.auto()
    PLUGIN_FAILED = enum.auto()
    INTERNAL = enum.auto()


class CallError(Exception):
    """A failure that the caller is told about. Its text names the place, then the problem and the cure."""

    def __init__(
        self, reason: Reason, problem: str, *, table: object = "", column: str = "", row: int | None = None
    ) -> None:
        """`table` is the table's key or its name. `row` counts from 1, without the header."""
        place = [str(table), column and f"column {quoted(column)}", f"row {row}" if row else ""]
        where = ", ".join(filter(None, place))
        super().__init__(f"{where}: {problem}" if where else problem)
        self.reason = reason
        self.table = str(table)
        self.column = column
        self.row = row
        self._problem = problem

    def __reduce__(self) -> tuple[Callable[[], "CallError"], tuple[()]]:
        """Pickle the error with its place, since it may be raised in another process."""
        place = {"table": self.table, "column": self.column, "row": self.row}
        return functools.partial(CallError, self.reason, self._problem, **place), ()  # type: ignore[arg-type]


def refuse(problem: str) -> NoReturn:
    """Fail the call because its options are invalid. `problem` names the cure too."""
    raise CallError(Reason.INVALID_REQUEST, problem)


def quoted(text: object, longest: int = 60) -> str:
    """A caller's text for a message: in quotes, short, and with control characters escaped."""
    whole = str(text)
    return json.dumps(whole if len(whole) <= longest else whole[:longest] + "...", ensure_ascii=False)


def listed(names: Iterable[object], most: int = 12) -> str:
    """The first few names in quotes, and a count of the rest."""
    every = list(names)
    shown = ", ".join(quoted(name) for name in every[:most])
    return f"{shown} and {len(every) - most:,} more" if len(every) > most else shown or "none"


def in_words(names: Iterable[object], most: int) -> str:
    """The same as `listed`, but with "and" before the last name, to stand in a sentence."""
    every = list(names)
    if not 1 < len(every) <= most:
        return listed(every, most)
    return f"{listed(every[:-1], most)} and {quoted(every[-1])}"


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, with a space before it, or nothing."""
    nearest = difflib.get_close_matches(word.lower()[:100], list(known), n=1, cutoff=0.5)
    return f" Did you mean {quoted(nearest[0])}?" if nearest else ""
