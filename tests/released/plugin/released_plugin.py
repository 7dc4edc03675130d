"""A plugin written against the released API. It reads every input and returns every kind of evidence.

It stands for plugins that other people have published, so never edit it to suit a change in recgauge.
"""

from typing import Annotated, Literal

import numpy as np

from recgauge_plugin import (
    Catalog,
    Caution,
    Convention,
    Correlation,
    Curve,
    Exposure,
    ExposureInequality,
    ItemDescriptions,
    LabelledScores,
    ListRequests,
    Lists,
    Metric,
    Option,
    PairOrders,
    PerturbedLists,
    PredictionChanges,
    PredictionRequests,
    PrimitiveLists,
    RankedLists,
    RankedLosses,
    RowLosses,
    RowSums,
    ScoredPairs,
    TargetItems,
    Training,
    Unsuitable,
    UserSums,
    UserValues,
    at_least,
    hookimpl,
    metric,
)

share = metric(higher_is_better=True, bounds=(0.0, 1.0))
amount = metric(higher_is_better=None)


@share
def my_recall(lists: RankedLists, k: int) -> UserSums:
    """All hits over all relevant items."""
    return UserSums([lists.hit_counts(k), lists.relevant_counts], np.divide)


@amount
def my_gain(
    lists: RankedLists,
    k: int | None,
    of: Literal["hits", "ideal"] = "hits",
    scale: Annotated[float, Option("Multiplies each grade.", above=0, at_most=10)] = 1.0,
) -> UserValues:
    """The sum of the grades in the list, or in the best possible list."""
    if lists.graded_by != "rating":
        raise Unsuitable("my_gain needs ratings.")
    slots = lists.hits(k) if of == "hits" else lists.ideal(k)
    return UserValues(slots.total(scale * slots.grade))


@share
def my_top_pick(lists: RankedLists, k: int | None) -> UserValues:
    """Whether the first item is a hit that is rated 5."""
    hits = lists.hits(k)
    return UserValues(hits.total((hits.rank == 1) & at_least(hits.rating, 5)), best=lists.relevant_counts > 0)


@amount
def my_cost(lists: Lists, k: int | None) -> UserValues:
    """The mean of the lists' column `cost`."""
    slots = lists.slots(k)
    return UserValues(slots.total(slots.column("cost")) / lists.lengths(k))


@share
def my_served(requests: ListRequests) -> UserValues:
    """The share of test users who have a list."""
    return UserValues(requests.served)


@share
def my_predicted(requests: PredictionRequests) -> UserSums:
    """The share of test rows that have a prediction."""
    return UserSums([requests.predicted, requests.wanted], np.divide)


@share
def my_coverage(lists: Lists, catalog: Catalog, k: int | None) -> Exposure:
    """The share of the catalog that is shown."""
    size = catalog.size
    return Exposure(
        lists.slots(k),
        lambda shown: np.minimum(shown, 1.0),
        lambda total, slots, users: total / size,
        among=catalog.contains,
        grows_with_users=True,
    )


@metric(higher_is_better=False, bounds=(0.0, 1.0))
def my_gini(lists: Lists, catalog: Catalog, k: int | None) -> ExposureInequality:
    """The Gini coefficient of exposure."""
    return ExposureInequality(lists.slots(k), catalog.contains)


@amount
def my_popularity(lists: Lists, training: Training, k: int | None) -> UserValues:
    """The sum over the list of the share of train users who have the item."""
    slots = lists.slots(k)
    return UserValues(slots.total(training.popularity[slots.item] / training.user_count))


@amount
def my_history(lists: Lists, training: Training) -> UserValues:
    """The number of items that the user has in train."""
    return UserValues(np.bincount(training.history.user, minlength=len(lists.lengths(None))))


@amount
def my_description(lists: Lists, items: ItemDescriptions, k: int | None, part: str) -> UserValues:
    """The sum over the list of one fact about each item."""
    if not items.has(part):
        raise Unsuitable(f"The items have no {part}.")
    if part in ("categories", "vectors", "audiences"):
        per_item = getattr(items, part).sum(axis=1)
    else:
        per_item = items.column(part)
    slots = lists.slots(k)
    return UserValues(slots.total(per_item[slots.item]))


