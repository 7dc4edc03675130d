"""Exposure by group, one slot at a time. A list is its user, its items in order, and its relevant items."""

import math
from collections import Counter
from itertools import combinations

METRICS = ("exposure_vs_catalog", "exposure_vs_relevance", "exposure_gini")
DISCOUNTS = {"log2": lambda rank: 1 / math.log2(rank + 1), "reciprocal": lambda rank: 1 / rank, "none": lambda rank: 1}
# What test_exposure_by_group.py tries for each of these metrics' own options.
OPTIONS = {"by": ["genres"], "discount": list(DISCOUNTS), "top": [1]}


def shares(weighted_items, groups_of):
    totals = Counter({group: 0 for groups in groups_of.values() for group in groups})
    for item, weight in weighted_items:
        for group in groups_of.get(item, ()):
            totals[group] += weight / len(groups_of[item])
    return {group: total / totals.total() for group, total in totals.items()}


def catalog(groups_of):
    return shares([(item, 1) for item in groups_of], groups_of)


def exposure(lists, groups_of, k, discount):
    slots = [(item, DISCOUNTS[discount](rank)) for _, shown, _ in lists for rank, item in enumerate(shown[:k], 1)]
    return shares(slots, groups_of)


def relevance(lists, groups_of):
    return shares([(item, 1) for _, _, relevant in lists for item in relevant], groups_of)


def value(name, lists, groups_of, k, discount):
    shown = exposure(lists, groups_of, k, discount)
    if name == "exposure_gini":
        return sum(abs(one - other) for one, other in combinations(shown.values(), 2)) / len(shown)
    target = catalog(groups_of) if name == "exposure_vs_catalog" else relevance(lists, groups_of)
    return sum(abs(shown[group] - target[group]) for group in shown) / 2
