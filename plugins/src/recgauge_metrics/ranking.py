"""How near the top of a list its relevant items are."""

import math
from typing import Annotated, Literal

import numpy as np

from recgauge_metrics.denominators import Count, Denominator, count, divided, share
from recgauge_plugin import (
    Caution,
    Floats,
    GradedSlots,
    Integers,
    Metric,
    Option,
    RankedLists,
    Unsuitable,
    UserSums,
    UserValues,
    hookimpl,
    metric,
)

Gain = Annotated[
    Literal["binary", "linear", "exponential"],
    Option("What a relevant item of grade g is worth: 1, g or 2^g - 1. A negative grade counts as 0."),
]
GainFrom = Annotated[
    Literal["grade", "relevance"],
    Option("Where g comes from: `relevance`, else `rating`; or `relevance` alone. With no such column g is 1."),
]
Discount = Annotated[
    Literal["log2", "log2_clipped"], Option("The weight of rank r: 1 / log2(r + 1), or 1 / log2(max(r, 2)).")
]
IdealLength = Annotated[Count, Option("The ideal list's length: k, n, R, min(k, R) or min(n, R).")]
Patience = Annotated[float, Option("The chance that the user goes on to the next item.", above=0, below=1)]
HalfLife = Annotated[float, Option("The rank that is half as likely to be seen as the first.", above=1)]
Neutral = Annotated[float, Option("The rating at or below which an item is worth nothing.")]

_LARGEST_EXPONENT = 100
_LONGEST_PADDED_IDEAL = 1_000_000
# The total weight of the first 0, 1, ... 10 tenths of a list.
_WEIGHT_OF_TENTHS = np.cumsum([0, *range(10, 0, -1)]) / 10


@metric(higher_is_better=True, bounds=(0.0, 1.0), suggested_for=["lists"])
def mrr(lists: RankedLists, k: int | None) -> UserValues:
    """Mean reciprocal rank of the first relevant item.

    `1 / (rank of the first hit)`

    A list with no hit scores 0.
    """
    hits = lists.hits(k)
    is_first_hit = _hits_so_far(lists, k) == 1
    return UserValues(hits.total(np.where(is_first_hit, 1 / hits.rank, 0.0)))


@metric(name="map", higher_is_better=True, bounds=(0.0, 1.0))
def average_precision(lists: RankedLists, k: int | None, denominator: Denominator = "min_k_relevant") -> UserValues:
    """Mean average precision: the precision at each hit, averaged over the hits that were possible.

    `(sum over hits of (hits up to rank r) / r) / min(k, R)`

    Many libraries divide by R, which is `denominator=relevant`.
    """
    hits = lists.hits(k)
    return divided(hits.total(_hits_so_far(lists, k) / hits.rank), denominator, lists, k)


@metric(higher_is_better=True, bounds=(0.0, math.inf), defaults={"gains_of": "relevant"}, weighs_hits=True)
def dcg(
    lists: RankedLists, k: int | None, gain: Gain = "binary", gain_from: GainFrom = "grade", discount: Discount = "log2"
) -> UserValues:
    """Discounted cumulative gain: the worth of the hits, each weighted down by its rank.

    `sum over hits of gain / log2(r + 1)`

    With `gain=exponential`, a grade above 100 is refused. Where hits are weighted, each gain is multiplied by its
    weight.
    """
    gain = _effective_gain(gain, gain_from, lists)
    return UserValues(_dcg(lists.hits(k), gain, discount), best=_dcg(lists.ideal(k), gain, discount))


@metric(higher_is_better=True, bounds=(0.0, 1.0), defaults={"gains_of": "relevant"}, suggested_for=["lists"])
def ndcg(
    lists: RankedLists,
    k: int | None,
    gain: Gain = "binary",
    gain_from: GainFrom = "grade",
    discount: Discount = "log2",
    denominator: IdealLength = "min_k_relevant",
) -> UserValues:
    """Normalised discounted cumulative gain: the list's DCG as a share of the ideal list's.

    `dcg(list) / dcg(the user's min(k, R) relevant items of highest grade, in that order)`

    A short list does not shorten the ideal one. Where `denominator` makes the ideal list longer than R, its
    last item is repeated. A user whose relevant items all have a gain of 0 scores 0. With `gain=exponential`,
    a grade above 100 is refused.
    """
    gain = _effective_gain(gain, gain_from, lists)
    achieved = _dcg(lists.hits(k), gain, discount)
    attainable = _ideal_dcg(lists, count("min_k_relevant", lists, k), gain, discount)
    if denominator == "min_k_relevant":
        return UserValues(share(achieved, attainable))
    ideal = _ideal_dcg(lists, count(denominator, lists, k), gain, discount)
    return UserValues(share(achieved, ideal), best=np.minimum(share(attainable, ideal), 1))


