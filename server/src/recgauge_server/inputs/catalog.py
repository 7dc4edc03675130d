"""The catalog, the training data, the target items and the primitive recommender, as metrics see them."""

from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Flags, Integers, Slots
from recgauge_server.arrays.grouping import frozen
from recgauge_server.caching import cached_property
from recgauge_server.errors import CallError, Reason
from recgauge_server.inputs.baselines import baseline_lists
from recgauge_server.inputs.fold_data import FoldData, MissingTable
from recgauge_server.inputs.history import for_each_list, history_of
from recgauge_server.inputs.lists import OrderedLists
from recgauge_server.inputs.ordering import in_order
from recgauge_server.inputs.slots import SlotArrays
from recgauge_server.inputs.system_inputs import ListRules, SystemInputs
from recgauge_server.inputs.train_statistics import POPULARITY, ROW_COUNTS, TRAIN_ITEMS, TRAIN_USERS
from recgauge_server.tables.coded import Rows
from recgauge_server.tables.kinds import BASELINE, ITEMS, TARGET_ITEMS, TRAIN, TableKey


@dataclass(frozen=True)
class ItemSet:
    """A set of items, as a flag for each item code. It implements `Catalog` and `TargetItems`."""

    contains: Flags

    @cached_property
    def size(self) -> int:
        return int(self.contains.sum())


def items_in(data: FoldData, key: TableKey) -> ItemSet:
    """The items that a table names."""
    table, contains = data.coded.tables[key], np.zeros(len(data.coded.items), bool)
    if len(table):
        contains[data.coded.item_codes(table)] = True
    return ItemSet(frozen(contains & ~data.is_padding))


def catalog(data: FoldData) -> ItemSet:
    """The items that could be recommended: those of `items` or, without that table, those of `train`."""
    key = ITEMS if data.has(ITEMS) else TRAIN
    if not data.has(key):
        raise MissingTable(TRAIN, "the catalog, for want of `items`,")
    items = items_in(data, key) if key == ITEMS else ItemSet(frozen(data.overall(TRAIN_ITEMS)))
    if not items.size:
        raise CallError(Reason.EMPTY_TABLE, "it has no rows, so there is no catalog.", table=key)
    return items


def targets(data: FoldData) -> ItemSet:
    """The items that a perturbation pushed or buried."""
    if not data.has(TARGET_ITEMS):
        raise CallError(
            Reason.INVALID_REQUEST, "This metric needs target_items: name the items that were pushed or buried."
        )
    return items_in(data, TARGET_ITEMS)


class TrainingData:
    """Each item's popularity and each user's history in `train`. It implements `Training`."""

    def __init__(self, data: FoldData) -> None:
        self._data = data
        self.user_count = data.overall(TRAIN_USERS)
        self.popularity = frozen(data.overall(POPULARITY))
        if not self.user_count:
            raise CallError(Reason.EMPTY_TABLE, "it has no rows, so no item has a popularity.", table=TRAIN)

    @property
    def row_counts(self) -> Integers:
        return frozen(self._data.overall(ROW_COUNTS))

    @property
    def history(self) -> SlotArrays:
        return history_of(self._data).slots


@dataclass(frozen=True)
class Primitive:
    """The obvious recommender that serendipity is measured against. It implements `PrimitiveLists`."""

    inputs: SystemInputs
    rules: ListRules

    @property
    def served(self) -> Flags:
        data = self.inputs.data
        return frozen(self._sent.groups.sizes > 0 if data.has(BASELINE) else np.ones(len(data.coded.lists), bool))

    @property
    def _sent(self) -> Rows:
        """The rows of `baseline`. If it has one list per user, that stands beside each of the user's lists."""
        data = self.inputs.data
        rows = data.rows(BASELINE)
        return rows if data.coded.is_by_list(rows.table) else data.once(Primitive, lambda: for_each_list(rows, data))

    def holds(self, slots: Slots, k: int | None) -> Flags:
        data = self.inputs.data
        if data.has(BASELINE):
            rows = self._sent
            if self.rules.exclude_seen:
                rows = rows.without(history_of(data).seen_among(rows))
            ordered, _ = in_order(rows, data.coded, self.rules.order, self.rules.ties)
            return OrderedLists(ordered, None, k, rows.groups.sizes > 0).rank_of(slots, k) > 0
        if not data.has(TRAIN):
            raise MissingTable(TRAIN, "the primitive recommender, for want of `baseline`,")
        own: Integers = self.inputs.lists(self.rules).lengths(None)
        popularity = data.overall(POPULARITY)
        lengths = own if k is None else np.where(own > 0, np.int64(k), 0)
        lists = baseline_lists("popular", data, lengths)
        least = lists.groups.reduce(np.minimum, popularity[lists.item], np.inf)
        held: Flags = popularity[slots.item] >= least[slots.user]
        if not data.options.repeats_normal:
            held[OrderedLists(history_of(data).by_list, None, None, own > 0).rank_of(slots, None) > 0] = False
        return held
