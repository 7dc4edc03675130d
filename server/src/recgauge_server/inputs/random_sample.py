"""Estimates propensities from a random sample of ratings, after Schnabel and others.

A rating's propensity is proportional to its share of `test` over its share of the random sample. So the weights give
`test` the mix of ratings that the sample has.
"""

import operator

import numpy as np

from recgauge_plugin import Floats, Integers
from recgauge_server.errors import CallError, Reason
from recgauge_server.inputs.fold_data import FoldData, TrainStatistic
from recgauge_server.statistics.weights import RandomRatings
from recgauge_server.tables.ids import code_ids
from recgauge_server.tables.kinds import TEST, Kind, TableKey
from recgauge_server.tables.table import Table

_RANDOM_SAMPLE = TableKey(Kind.RANDOM_SAMPLE)
_MOST_RATINGS = 25


def random_ratings(data: FoldData) -> RandomRatings:
    """The ratings in the table `random_sample`."""
    return data.once(RandomRatings, lambda: _read(data.coded.tables[_RANDOM_SAMPLE]))


def _read(table: Table) -> RandomRatings:
    if not len(table):
        raise CallError(Reason.EMPTY_TABLE, "it has no rows to estimate propensities from.", table=table.key)
    values, rating = np.unique(_ratings(table), return_inverse=True)
    if len(values) > _MOST_RATINGS:
        problem = f"it has {len(values):,} distinct ratings. Round them to {_MOST_RATINGS} or fewer, here and in test."
        table["rating"].refuse(Reason.INVALID_VALUE, problem)
    user: Integers = np.arange(len(table))
    if table.has("user"):
        _, (codes,) = code_ids([table["user"]])
        user = table["user"].per_row(codes)
    if not user.any():
        problem = "one user's ratings cannot show how far its shares may be off. Send those of more users."
        raise CallError(Reason.INVALID_VALUE, problem, table=table.key)
    table.note_use("for propensities", table["rating"].name)
    return RandomRatings(values, rating, user)


def _ratings(table: Table) -> Floats:
    """The ratings in single precision, since one table may hold them so and another in double."""
    with np.errstate(over="ignore"):
        return table["rating"].numbers.astype(np.float32)


def rating_places(data: FoldData) -> Integers:
    """For every row of `test`: the place of its rating among those of the random sample."""

    def find() -> Integers:
        test, values = data.rows(TEST).table, random_ratings(data).values
        if not len(test):  # A partition may have no rows of it.
            return np.empty(0, np.int64)
        problem = "the rating {} is not in random_sample, so it has no propensity"
        cure = "Send a larger sample, or merge rare ratings with their neighbours in both tables."
        test["rating"].refuse_rows(Reason.INVALID_VALUE, ~np.isin(_ratings(test), values), problem, cure)
        return np.searchsorted(values, _ratings(test))

    return data.once(rating_places, find)


def _rows_by_rating(data: FoldData) -> Integers:
    return np.bincount(rating_places(data), minlength=len(random_ratings(data).values))


_ROWS_BY_RATING = TrainStatistic("test_rows_by_rating", _rows_by_rating, operator.add)


def weights_by_rating(data: FoldData) -> Floats:
    """The weight of every row of `test`. Their mean is 1."""
    sample, rows = random_ratings(data), data.overall(_ROWS_BY_RATING)
    data.coded.tables[_RANDOM_SAMPLE]["rating"].refuse_rows(
        Reason.INVALID_VALUE,
        rows[sample.rating] == 0,
        "the rating {} is never in test, so no row can stand for it",
        "Merge rare ratings with their neighbours in both tables.",
    )
    weights: Floats = sample.shares * rows.sum() / rows
    return weights[rating_places(data)]
