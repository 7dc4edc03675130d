"""How many relevant items a list holds, whatever their order."""

import numpy as np

from recgauge_metrics.denominators import Denominator, count, divided, share
from recgauge_plugin import Metric, RankedLists, Unsuitable, UserSums, UserValues, hookimpl, metric


@metric(higher_is_better=True, bounds=(0.0, 1.0), suggested_for=["lists"], weighs_hits=True)
def precision(lists: RankedLists, k: int | None, denominator: Denominator = "k") -> UserValues:
    """Share of the first k slots that hold a relevant item.

    `H / k`

    A list shorter than k is still divided by k. Without a cut-off it is `H / n`. Where hits are weighted, H is their
    total weight, so the value can pass 1.
    """
    if not lists.has_weights:
        return divided(lists.hit_counts(k), denominator, lists, k)
    if denominator not in ("k", "length"):
        raise Unsuitable("weights cannot repair a division by each user's relevant items. Use denominator=k.")
    hits = lists.hits(k)
    return UserValues(share(hits.total(hits.weight), count(denominator, lists, k)))


@metric(higher_is_better=True, bounds=(0.0, 1.0), suggested_for=["lists"])
def recall(lists: RankedLists, k: int | None, denominator: Denominator = "relevant") -> UserValues:
    """Share of the user's relevant items that are among the first k.

    `H / R`

    A user with more than k relevant items cannot reach 1, except with `denominator=min_k_relevant`.
    """
    return divided(lists.hit_counts(k), denominator, lists, k)


@metric(higher_is_better=True, bounds=(0.0, 1.0), weighs_hits=True)
def pooled_recall(lists: RankedLists, k: int | None) -> UserSums:
    """Share of all the users' relevant items that are among their first k.

    `(sum over users of H) / (sum over users of R)`

    Users with more relevant items weigh more. Where hits are weighted, H and R are total weights. Unlike `recall`, it
    can be estimated from test data that users chose, given their propensities.
    """
    hits = lists.hits(k)
    relevant = lists.ideal(None).total(lists.ideal(None).weight) if lists.has_weights else lists.relevant_counts
    return UserSums([hits.total(hits.weight), relevant], np.divide)


@metric(higher_is_better=True, bounds=(0.0, 1.0))
def f1(lists: RankedLists, k: int | None) -> UserValues:
    """Harmonic mean of each user's precision and recall.

    `2 H / (k + R)`

    Without a cut-off it is `2 H / (n + R)`. No convention changes these denominators.
    """
    slots, relevant = count("k", lists, k), count("relevant", lists, k)
    best = 1.0 if k is None else share(2 * count("min_k_relevant", lists, k), slots + relevant)
    return UserValues(share(2 * lists.hit_counts(k), slots + relevant), best=best)


@metric(higher_is_better=True, bounds=(0.0, 1.0))
def r_precision(lists: RankedLists, k: int | None) -> UserValues:
    """Precision at the rank that equals the user's number of relevant items.

    `(hits among the first R) / R`

    Slots past the end of the list, or past a cut-off, are misses.
    """
    hits = lists.hits(k)
    return divided(hits.total(hits.rank <= lists.relevant_counts[hits.user]), "relevant", lists, k)


@metric(higher_is_better=True, bounds=(0.0, 1.0), suggested_for=["lists"])
def hit_rate(lists: RankedLists, k: int | None) -> UserValues:
    """Share of users with a relevant item among their first k.

    `1 if H > 0, else 0`
    """
    return UserValues(lists.hit_counts(k) > 0)


@hookimpl
def recgauge_metrics() -> list[Metric]:
    return [precision, recall, pooled_recall, f1, r_precision, hit_rate]
