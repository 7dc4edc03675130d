"""Checks that no column that may hold grades, propensities or weights went unread."""

import re
from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Floats, Integers
from recgauge_server.arrays.grouping import Groups
from recgauge_server.checks.check import Check, GatherWithRun
from recgauge_server.checks.input.contents import is_decided_by, numbers_in, sample_of_outcomes, unread_columns
from recgauge_server.checks.row_sample import RowSample, sample_rows
from recgauge_server.checks.stats import CheckStats, Same
from recgauge_server.checks.views import ListsInFold, PredictionsInFold
from recgauge_server.errors import listed
from recgauge_server.inputs.fold_data import FoldData
from recgauge_server.metrics.run import ScoringRun
from recgauge_server.results.findings import PASSED, CheckResult, NotRun, Problem, Severity
from recgauge_server.tables.coded import Rows
from recgauge_server.tables.column import Column
from recgauge_server.tables.kinds import TEST, Kind, TableKey
from recgauge_server.tables.roles import role_of

GRADES_ADVICE = (
    'To take only rows above 0 as relevant, name the column: --column test.relevance=NAME, or columns={"test.relevance"'
    ": NAME}. The option relevant then sets another threshold. If it is no outcome, drop it."
)
WEIGHTS_ADVICE = (
    "To weight the rows, name the column: --weight-by NAME (weight_by) for weights, or --propensity-by NAME "
    "(propensity_by) for chances of being observed. To score the rows as they were logged, drop the column."
)

# Small whole numbers can be anything, so a header's words decide where the contents cannot.
_ID_WORDS = {"id", "idx", "index", "key", "code", "number", "no", "unnamed", "type", "version"}
_TIME_WORDS = {"hour", "day", "weekday", "dow", "week", "month", "year", "date", "timestamp"}
_PLACE_WORDS = {"rank", "position", "pos", "slot", "page", "step", "session", "request"}
_GRADE_WORDS = {"rating", "grade", "score", "label", "relevance", "percent", "pct"}
_WEIGHT_WORDS = {"weight", "weights", "wt", "w"}
_PROPENSITY_WORDS = {"propensity", "propensities", "pscore", "ips", "ipw"}
_NAMES_OF_WEIGHTS = _WEIGHT_WORDS | _PROPENSITY_WORDS
_OUTPUT_ROLES = ("score", "prediction", "low", "high", "confidence")
_TOP_GRADE = 10
_LEAST_TIME = 1e5
"""Numbers that are usually past this are ids or times."""


@dataclass(frozen=True)
class _Outcomes(CheckStats):
    key: Same[TableKey]
    sample: RowSample | None
    ratings: RowSample | None
    """The same rows, with their ratings if they have any."""
    every_row_is_relevant: bool


def _outcomes(data: FoldData, rows: Rows, every_row_is_relevant: bool) -> _Outcomes:
    sample, ratings = sample_of_outcomes(data, rows), None
    if sample is not None:
        ratings = sample_rows(data, rows, rows.table.finder.with_role("rating")[:1])
    return _Outcomes(Same(rows.table.key), sample, ratings, every_row_is_relevant)


def _beside_lists(view: ListsInFold) -> _Outcomes | NotRun:
    if not view.data.has(TEST):
        return NotRun("test")
    return _outcomes(view.data, view.data.rows(TEST), view.inputs.takes_every_row_as_relevant)


def _beside_predictions(view: PredictionsInFold) -> _Outcomes | NotRun:
    key = TEST if view.pairs.test else view.inputs.key(Kind.PREDICTIONS)
    table = view.data.coded.tables[key]
    if not table.positions_besides("user", "item", "fold", "rating", "prediction"):
        return _Outcomes(Same(key), None, None, every_row_is_relevant=False)
    if not (table.has("user") and table.has("item")):
        return NotRun("users and items")
    rows = view.data.rows(TEST) if view.pairs.test else view.inputs.output(Kind.PREDICTIONS)
    return _outcomes(view.data, rows, every_row_is_relevant=False)


@dataclass(frozen=True)
class _Numbers:
    """The sampled numbers of one unread column, without the rows that have none."""

    header: str
    values: Floats
    user: Integers
    item: Integers
    list_key: Integers

    @property
    def words(self) -> set[str]:
        """The words of the header: "watchTime_s" has watch, time and s."""
        return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", self.header)}

    @property
    def are_whole(self) -> bool:
        return bool((self.values == np.rint(self.values)).all())

    def describe(self, ids: Integers) -> bool:
        """Whether each of these users, lists or items has one value."""
        return bool(is_decided_by(ids, np.unique(self.values, return_inverse=True)[1]))


def _telling_numbers(column: Column, sample: RowSample, ratings: Floats | None) -> _Numbers | None:
    """A column's numbers, unless it has none, they are all the same, or they only estimate the ratings."""
    if (values := numbers_in(column)) is None:
        return None
    known = ~np.isnan(values)
    if not known.any() or np.ptp(values[known]) == 0:
        return None
    numbers = _Numbers(column.name, values[known], sample.user[known], sample.item[known], sample.list_key[known])
    if ratings is None or numbers.are_whole or numbers.words & _NAMES_OF_WEIGHTS:
        return numbers
    return None if _estimate(numbers.values, ratings[known]) else numbers


