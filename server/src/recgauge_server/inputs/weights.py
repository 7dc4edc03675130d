"""Reads how much each test row counts: from a column of weights or propensities, or from estimated propensities."""

import operator
from collections.abc import Sequence

import numpy as np

from recgauge_plugin import Floats, Integers
from recgauge_server.arrays.grouping import compose, frozen, pick
from recgauge_server.errors import CallError, Reason, listed, suggestion
from recgauge_server.inputs.fold_data import FoldData, MissingTable, TrainStatistic
from recgauge_server.inputs.pairs import JoinedPairs, SourceRows
from recgauge_server.inputs.random_sample import random_ratings, rating_places, weights_by_rating
from recgauge_server.inputs.train_statistics import POPULARITY
from recgauge_server.options.scoring import WeightSource
from recgauge_server.statistics.weights import Weighed, Weights
from recgauge_server.tables.coded import Rows
from recgauge_server.tables.column import Column
from recgauge_server.tables.kinds import TEST, TRAIN
from recgauge_server.tables.table import Table

# Within this factor of 1, the powers of weights that an interval needs neither overflow nor vanish.
_MOST_EXTREME = 1e30
# Two tables' weights are the same within this share, since one may hold them in single precision.
_TOLERANCE = 1e-5


def row_weights(table: Table, data: FoldData) -> Floats:
    """The weight of every row of `test`, or of predictions that carry their own ratings, in the table's order."""
    return data.once((Weights, table.key), lambda: frozen(_read(table, data)))


def _read(table: Table, data: FoldData) -> Floats:
    if not len(table):  # A partition may have no rows of it.
        return np.empty(0)
    match data.options.weight_source:
        case WeightSource.WEIGHTS:
            return _weights(_column(table, data, "weights"))
        case WeightSource.PROPENSITIES:
            return 1 / _propensities(_column(table, data, "propensities"))
        case WeightSource.RANDOM_SAMPLE:
            return weights_by_rating(data)
    return _by_popularity(data)[data.coded.item_codes(table)]


def _column_name(data: FoldData) -> str:
    """The column that the call names; empty if the propensities are estimated."""
    return data.options.weight_by or data.options.propensity_by


def _column(table: Table, data: FoldData, use: str) -> Column:
    name = _column_name(data)
    if not (found := table.finder.named(name)):
        problem = (
            f"{data.options.weight_source} names it, but this table has only {listed(table.headers)}."
            f"{suggestion(name, table.headers)} Add the column here, beside what really happened."
        )
        raise CallError(Reason.MISSING_COLUMN, problem, table=table.key, column=name)
    column = table.at(table.finder.only(found, name))
    table.note_use(use, column.name)
    return column


def _weights(column: Column) -> Floats:
    column.keys("Give every row a weight.")
    weights = column.numbers
    column.refuse_rows(Reason.INVALID_VALUE, weights < 0, "the weight {} is negative", "Send weights of 0 or more.")
    is_extreme = (weights > _MOST_EXTREME) | ((weights > 0) & (weights < 1 / _MOST_EXTREME))
    cure = f"Rescale the weights to lie from {1 / _MOST_EXTREME:g} to {_MOST_EXTREME:g}, or at 0."
    column.refuse_rows(Reason.INVALID_VALUE, is_extreme, "the weight {} is too extreme", cure)
    return weights


def _propensities(column: Column) -> Floats:
    column.keys("Give every row the chance that it was observed, since none is assumed.")
    chances = column.numbers
    cure = "Send chances above 0 and at most 1. If the column holds weights, name it with weight_by."
    column.refuse_rows(Reason.INVALID_VALUE, (chances <= 0) | (chances > 1), "{} is not a propensity", cure)
    cure = f"Send chances of {1 / _MOST_EXTREME:g} or more."
    column.refuse_rows(Reason.INVALID_VALUE, chances < 1 / _MOST_EXTREME, "the propensity {} is too small", cure)
    return chances


def _test_rows_by_item(data: FoldData) -> Integers:
    test = data.rows(TEST)
    return np.bincount(test.item, minlength=test.item_count)


_TEST_ROWS_BY_ITEM = TrainStatistic("test_rows_by_item", _test_rows_by_item, operator.add)


def _by_popularity(data: FoldData) -> Floats:
    """Each item's weight, scaled to a mean of 1 over the fold's test rows. A cold item counts as having one user."""
    power = data.options.popularity_power
    assert power is not None
    if not data.has(TRAIN):
        raise MissingTable(TRAIN, "the option popularity_power")
    weights: Floats = np.maximum(data.overall(POPULARITY), 1.0) ** -power
    rows = data.overall(_TEST_ROWS_BY_ITEM)
    return weights / np.average(weights, weights=rows) if rows.any() else weights