@metric(higher_is_better=True, bounds=(0.0, 1.0))
def rbp(lists: RankedLists, k: int | None, p: Patience = 0.9) -> UserValues:
    """Rank-biased precision: the rate of hits met by a user who may stop after each item.

    `(1 - p) x sum over hits of p^(r - 1)`

    It is not normalised, so a perfect list scores `1 - p^min(k, R)`.
    """
    hits = lists.hits(k)
    return UserValues((1 - p) * hits.total(p ** (hits.rank - 1)), best=1 - p ** count("min_k_relevant", lists, k))


@metric(higher_is_better=True, bounds=(0.0, 1.0))
def half_life_utility(lists: RankedLists, k: int | None, half_life: HalfLife = 5.0, neutral: Neutral = 0.0) -> UserSums:
    """Share of the possible utility that users get if their attention halves at a steady pace, after Breese.

    `U = sum over hits of max(rating - neutral, 0) / 2^((r - 1) / (half_life - 1))`

    The result is the users' total U over their total best possible U, so users with more to gain weigh more.
    The best list holds the user's k relevant items of highest rating. Without a `rating` column, the rating is
    the `relevance`, else 1.
    """

    def utility(slots: GradedSlots, ratings: Floats) -> Floats:
        attention = np.exp2((1 - slots.rank) / (half_life - 1))
        if k is not None:
            attention[slots.rank > k] = 0
        return slots.total(np.maximum(ratings - neutral, 0) * attention)

    hits = lists.hits(k)
    if lists.graded_by == "relevance":
        # The ideal lists come in order of relevance, and the highest ratings may be anywhere in them.
        ideal = lists.ideal(None)
        best = utility(ideal, ideal.rating[np.lexsort((-ideal.rating, ideal.user))])
    else:
        best = utility(lists.ideal(k), lists.ideal(k).rating)
    return UserSums([utility(hits, hits.rating), best], np.divide)


@metric(higher_is_better=True, bounds=(0.0, 1.0), defaults={"no_list": "skip"})
def lift_index(lists: RankedLists, k: int | None) -> UserValues:
    """How far a list's hits lean towards its top, by tenths of the list, after Ling and Li.

    `(1.0 x hits in the first tenth + 0.9 x hits in the second + ... + 0.1 x hits in the last) / H`

    A slot that spans several tenths is shared among them, so a random order is expected to score 0.55 at any
    length. It judges order alone: a user with no hit is skipped and counted, and so by default is one with no list.
    """
    hits = lists.hits(k)
    width = 10 / lists.lengths(k)[hits.user]
    start, end = (np.interp(edge * width, np.arange(11), _WEIGHT_OF_TENTHS) for edge in (hits.rank - 1, hits.rank))
    return UserValues(np.minimum(hits.total((end - start) / width) / hits.total(), 1))


def _hits_so_far(lists: RankedLists, k: int | None) -> Integers:
    """For each hit: 1 if it is its user's first, 2 if the second, and so on."""
    counts, user = lists.hit_counts(k), lists.hits(k).user
    earlier_users: Integers = (np.cumsum(counts) - counts)[user]
    return np.arange(1, len(user) + 1) - earlier_users


def _effective_gain(gain: Gain, gain_from: GainFrom, lists: RankedLists) -> Gain:
    """Return the gain to use, which is binary if grades must come from `relevance` and there is no such column."""
    return "binary" if gain_from == "relevance" and lists.graded_by != "relevance" else gain


