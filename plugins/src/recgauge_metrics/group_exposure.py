"""How exposure is divided among providers, or other groups of items. The hook of `coverage` lists these metrics."""

from typing import Annotated, Literal

import numpy as np

from recgauge_plugin import (
    Floats,
    GroupExposure,
    GroupInequality,
    ItemDescriptions,
    ItemGroups,
    Lists,
    Option,
    RankedLists,
    Slots,
    metric,
)

By = Annotated[
    str | None,
    Option("The column of `items` that gives the groups. If unset, `provider` or, without that, the categories."),
]
Discount = Annotated[
    Literal["log2", "reciprocal", "none"], Option("The exposure of rank r: 1 / log2(r + 1), 1 / r or 1.")
]
Top = Annotated[int, Option("The most groups whose shares the reply lists, largest first.", at_least=0, at_most=2000)]


@metric(higher_is_better=False, bounds=(0.0, 1.0))
def exposure_vs_catalog(
    lists: Lists, items: ItemDescriptions, k: int | None, by: By = None, discount: Discount = "log2", top: Top = 20
) -> GroupExposure:
    """Share of the exposure that would have to move for each group of items to get its share of the catalog.

    `(sum over groups of |share of exposure - share of the catalog|) / 2`

    An item in several groups is split evenly among them. Items in no group are left out, and their slots counted. The
    value holds for this number of users alone. Each group's shares come with it: see [Fairness](fairness.md).
    """
    slots, groups = lists.slots(k), _groups(items, by)
    return GroupExposure(
        slots,
        _exposure(slots, discount),
        groups,
        most_listed=top,
        counts={"slots_without_group": _ungrouped(slots, groups)},
        resolved={"by": groups.column},
    )


@metric(higher_is_better=False, bounds=(0.0, 1.0))
def exposure_vs_relevance(
    lists: RankedLists,
    items: ItemDescriptions,
    k: int | None,
    by: By = None,
    discount: Discount = "log2",
    top: Top = 20,
) -> GroupExposure:
    """Share of the exposure that would have to move for each group of items to get its share of what is relevant.

    `(sum over groups of |share of exposure - share of relevance|) / 2`

    Each of a user's relevant items counts once, whatever its grade and whether or not it was recommended. The other
    rules are those of `exposure_vs_catalog`.
    """
    slots, relevant, groups = lists.slots(k), lists.ideal(None), _groups(items, by)
    return GroupExposure(
        slots,
        _exposure(slots, discount),
        groups,
        relevant=relevant,
        most_listed=top,
        counts={
            "slots_without_group": _ungrouped(slots, groups),
            "relevant_items_without_group": _ungrouped(relevant, groups),
        },
        resolved={"by": groups.column},
    )


@metric(higher_is_better=False, bounds=(0.0, 1.0))
def exposure_gini(
    lists: Lists, items: ItemDescriptions, k: int | None, by: By = None, discount: Discount = "log2"
) -> GroupInequality:
    """How unevenly exposure is spread over providers or other groups of items: 0 if all get the same.

    `(sum over pairs of groups of |e_i - e_j|) / (groups x all exposure)`

    e is a group's total exposure, however many items it has, and is 0 for a group that is never shown. The other rules
    are those of `exposure_vs_catalog`. The curve of exposure over the groups comes with it.
    """
    slots, groups = lists.slots(k), _groups(items, by)
    return GroupInequality(
        slots,
        _exposure(slots, discount),
        groups,
        counts={"slots_without_group": _ungrouped(slots, groups)},
        resolved={"by": groups.column},
    )


def _groups(items: ItemDescriptions, by: str | None) -> ItemGroups:
    if by is None:
        by = "categories" if items.has("categories") and not items.has("provider") else "provider"
    return items.groups(by)


def _exposure(slots: Slots, discount: str) -> Floats:
    """Each slot's exposure, by its rank."""
    if discount == "none":
        return np.ones(len(slots.rank))
    weights: Floats = 1 / (np.log2(slots.rank + 1.0) if discount == "log2" else slots.rank)
    return weights


def _ungrouped(slots: Slots, groups: ItemGroups) -> Floats:
    """Per user: the number of slots whose item is in no group."""
    return slots.total(~groups.contains[slots.item])