def _vary_within_lists(data: FoldData) -> bool:
    """Whether any list has test rows of different weights, in any of its folds."""
    table = data.rows(TEST).table
    groups, order = data.coded.grouped(table)
    weights = pick(row_weights(table, data), order)
    return bool(groups.follows(weights[1:] != weights[:-1]).any())


_VARY_WITHIN_LISTS = TrainStatistic("weights_vary_within_lists", _vary_within_lists, operator.or_)


def weighed_in_lists(data: FoldData) -> Weighed:
    """What the weights multiply in a metric of lists: each hit or, if every list has one weight, the whole list."""
    if data.options.weight_source is WeightSource.WEIGHTS and not data.overall(_VARY_WITHIN_LISTS):
        return Weighed.LISTS
    return Weighed.HITS


def hit_weights(data: FoldData) -> Floats | None:
    """The weight of every row of `test`, if metrics of lists are to weigh each hit by it."""
    return row_weights(data.rows(TEST).table, data) if weighed_in_lists(data) is Weighed.HITS else None


def pair_weights(pairs: JoinedPairs, data: FoldData) -> Weights:
    """The weight of each prediction."""
    source, holder = data.options.weight_source, _holder(pairs, data)
    assert source is not None
    values = pick(row_weights(holder.table, data), holder.rows)
    if source is WeightSource.RANDOM_SAMPLE:
        rating = pick(rating_places(data), holder.rows)
        return Weights(Weighed.ROWS, values, are_propensities=True, random_ratings=random_ratings(data), rating=rating)
    return Weights(Weighed.ROWS, values, are_propensities=source.gives_propensities)


def _holder(pairs: JoinedPairs, data: FoldData) -> SourceRows:
    """The rows that say each pair's weight: those that hold its true rating if they can, and else its test rows."""
    name = _column_name(data)
    if pairs.test is None and not name:
        problem = f"{data.options.weight_source} weighs this table's rows. Send it, and predictions by user and item."
        raise CallError(Reason.MISSING_TABLE, problem, table=TEST)
    if pairs.test is None or pairs.truth.table is pairs.test.table or (name and pairs.truth.table.finder.named(name)):
        return pairs.truth
    test = data.rows(TEST)
    weights = pick(row_weights(test.table, data), test.source)
    if (weights[test.repeated] != weights[test.take(test.repeated).join(test)[1]]).any():
        cure = "Add that column to this table too." if name else "Drop this table's own ratings."
        problem = f"test gives one user and item several weights, so it is not known which a prediction has. {cure}"
        raise CallError(Reason.CONFLICTING_ROWS, problem, table=pairs.truth.table.name)
    return pairs.test


def refuse_weights_unlike_test(output: Rows, data: FoldData) -> None:
    """Refuse a system's output that carries its own outcomes and weights, if `test` gives a row another weight."""
    name, test = _column_name(data), data.rows(TEST)
    if not (name and output.table.finder.named(name) and test.table.finder.named(name) and len(output)):
        return
    found, at = output.join(test)
    rows = compose(output.source, found)
    own, tested = pick(row_weights(output.table, data), rows), pick(row_weights(test.table, data), test.source)[at]
    is_tested_once = np.isin(at, test.take(test.repeated).join(test)[1], invert=True)
    faulty = np.zeros(len(output.table), bool)
    faulty[rows] = is_tested_once & ~np.isclose(own, tested, rtol=_TOLERANCE, atol=0)
    holder = "the first system's log" if data.options.is_impression_log else "test"
    problem = f"{{}} is not the value that {holder} gives this user and item"
    column = output.table.at(output.table.finder.named(name)[0])
    column.refuse_rows(Reason.CONFLICTING_ROWS, faulty, problem, "Give a row the same value in both.")


def refuse_unequal_weights(systems: Sequence[JoinedPairs], data: FoldData) -> None:
    """Refuse predictions of the same rows that each carry their own weights, if those differ."""
    if data.options.weight_source is None:
        return

    def totals(pairs: JoinedPairs) -> list[Floats]:
        weights = pair_weights(pairs, data).values
        return [pairs.groups.total(term) for term in (weights, weights**2, weights * np.abs(pairs.actual))]

    first = totals(systems[0])
    for pairs in systems[1:]:
        if not np.allclose(first, totals(pairs), rtol=_TOLERANCE, atol=0):
            problem = f"it differs from that of {systems[0].truth.table.name}. Give a row the same value in both."
            raise CallError(Reason.CONFLICTING_ROWS, problem, table=pairs.truth.table.name, column=_column_name(data))