def _gains(slots: GradedSlots, gain: Gain) -> Floats | float:
    if gain == "binary":
        return 1.0
    grades = np.maximum(slots.grade, 0)
    if gain == "linear":
        return grades
    if (highest := grades.max(initial=0)) > _LARGEST_EXPONENT:
        raise Unsuitable(
            f"gain=exponential takes grades up to {_LARGEST_EXPONENT}, and test has one of {highest:g}. "
            "Use gain=linear, or scale the grades down."
        )
    return np.exp2(grades) - 1


def _weighted_gains(slots: GradedSlots, gain: Gain) -> Floats | float:
    gains, weight = _gains(slots, gain), slots.weight
    return gains * weight if np.ndim(weight) else gains


def _discounts(ranks: Integers, discount: Discount) -> Floats:
    """Return the weight of each rank."""
    possible_ranks = np.arange(ranks.max(initial=0) + 1.0)  # A look-up table takes far fewer logarithms than the slots.
    weights: Floats = 1 / np.log2(possible_ranks + 1 if discount == "log2" else np.maximum(possible_ranks, 2))
    return weights.take(ranks)


def _dcg(slots: GradedSlots, gain: Gain, discount: Discount) -> Floats:
    return slots.total(_weighted_gains(slots, gain) * _discounts(slots.rank, discount))


def _ideal_dcg(lists: RankedLists, lengths: Integers, gain: Gain, discount: Discount) -> Floats:
    """Per user: the DCG of an ideal list of that length, which repeats its last item once it runs out."""
    longest = int(lengths.max(initial=0))
    if longest > max(_LONGEST_PADDED_IDEAL, lists.lengths(None).max(initial=0), lists.relevant_counts.max(initial=0)):
        raise Unsuitable(f"denominator=k takes a cut-off up to {_LONGEST_PADDED_IDEAL:,}. Lower it, or leave it out.")
    weight_up_to: Floats = np.concatenate([[0.0], np.cumsum(_discounts(np.arange(1, longest + 1), discount))])
    if gain == "binary":
        return weight_up_to.take(np.where(lists.relevant_counts > 0, lengths, 0))
    ideal = lists.ideal(longest)
    gains = _gains(ideal, gain)
    filled = np.minimum(lists.relevant_counts, lengths)
    last_rank = filled[ideal.user]
    real = ideal.total(np.where(ideal.rank <= last_rank, gains * _discounts(ideal.rank, discount), 0.0))
    last_gain = ideal.total(np.where(ideal.rank == last_rank, gains, 0.0))
    padding: Floats = last_gain * (weight_up_to[lengths] - weight_up_to[filled])
    return real + padding


_OF_FULL_RANKING = [Caution.NEEDS_FULL_RANKING]


@metric(higher_is_better=False, bounds=(0.0, 1.0), cautions=_OF_FULL_RANKING)
def percentile_rank(lists: RankedLists, k: int | None) -> UserValues:
    """How far down the whole ranking the relevant items are: 0 at the top, 1 at the bottom and 0.5 by chance.

    `mean over the relevant items of (rank - 1) / (n - 1)`

    It needs a ranking of all items, as embeddings give, and no cut-off.
    A relevant item that is not ranked counts as 1.
    """
    hits, relevant = lists.hits(k), lists.relevant_counts
    ranked = hits.total((hits.rank - 1) / np.maximum(lists.lengths(k) - 1, 1)[hits.user])
    return UserValues((ranked + relevant - lists.hit_counts(k)) / relevant)


@metric(higher_is_better=True, bounds=(0.0, 1.0), cautions=_OF_FULL_RANKING)
def catalog_auc(lists: RankedLists, k: int | None) -> UserValues:
    """AUC over the catalog: the chance that a relevant item is ranked above one that is not.

    `(sum over the hits of the other items below) / (R x (n - H))`

    It needs a ranking of all items, as embeddings give, and no cut-off.
    A relevant item that is not ranked is above no other.
    """
    hits = lists.hits(k)
    others = lists.lengths(k) - lists.hit_counts(k)
    others_above = hits.rank - _hits_so_far(lists, k)
    below = 1 - others_above / np.maximum(others, 1)[hits.user]
    return UserValues(hits.total(below) / lists.relevant_counts)


@hookimpl
def recgauge_metrics() -> list[Metric]:
    return [mrr, average_precision, dcg, ndcg, rbp, half_life_utility, lift_index, percentile_rank, catalog_auc]
