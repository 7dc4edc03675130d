"""Checks that a negative outcome in `test` is not taken for a relevant item."""

from dataclasses import dataclass, field

import numpy as np

from recgauge_server.arrays.grouping import pick
from recgauge_server.checks.check import Check, Gather
from recgauge_server.checks.stats import CheckStats
from recgauge_server.checks.views import ListsInFold
from recgauge_server.results.findings import PASSED, CheckResult, Problem, Severity, counted
from recgauge_server.tables.kinds import TEST

_OUTCOMES = (-1, 0, 1)
_FAR = 9
"""A value that is this far from 0, such as -100 or 99, may be a marker for an unknown outcome."""
_MOST_MARKERS = 2


@dataclass(frozen=True)
class _Outcomes(CheckStats):
    rows: dict[float, int] = field(default_factory=dict)
    """The number of rows with each rating."""
    are_grades: bool = False
    """Whether some rating is neither an outcome nor a marker. The rows are then not counted."""


def _gather(view: ListsInFold) -> _Outcomes | None:
    if not (view.data.has(TEST) and view.data.rows(TEST).table.has("rating")):
        return None
    if not view.inputs.takes_every_row_as_relevant:
        return _Outcomes()
    test = view.data.rows(TEST)
    ratings = pick(test.table["rating"].numbers_or_nan, test.source)
    sizes = np.abs(ratings)
    if ((sizes < _FAR) & (sizes != 0) & (sizes != 1)).any():
        return _Outcomes(are_grades=True)
    markers, counts = np.unique(ratings[sizes >= _FAR], return_counts=True)
    if len(markers) > _MOST_MARKERS:
        return _Outcomes(are_grades=True)
    rows = {float(outcome): int(np.count_nonzero(ratings == outcome)) for outcome in _OUTCOMES}
    return _Outcomes(rows | dict(zip(markers.tolist(), counts.tolist(), strict=True)))


def _judge(outcomes: _Outcomes) -> CheckResult:
    rows = {rating: count for rating, count in sorted(outcomes.rows.items()) if count}
    markers = [rating for rating in rows if rating not in _OUTCOMES]
    if outcomes.are_grades or len(markers) > _MOST_MARKERS or rows.keys().isdisjoint((-1, 0)):
        return PASSED
    if markers and 1 not in rows:  # Ratings of 0, 9 and 10 are a scale.
        return PASSED
    negatives = [rating for rating in rows if rating < 1]
    count = sum(rows[rating] for rating in negatives)
    message = (
        f"The test set has a {'-1/+1' if -1 in rows and 0 not in rows else '0/1'} outcome, and its "
        f"{counted(count, 'row')} with {_either(negatives)} count as relevant too. Set the option relevant=1, as in "
        "ndcg(relevant=1)@10, or call the column `relevance`."
    )
    if high := [marker for marker in markers if marker > 1]:
        message += f" If {_either(high)} marks an unknown outcome, drop those rows."
    return Problem(Severity.WARNING, message, {"rows": count}, subject="")


def _either(ratings: list[float]) -> str:
    return " or ".join(f"{rating:g}" for rating in ratings)


CHECK = Check(
    code="zeros_count_as_relevant",
    title="No negative outcome counts as relevant",
    needs="lists, and a `rating` in `test`",
    fires_when=(
        "The test set's `rating` is a 0/1 or -1/+1 outcome, perhaps with one or two markers such as -100, and a list "
        "metric takes every row as relevant"
    ),
    severity="warning",
    steps=[Gather(ListsInFold, _gather, _judge)],
)
