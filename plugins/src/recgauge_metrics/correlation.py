"""How well predictions rise and fall with the ratings."""

import numpy as np

from recgauge_plugin import Caution, Correlation, Floats, Metric, PairOrders, ScoredPairs, hookimpl, metric

_PER_USER = {"average": "user"}
_CAUTIONS = [Caution.HARD_TO_READ_FOR_BINARY]


@metric(higher_is_better=True, bounds=(-1.0, 1.0), cautions=_CAUTIONS)
def pearson(pairs: ScoredPairs) -> Correlation:
    """Linear correlation of predictions and ratings.

    `cov(prediction, rating) / (sd(prediction) x sd(rating))`

    It is undefined where the predictions or the ratings are all equal.
    """
    return Correlation(pairs.actual, pairs.predicted)


@metric(higher_is_better=True, bounds=(-1.0, 1.0), defaults=_PER_USER, cautions=_CAUTIONS)
def spearman(pairs: ScoredPairs) -> Correlation:
    """Correlation of the ranks of predictions and ratings.

    `pearson(rank(prediction), rank(rating))`

    Tied values share the mean of their ranks. It is undefined where the predictions or the ratings are all equal.
    """
    return Correlation(pairs.actual, pairs.predicted, ranked=True)


@metric(higher_is_better=True, bounds=(-1.0, 1.0), defaults=_PER_USER, cautions=_CAUTIONS)
def kendall(pairs: ScoredPairs) -> PairOrders:
    """Kendall's tau-b: how much more often two rows are in the right order than in the wrong one.

    `(concordant - discordant) / sqrt(pairs whose ratings differ x pairs whose predictions differ)`

    It is undefined where the predictions or the ratings are all equal.
    """
    return PairOrders(pairs.actual, pairs.predicted, _tau_b)


@metric(higher_is_better=False, bounds=(0.0, 1.0), defaults=_PER_USER)
def ndpm(pairs: ScoredPairs) -> PairOrders:
    """Normalised distance between the user's order and the model's, after Yao.

    `(reversed pairs + pairs that the model ties / 2) / pairs`, over the pairs whose ratings differ

    The right order scores 0, a constant prediction 0.5 and the reverse order 1. It is undefined where the
    ratings are all equal.
    """
    return PairOrders(pairs.actual, pairs.predicted, _ndpm)


def _tau_b(concordant: Floats, discordant: Floats, tied_by_user: Floats, tied_by_model: Floats) -> Floats:
    untied = concordant + discordant
    return (concordant - discordant) / np.sqrt((untied + tied_by_user) * (untied + tied_by_model))


def _ndpm(concordant: Floats, discordant: Floats, tied_by_user: Floats, tied_by_model: Floats) -> Floats:
    return (discordant + tied_by_model / 2) / (concordant + discordant + tied_by_model)


@hookimpl
def recgauge_metrics() -> list[Metric]:
    return [pearson, spearman, kendall, ndpm]
