"""How many relevant items a list holds, whatever their order."""

from recgauge_metrics.denominators import Denominator, count, divided, share
from recgauge_plugin import Metric, RankedLists, UserValues, hookimpl, metric


@metric(higher_is_better=True, bounds=(0.0, 1.0), suggested_for=["lists"])
def precision(lists: RankedLists, k: int | None, denominator: Denominator = "k") -> UserValues:
    """Share of the first k slots that hold a relevant item.

    `H / k`

    A list shorter than k is still divided by k. Without a cut-off it is `H / n`.
    """
    return divided(lists.hit_counts(k), denominator, lists, k)


@metric(higher_is_better=True, bounds=(0.0, 1.0), suggested_for=["lists"])
def recall(lists: RankedLists, k: int | None, denominator: Denominator = "relevant") -> UserValues:
    """Share of the user's relevant items that are among the first k.

    `H / R`

    A user with more than k relevant items cannot reach 1, except with `denominator=min_k_relevant`.
    """
    return divided(lists.hit_counts(k), denominator, lists, k)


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
    return [precision, recall, f1, r_precision, hit_rate]
