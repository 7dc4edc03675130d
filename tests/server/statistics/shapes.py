"""Each shape of evidence over rows, beside a plain calculation of the same value that shares no code with it."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import stats

from recgauge_server.statistics.concordance import Concordance
from recgauge_server.statistics.correlation import LinearCorrelation, RankCorrelation
from recgauge_server.statistics.roc import RocArea
from recgauge_server.statistics.sample import Sample
from recgauge_server.statistics.sums import BinnedTotals, Mean, Totals

UNIT = (0.0, 1.0)
SIGNED = (-1.0, 1.0)
POSITIVE = (0.0, math.inf)
ANY = (-math.inf, math.inf)
BINS = 5


@dataclass(frozen=True)
class Rows:
    """Predicted ratings and probabilities, in order of user."""

    user: np.ndarray
    item: np.ndarray
    rating: np.ndarray
    predicted: np.ndarray
    label: np.ndarray
    probability: np.ndarray

    def __getitem__(self, rows):
        return Rows(*(column[rows] for column in vars(self).values()))

    @property
    def error(self):
        return self.predicted - self.rating


def clustered_rows(random, users, items=300, spread=1.0):
    """Users have lognormal numbers of rows, and their own bias, noise and appetite. Items follow Zipf's law."""
    user = np.repeat(np.arange(users), np.ceil(random.lognormal(1.5, spread, users)).astype(int))
    popularity = 1 / np.arange(1, items + 1)
    item = random.choice(items, len(user), p=popularity / popularity.sum())
    bias, taste, appetite = random.normal(size=(3, users))[:, user]
    noise = random.lognormal(0, 0.25, users)[user]
    predicted = 0.7 * taste + 0.7 * random.normal(size=len(user))
    rating = predicted + noise * (0.7 * bias + 0.7 * random.normal(size=len(user)))
    label = random.random(len(user)) < 1 / (1 + np.exp(-(1.2 * predicted + 1.5 * appetite - 1.2)))
    probability = 1 / (1 + np.exp(-predicted))
    return Rows(user, item, np.round(2 * rating) / 2, predicted, label, probability)


@dataclass(frozen=True)
class Shape:
    statistic: Callable
    columns: Callable
    bounds: tuple[float, float]
    reference: Callable
    is_loss: bool = False

    def sample(self, rows, average="global"):
        return Sample(
            rows.user, rows.item, self.columns(rows), self.statistic(), average, self.bounds, is_loss=self.is_loss
        )


def _log_losses(rows):
    return -np.log(np.where(rows.label, rows.probability, 1 - rows.probability))


def _confusion(rows):
    said = rows.probability >= 0.5
    return [said & rows.label, said != rows.label]


def _f1(rows):
    said = rows.probability >= 0.5
    flagged = said.sum() + rows.label.sum()
    return 2 * (said & rows.label).sum() / flagged if flagged else math.nan


def _bins(rows):
    return (rows.probability * BINS).astype(np.int64)


def _calibration_error(rows):
    members = [_bins(rows) == each for each in np.unique(_bins(rows))]
    return sum(m.mean() * abs(rows.probability[m].mean() - rows.label[m].mean()) for m in members)


def _auc(rows):
    positive, negative = rows.probability[rows.label], rows.probability[~rows.label]
    if not len(positive) or not len(negative):
        return math.nan
    return stats.mannwhitneyu(positive, negative, method="asymptotic").statistic / len(positive) / len(negative)


def _by_scipy(function):
    def reference(rows):
        varied = np.ptp(rows.rating) and np.ptp(rows.predicted)
        return function(rows.rating, rows.predicted).statistic if varied else math.nan

    return reference


def _tau_b(concordant, discordant, tied_in_x, tied_in_y):
    ordered = concordant + discordant
    return (concordant - discordant) / np.sqrt((ordered + tied_in_x) * (ordered + tied_in_y))


def _both(rows):
    return [rows.rating, rows.predicted]


SHAPES = {
    "mae": Shape(Mean, lambda r: [abs(r.error)], POSITIVE, lambda r: abs(r.error).mean(), is_loss=True),
    "rmse": Shape(
        lambda: Mean(np.sqrt), lambda r: [r.error**2], POSITIVE, lambda r: math.sqrt((r.error**2).mean()), is_loss=True
    ),
    "log_loss": Shape(Mean, lambda r: [_log_losses(r)], POSITIVE, lambda r: _log_losses(r).mean(), is_loss=True),
    "f1": Shape(lambda: Totals(lambda hits, wrong: 2 * hits / (2 * hits + wrong)), _confusion, UNIT, _f1),
    "calibration_error": Shape(
        lambda: BinnedTotals(lambda rows, gap: abs(gap).sum(axis=-1) / rows.sum(axis=-1), BINS),
        lambda r: [_bins(r), np.ones(len(r.user)), r.probability - r.label],
        UNIT,
        _calibration_error,
    ),
    "auc": Shape(RocArea, lambda r: [r.label, r.probability], UNIT, _auc),
    "pearson": Shape(LinearCorrelation, _both, SIGNED, _by_scipy(stats.pearsonr)),
    "spearman": Shape(RankCorrelation, _both, SIGNED, _by_scipy(stats.spearmanr)),
    "kendall": Shape(lambda: Concordance(_tau_b), _both, SIGNED, _by_scipy(stats.kendalltau)),
}


def user_values(values, bounds=ANY, best=None):
    values = np.asarray(values, np.float64)
    return Sample(np.arange(len(values)), None, [values], Mean(skips_undefined=True), "user", bounds, best)


def ratio_of_sums(utility, best):
    return Sample(np.arange(len(best)), None, [utility, best], Totals(np.divide), "global", UNIT)