def _estimate(values: Floats, ratings: Floats) -> bool:
    """Whether the values have the ratings' mean and rise with them, as a true preference or a prediction does."""
    values, ratings = values[~np.isnan(ratings)], ratings[~np.isnan(ratings)]
    if len(ratings) < 2:
        return False
    errors = values - ratings
    allowance = max(3 * errors.std() / np.sqrt(len(errors)), ratings.std() / 5)
    return bool(abs(errors.mean()) <= allowance and np.dot(values - values.mean(), ratings) > 0)


def _look_like_grades(numbers: _Numbers) -> bool:
    """Whether they are on a short scale, are amounts such as minutes, or are counts, which crowd at their low end."""
    values, middle = numbers.values, float(np.median(numbers.values))
    if abs(middle) > _LEAST_TIME:
        return False
    if numbers.are_whole and not numbers.words & _GRADE_WORDS:
        is_two_valued = bool((np.abs(values) <= 1).all())
        if numbers.words & _ID_WORDS or (numbers.words & (_TIME_WORDS | _PLACE_WORDS) and not is_two_valued):
            return False
        is_short_scale = np.mean(np.abs(values) <= _TOP_GRADE) > 0.9
        low, high = np.quantile(values, [0.01, 0.99])
        is_count = middle - low < (high - low) / 3 and low < middle / 2
        if not (is_short_scale or is_count) or _count_rows(numbers):
            return False
    return not any(map(numbers.describe, (numbers.item, numbers.user, numbers.list_key)))


def _count_rows(numbers: _Numbers) -> bool:
    """Whether they number the rows of each list, as a position does. A scale of five stars could do that by chance."""
    order = np.lexsort((numbers.values, numbers.list_key))
    lists = Groups.of_runs(numbers.list_key[order])
    return bool(lists.sizes.max() > 5 and not lists.follows(np.diff(numbers.values[order]) != 1).any())


def _look_like_weights(numbers: _Numbers) -> bool:
    """Whether they are chances, one over chances, or weights that were scaled to a mean of 1."""
    values = numbers.values
    if values.min() < 0:
        return False
    if numbers.words & _PROPENSITY_WORDS:
        return True
    if numbers.words & _WEIGHT_WORDS:  # A parcel has a weight too.
        return numbers.words <= {*_WEIGHT_WORDS, "sample"} or not numbers.describe(numbers.item)
    if numbers.are_whole or values.min() == 0 or role_of(numbers.header) in _OUTPUT_ROLES:
        return False
    if values.max() <= 1:
        return True
    # Prices and half stars are round, and a quotient is not.
    are_quotients = np.mean(np.abs(values - values.round(2)) > 1e-6 * values) > 0.5
    return bool(are_quotients and (1 <= values.min() < 1.5 or abs(values.mean() - 1) < 0.05))


def _judge(outcomes: _Outcomes, run: ScoringRun) -> CheckResult:
    key, sample = outcomes.key.value, outcomes.sample
    if not sample:
        return PASSED
    ratings = next(map(numbers_in, outcomes.ratings.columns), None) if outcomes.ratings else None
    found = (_telling_numbers(column, sample, ratings) for column in unread_columns(sample, key, run))
    columns = [numbers for numbers in found if numbers]
    # One log may serve as both test and output, and its scores are then no propensities.
    outputs = {header for table in run.tables if table.key.kind.traits.is_output for header in table.columns.values()}
    weights = [each.header for each in columns if each.header not in outputs and _look_like_weights(each)]
    results: list[CheckResult] = [PASSED]
    if outcomes.every_row_is_relevant:
        others = [each for each in columns if not (each.header in weights and each.words & _NAMES_OF_WEIGHTS)]
        if grades := [each.header for each in others if _look_like_grades(each)]:
            message = f"Every test row counts as relevant, but {_went_unread(grades)} grades or outcomes. "
            results.append(Problem(Severity.WARNING, message + GRADES_ADVICE, {"columns": len(grades)}, str(key)))
    if weights and run.job.options.weight_source is None:
        message = f"No row is weighted, but {_went_unread(weights)} propensities or weights. "
        results.append(Problem(Severity.WARNING, message + WEIGHTS_ADVICE, {"columns": len(weights)}, str(key)))
    return results


def _went_unread(headers: list[str]) -> str:
    return f"{listed(headers, 3)} went unread, and {'looks' if len(headers) == 1 else 'look'} like"


CHECK = Check(
    code="unread_column",
    title="No column of grades or weights went unread",
    needs="an output and `test`, or predictions with their own ratings",
    fires_when=(
        "Every test row is taken as relevant, while an unread column of `test` holds a short scale, amounts or counts "
        "that vary within users and within items. Or an unread column holds chances, their inverses, or weights. Not "
        "if it is an id, a time, text or an estimate of the rating. It looks at a sample, as `several_lists_per_user` "
        "does"
    ),
    severity="warning",
    steps=[
        GatherWithRun(ListsInFold, _beside_lists, _judge),
        GatherWithRun(PredictionsInFold, _beside_predictions, _judge),
    ],
)