@amount
def my_expected(lists: Lists, primitive: PrimitiveLists, k: int | None) -> UserValues:
    """The number of items that the baseline shows too."""
    slots = lists.slots(k)
    return UserValues(np.where(primitive.served, slots.total(primitive.holds(slots, k)), np.nan))


@amount
def my_unmoved(lists: Lists, perturbed: PerturbedLists, k: int | None) -> UserValues:
    """The number of items that keep their rank after retraining."""
    slots = lists.slots(k)
    return UserValues(slots.total(perturbed.rank_of(slots, k) == slots.rank))


@amount
def my_targets(lists: Lists, targets: TargetItems, k: int | None) -> UserValues:
    """The number of target items in the list."""
    slots = lists.slots(k)
    return UserValues(slots.total(targets.contains[slots.item]))


@metric(higher_is_better=False, bounds=(0.0, np.inf), cautions=[Caution.IMPROPER_FOR_PROBABILITIES])
def my_rmse(pairs: ScoredPairs, span: float | None = None) -> RowLosses:
    """The root of the mean squared error, as a share of the ratings' span."""
    if np.any(pairs.predicted < 0):
        pairs.refuse(pairs.predicted < 0, "prediction", "is negative. Send ratings.")
    span = span or float(np.ptp(pairs.rating_values))
    errors = (pairs.predicted - pairs.actual) / span
    return RowLosses(errors**2, np.sqrt, counts={"exact": errors == 0}, resolved={"span": span})


@metric(higher_is_better=False, name="my_user_mae", defaults={"average": "user"})
def absolute_error(pairs: ScoredPairs) -> RowLosses:
    """Each user's mean absolute error."""
    return RowLosses(np.abs(pairs.predicted - pairs.actual))


@amount
def my_binned_bias(pairs: ScoredPairs) -> RowSums:
    """The size of the total error among low and among high ratings, per row."""
    return RowSums(
        [pairs.predicted - pairs.actual, 1.0],
        lambda errors, rows: np.abs(errors).sum(axis=-1) / rows.sum(axis=-1),
        bins=(pairs.labels(5).astype(int), 2),
        curve=lambda errors, rows: Curve("bias", "bin", "mean error", np.arange(2.0), errors / rows),
    )


@share
def my_auc(pairs: ScoredPairs, liked: int = 3) -> LabelledScores:
    """The area under the ROC curve."""
    return LabelledScores(pairs.labels(liked), pairs.predicted)


@metric(higher_is_better=True, bounds=(-1.0, 1.0))
def my_correlation(pairs: ScoredPairs, ranked: bool = False) -> Correlation:
    """Pearson's or Spearman's correlation."""
    return Correlation(pairs.actual, pairs.predicted, ranked=ranked)


@share
def my_concordance(pairs: ScoredPairs) -> PairOrders:
    """The share of pairs of rows that are in the right order."""
    return PairOrders(pairs.actual, pairs.predicted, lambda right, wrong, x, y: right / (right + wrong + x + y))


@metric(higher_is_better=False, bounds=(0.0, np.inf))
def my_risk(pairs: ScoredPairs) -> RankedLosses:
    """The area under the risk-coverage curve of the absolute error."""
    return RankedLosses(np.abs(pairs.predicted - pairs.actual), pairs.column("confidence"))


@amount
def my_shift(changes: PredictionChanges) -> RowLosses:
    """The mean change in a prediction."""
    return RowLosses(changes.after - changes.before)


@hookimpl
def recgauge_metrics() -> list[Metric]:
    return [each for each in globals().values() if isinstance(each, Metric)]


@hookimpl
def recgauge_conventions() -> list[Convention]:
    return [Convention("mine", "Skips users who have no list.", {"no_list": "skip", "my_gain.scale": 2.0})]
