"""How well probabilities and scores predict a yes-or-no outcome."""

import math
from typing import Annotated

import numpy as np

from recgauge_metrics.outcomes import Positive
from recgauge_plugin import (
    Curve,
    Flags,
    Floats,
    LabelledScores,
    Metric,
    Option,
    RowLosses,
    RowSums,
    ScoredPairs,
    hookimpl,
    metric,
)

Epsilon = Annotated[float, Option("Probabilities are clipped to this distance from 0 and 1.", above=0, below=0.5)]
Bins = Annotated[int, Option("The number of bins of equal width.", at_least=1, at_most=100)]

_EPSILON = 1e-15


@metric(higher_is_better=True, bounds=(-math.inf, 0.0))
def log_likelihood(pairs: ScoredPairs, epsilon: Epsilon = _EPSILON, positive: Positive = None) -> RowLosses:
    """Mean log of the probability that the model gave to what happened.

    `mean(y ln(p) + (1 - y) ln(1 - p))`, for outcome y and probability p

    A prediction outside [0, 1] is refused. One within `epsilon` of 0 or 1 is clipped, and counted as
    `rows_clipped`.
    """
    likelihoods, counts = _likelihoods(pairs, epsilon, positive)
    return RowLosses(np.log(likelihoods), counts=counts)


@metric(higher_is_better=False, bounds=(0.0, math.inf), suggested_for=["probabilities"])
def log_loss(pairs: ScoredPairs, epsilon: Epsilon = _EPSILON, positive: Positive = None) -> RowLosses:
    """Cross-entropy of the outcomes and their probabilities, in nats per row.

    `-log_likelihood`

    A prediction outside [0, 1] is refused. One within `epsilon` of 0 or 1 is clipped, and counted as
    `rows_clipped`.
    """
    likelihoods, counts = _likelihoods(pairs, epsilon, positive)
    return RowLosses(-np.log(likelihoods), counts=counts)


@metric(higher_is_better=False, bounds=(0.0, 1.0), suggested_for=["probabilities"])
def brier(pairs: ScoredPairs, epsilon: Epsilon = _EPSILON, positive: Positive = None) -> RowLosses:
    """Mean squared error of the probabilities.

    `mean((p - y)^2)`, for outcome y and probability p

    A prediction outside [0, 1] is refused. One within `epsilon` of 0 or 1 is clipped, and counted as
    `rows_clipped`.
    """
    likelihoods, counts = _likelihoods(pairs, epsilon, positive)
    return RowLosses((1 - likelihoods) ** 2, counts=counts)


@metric(higher_is_better=True, bounds=(0.0, 1.0), suggested_for=["probabilities"])
def auc(pairs: ScoredPairs, positive: Positive = None) -> LabelledScores:
    """Area under the ROC curve: the chance that a positive row outscores a negative one.

    `(pairs in the right order + tied pairs / 2) / (positives x negatives)`

    Predictions may be on any scale. It is undefined where there is only one class. With `average=global` the
    reply has the curve `roc`, thinned.
    """
    return LabelledScores(pairs.labels(positive), pairs.predicted)


@metric(higher_is_better=True, bounds=(0.0, 1.0), defaults={"average": "list"}, suggested_for=["impressions"])
def list_auc(pairs: ScoredPairs, positive: Positive = None) -> LabelledScores:
    """AUC within each list, and then the mean over the lists: whether a request's positives outscore its negatives.

    `mean over lists of (pairs in the right order + tied pairs / 2) / (positives x negatives)`

    It is `auc(average=list)`. A list with only one class is skipped and counted. Without `list_by`, a user's rows are
    one list.
    """
    return LabelledScores(pairs.labels(positive), pairs.predicted)


@metric(higher_is_better=True, bounds=(0.0, 1.0), defaults={"average": "weighted_user"}, suggested_for=["impressions"])
def gauc(pairs: ScoredPairs, positive: Positive = None) -> LabelledScores:
    """Group AUC: each user's AUC over all their impressions, weighted by the number of those.

    `(sum over users of rows x AUC) / (sum over users of rows)`

    It is `auc(average=weighted_user)`. A user with only one class is skipped and counted.
    """
    return LabelledScores(pairs.labels(positive), pairs.predicted)


@metric(higher_is_better=False, bounds=(0.0, 1.0), suggested_for=["probabilities"])
def calibration_error(pairs: ScoredPairs, bins: Bins = 10, positive: Positive = None) -> RowSums:
    """Mean gap between the predicted probability and the observed frequency, over bins of probability.

    `sum over bins of (the bin's share of the rows) x |mean(p) - mean(y)|`

    A probability on an edge belongs to the bin above it, and 1 to the last. A prediction outside [0, 1] is
    refused. Noise alone makes a gap, so the value is biased upwards where bins hold few rows. With
    `average=global` the reply has the curve `reliability`, with a point for each bin that holds a row.
    """
    probabilities = _probabilities(pairs)
    in_bin = np.searchsorted(np.arange(1, bins) / bins, probabilities, side="right")
    return RowSums([1.0, probabilities, pairs.labels(positive)], _mean_gap, bins=(in_bin, bins), curve=_reliability)


def _probabilities(pairs: ScoredPairs) -> Floats:
    if (outside := (pairs.predicted < 0) | (pairs.predicted > 1)).any():
        pairs.refuse(outside, "prediction", "is not a probability. Send values from 0 to 1.")
    return pairs.predicted


def _likelihoods(pairs: ScoredPairs, epsilon: float, positive: float | None) -> tuple[Floats, dict[str, Flags]]:
    """The clipped probability of each row's own outcome, and which rows were clipped."""
    probabilities = _probabilities(pairs)
    # Clipped after the subtraction, as 1 - (1 - epsilon) is not epsilon in floating point.
    likelihoods = np.where(pairs.labels(positive), probabilities, 1 - probabilities)
    clipped = (probabilities < epsilon) | (probabilities > 1 - epsilon) | (probabilities == 1)
    return np.clip(likelihoods, epsilon, 1 - epsilon), {"rows_clipped": clipped}


def _mean_gap(rows: Floats, expected: Floats, observed: Floats) -> Floats:
    gap: Floats = np.abs(expected - observed).sum(axis=-1) / rows.sum(axis=-1)
    return gap


def _reliability(rows: Floats, expected: Floats, observed: Floats) -> Curve:
    return Curve("reliability", "mean predicted probability", "observed frequency", expected / rows, observed / rows)


@hookimpl
def recgauge_metrics() -> list[Metric]:
    return [log_likelihood, log_loss, brier, auc, list_auc, gauc, calibration_error]
