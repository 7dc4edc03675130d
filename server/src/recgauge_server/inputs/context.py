"""The catalog, the training data, the target items and the primitive recommender, as metrics see them."""

from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Flags, Integers, Slots
from recgauge_server.caching import cached_property
from recgauge_server.errors import CallError, Reason
from recgauge_server.grouping import frozen
from recgauge_server.inputs.baselines import baseline_lists
from recgauge_server.inputs.figures import POPULARITY, TRAIN_ITEMS, TRAIN_USERS
from recgauge_server.inputs.ground import Ground, MissingTable
from recgauge_server.inputs.lists import OrderedLists
from recgauge_server.inputs.ordering import in_order
from recgauge_server.inputs.scene import ListRules, Scene
from recgauge_server.inputs.slots import SlotArrays

TARGETS = "target_items"


@dataclass(frozen=True)
class ItemSet:
    """Implements `Catalog` and `TargetItems`."""

    contains: Flags

    @cached_property
    def size(self) -> int:
        return int(self.contains.sum())


def items_in(ground: Ground, name: str) -> ItemSet:
    table, contains = ground.coded.tables[name], np.zeros(len(ground.coded.items), bool)
    if len(table):
        contains[ground.coded.item_codes(table)] = True
    return ItemSet(frozen(contains))


def catalog(ground: Ground) -> ItemSet:
    name = "items" if ground.has("items") else "train"
    if not ground.has(name):
        raise MissingTable("train", "the catalog, for want of `items`,")
    items = items_in(ground, name) if name == "items" else ItemSet(frozen(ground.overall(TRAIN_ITEMS)))
    if not items.size:
        raise CallError(Reason.EMPTY_TABLE, "it has no rows, so there is no catalog.", table=name)
    return items


def targets(ground: Ground) -> ItemSet:
    if not ground.has(TARGETS):
        raise CallError(
            Reason.INVALID_REQUEST, "This metric needs target_items: name the items that were pushed or buried."
        )
    return items_in(ground, TARGETS)


class TrainingData:
    """Implements `Training`."""

    def __init__(self, ground: Ground) -> None:
        self._ground = ground
        self.user_count = ground.overall(TRAIN_USERS)
        self.popularity = frozen(ground.overall(POPULARITY))
        if not self.user_count:
            raise CallError(Reason.EMPTY_TABLE, "it has no rows, so no item has a popularity.", table="train")

    @cached_property
    def history(self) -> SlotArrays:
        seen = self._ground.seen
        return SlotArrays(seen.groups, frozen(seen.groups.places() + 1), None, seen.item, seen.numbers)


@dataclass(frozen=True)
class Primitive:
    """Implements `PrimitiveLists`."""

    scene: Scene
    rules: ListRules

    @property
    def served(self) -> Flags:
        ground = self.scene.ground
        return frozen(
            ground.rows("baseline").groups.sizes > 0
            if ground.has("baseline")
            else np.ones(len(ground.coded.users), bool)
        )

    def holds(self, slots: Slots, k: int | None) -> Flags:
        ground = self.scene.ground
        if ground.has("baseline"):
            rows = ground.rows("baseline")
            if self.rules.exclude_seen:
                rows = rows.without(rows.join(ground.rows("train"))[0])
            ordered, _ = in_order(rows, ground.coded, self.rules.order, self.rules.ties)
            return OrderedLists(ordered, None, k, rows.groups.sizes > 0).rank_of(slots, k) > 0
        if not ground.has("train"):
            raise MissingTable("train", "the primitive recommender, for want of `baseline`,")
        own: Integers = self.scene.lists(self.rules).lengths(None)
        popularity = ground.overall(POPULARITY)
        lengths = own if k is None else (own > 0) * np.int64(k)
        lists = baseline_lists("popular", ground, lengths, ground.repeats_normal, ground.limits)
        least = lists.groups.reduce(np.minimum, popularity[lists.item], np.inf)
        held: Flags = popularity[slots.item] >= least[slots.user]
        if not ground.repeats_normal:
            held[OrderedLists(ground.seen, None, None, own > 0).rank_of(slots, None) > 0] = False
        return held
