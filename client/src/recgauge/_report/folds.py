"""Charts of a split's folds: when each part lies in time, and how many rows it has."""

from collections.abc import Callable
from datetime import datetime

from recgauge._replies.estimates import Estimate
from recgauge._replies.split import PARTS, SplitReply
from recgauge._report.charts import MOST_ROWS, Row, Rows, TimeLine, colour, omission_note
from recgauge.v1.split_pb2 import FoldPart

_PART_COLOURS = {"train": colour(0), "test": colour(1), "validation": colour(2), "history": colour(4)}
_WEEK = 7 * 86400


def charts(split: SplitReply) -> list[Rows]:
    """The time line, if there are timestamps, and the sizes. Each has all the folds on one scale."""
    sizes = Rows("Rows", *_rows(split, lambda part: _mark(f"{part.rows:,}", value=part.rows)))
    parts = [getattr(fold, name) for fold in split.reply.folds for name in PARTS if fold.HasField(name)]
    if not all(part.first_time for part in parts):
        return [sizes]
    if not all(_dates(part) for part in parts):
        rows, note = _rows(split, _in_numbers)
        return [TimeLine("Time line", rows, f"From each part's first timestamp to its last.{note}"), sizes]
    seconds = [_seconds(date) for part in parts for date in _dates(part)]
    is_short = max(seconds) - min(seconds) < _WEEK
    rows, note = _rows(split, lambda part: _in_dates(part, is_short))
    return [TimeLine("Time line", rows, f"From each part's first row to its last, in UTC.{note}", is_dated=True), sizes]


def _rows(split: SplitReply, mark: Callable[[FoldPart], Estimate]) -> tuple[list[Row], str]:
    """A row for each part of as many folds as fit, and a note if some are left out."""
    folds, groups = split.reply.folds, []
    for number, fold in enumerate(folds):
        prefix = f"fold {number} · " if len(folds) > 1 else ""
        names = [name for name in PARTS if fold.HasField(name)]
        groups.append([Row(prefix + name, mark(getattr(fold, name)), _PART_COLOURS[name]) for name in names])
    limit = MOST_ROWS // max(map(len, groups))
    return [row for group in groups[:limit] for row in group], omission_note(limit, len(folds), "folds")


def _dates(part: FoldPart) -> list[str]:
    """A part's first and last date; none if its timestamps are no dates. Version 0.1 gave dates as its times."""
    ends = [part.first_date or part.first_time, part.last_date or part.last_time]
    return ends if all(end.endswith("Z") for end in ends) else []


def _seconds(date: str) -> float:
    return datetime.fromisoformat(date).timestamp()


def _in_dates(part: FoldPart, has_hours: bool) -> Estimate:
    first, last = _dates(part)
    length = len("2024-03-31T18:05" if has_hours else "2024-03-31")
    text = f"{first[:length]} to {last[:length]}".replace("T", " ")
    return _mark(text, low=_seconds(first), high=_seconds(last))


def _in_numbers(part: FoldPart) -> Estimate:
    return _mark(f"{part.first_time} to {part.last_time}", low=float(part.first_time), high=float(part.last_time))


def _mark(text: str, value: float | None = None, low: float | None = None, high: float | None = None) -> Estimate:
    """A count or a span as an estimate, which is what a chart draws."""
    absent = dict.fromkeys(("degrees_of_freedom", "standard_error"))
    return Estimate(value=value, low=low, high=high, display=text, rounded=text, method="", reason="", **absent)  # type: ignore[arg-type]
