"""The built-in baselines: simple recommenders that give a model's score something to be compared with."""

import dataclasses

import numpy as np
import pyarrow as pa

from recgauge_plugin import Flags, Floats, Integers
from recgauge_server.arrays import kernels
from recgauge_server.arrays.grouping import Groups
from recgauge_server.errors import CallError, Reason
from recgauge_server.inputs.fold_data import FoldData
from recgauge_server.inputs.history import history_of
from recgauge_server.inputs.pairs import JoinedPairs, SourceRows
from recgauge_server.inputs.train_statistics import POPULARITY, TRAIN_RATINGS
from recgauge_server.tables.coded import Rows
from recgauge_server.tables.kinds import TEST, TRAIN, Kind, TableKey
from recgauge_server.tables.raw import RawTable
from recgauge_server.tables.table import Table

OF_LISTS = ("random", "popular")
OF_PREDICTIONS = ("global_mean", "item_mean", "bias")
# A bias is shrunk as if this many more ratings had been exactly as expected.
_DAMPING = 5


def baseline_lists(name: str, data: FoldData, lengths: Integers) -> Rows:
    """Lists of the items in `train`, without the user's own unless repeats are normal."""
    popularity = data.overall(POPULARITY)
    candidates = np.flatnonzero(popularity)
    seeds: Integers = np.empty(0, np.int64)
    if name == "popular":
        candidates = candidates[np.lexsort((data.coded.items.hashes[candidates], -popularity[candidates]))]
    else:
        seeds = data.coded.lists.hashes.view(np.int64)
    seen = _left_out(data)
    groups = Groups.of_sizes(np.minimum(lengths, len(candidates) - seen.groups.sizes))
    key = TableKey(Kind.BUILT_IN_BASELINE, name)
    data.limits.check("max_table_rows", groups.rows, table=key)
    items = kernels.fill_lists(
        groups.offsets, seen.groups.offsets, seen.item, candidates.astype(np.int32), seeds, seen.item_count
    )
    return Rows(Table(key, RawTable(pa.table({}))), groups, items, seen.item_count, None)


def longest_lists(data: FoldData) -> Integers:
    """Per list: the number of items that a baseline can put in it."""
    return np.count_nonzero(data.overall(POPULARITY)) - _left_out(data).groups.sizes


def _left_out(data: FoldData) -> Rows:
    """The items of `train` that a baseline may not put in each list."""
    if data.options.repeats_normal:
        return data.seen.take(np.empty(0, np.int64), Groups.of_sizes(np.zeros(len(data.coded.lists), np.int64)))
    seen = history_of(data).by_list
    if data.coded.lists.are_named:  # Earlier lists may hold items that are not in train, and so no candidates.
        return seen.take(np.flatnonzero(data.overall(POPULARITY)[seen.item]))
    return seen


def users_to_serve(data: FoldData, model: Rows | None) -> Flags:
    """Per list: whether a baseline should fill it."""
    if data.has(TEST):
        tested = data.rows(TEST).groups.sizes > 0
    else:
        tested = data.coded.lists.spread(data.rows(TRAIN).groups.sizes > 0)
    return tested if model is None else tested | (model.groups.sizes > 0)


def all_test_rows(data: FoldData) -> JoinedPairs:
    """The pairs to predict when no model was sent."""
    test = data.rows(TEST)
    truth = SourceRows(test.table, test.source)
    return JoinedPairs(test.groups, test.item, truth, truth, truth, test.groups.sizes)


def baseline_predictions(name: str, data: FoldData, pairs: JoinedPairs) -> JoinedPairs | None:
    """A baseline's predictions for exactly these pairs, or None if they lack the ids that it needs."""
    if name != "global_mean" and (pairs.item is None or (name == "bias" and not pairs.units.has_users)):
        return None
    table = Table(
        TableKey(Kind.BUILT_IN_BASELINE, name), RawTable(pa.table({"prediction": _predict(name, data, pairs)}))
    )
    return dataclasses.replace(pairs, predictions=SourceRows(table, None))


def _predict(name: str, data: FoldData, pairs: JoinedPairs) -> Floats:
    totals = data.overall(TRAIN_RATINGS)
    if not totals.counts.any():
        raise CallError(Reason.EMPTY_TABLE, "it has no rows for the baselines to learn from.", table=TRAIN)
    mean = totals.sums.sum() / totals.counts.sum()
    if name == "global_mean":
        return np.full(pairs.groups.rows, mean)
    if name == "item_mean":
        means: Floats = np.where(totals.counts, totals.sums / np.maximum(totals.counts, 1), mean)
        return means[pairs.item]
    item_bias = (totals.sums - mean * totals.counts) / (totals.counts + _DAMPING)
    train = data.rows(TRAIN)
    residuals = train.numbers("rating") - mean - item_bias[train.item]
    user_bias = train.groups.total(residuals) / (train.groups.sizes + _DAMPING)
    predicted: Floats = mean + item_bias[pairs.item] + pairs.groups.spread(data.coded.lists.spread(user_bias))
    return predicted.clip(totals.lowest, totals.highest)
