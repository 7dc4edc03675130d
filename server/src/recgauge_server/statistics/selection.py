"""The value of the best of several systems, allowing for its having been chosen because it scored best."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from recgauge_server.arrays.hashing import scramble
from recgauge_server.statistics.fit import Fit, lined_up, users_of_any
from recgauge_server.statistics.intervals import Estimate
from recgauge_server.statistics.jackknife import Spread

_FOLDS = 5
_DRAWS = 4000


def cross_fitted_best(fits: Sequence[Fit], sign: int) -> float:
    """The mean score, on a fifth of the users, of the system that is best on the other four fifths.

    `sign` is 1 if higher is better, else -1. A part's values come from its users' influences: exactly, for a mean.
    """
    everyone, values = users_of_any(fits), np.array([fit.value for fit in fits])[:, None]
    users = len(everyone)
    fold = (scramble(np.arange(users)) % np.uint64(_FOLDS)).astype(np.int64)
    sizes = np.bincount(fold, minlength=_FOLDS)
    used = (sizes > 0) & (sizes < users)
    if not used.any() or not all(np.isfinite(fit.influence).all() for fit in fits):
        return float(sign * (sign * values).max())
    influences = (lined_up(fit, everyone) for fit in fits)
    deviations = ((own - own.mean()) * (users - 1) for own in influences)
    totals = np.array([np.bincount(fold, own, _FOLDS) for own in deviations])[:, used]
    within, elsewhere = values + totals / sizes[used], values - totals / (users - sizes[used])
    chosen = (sign * elsewhere).argmax(axis=0)
    return float(np.average(within[chosen, np.arange(len(chosen))], weights=sizes[used]))


def best_of_independent(estimates: Sequence[Estimate], sign: int) -> float:
    """The same for separate groups of users, from their values and standard errors alone.

    Noise that is added to choose, and taken away to score, acts as a split of each group into four fifths and one.
    """
    values = np.array([each.value for each in estimates], np.float64)
    noise = np.random.default_rng(0).standard_normal((_DRAWS // 2, len(values)))
    noise = np.concatenate([noise, -noise]) * np.array([each.error or 0.0 for each in estimates])
    chosen = (sign * (values + noise / 2)).argmax(axis=1)
    return float((values - 2 * noise)[np.arange(_DRAWS), chosen].mean())


def after_selection(best: Estimate, unbiased: float, systems: int, sign: int, confidence: float) -> Estimate:
    """The winner's estimate. Its interval reaches further on the side that choosing the best has made likelier.

    `unbiased` is its value from one of the functions above, which is noisy, and so is kept inside the interval.
    """
    if best.value is None or best.low is None or best.high is None:
        return best
    degrees = best.degrees_of_freedom or math.inf
    widening = Spread(1.0, degrees).margin(1 - (1 - confidence) / systems) / Spread(1.0, degrees).margin(confidence)
    worse_end = best.low if sign > 0 else best.high
    worse_end = best.value + (worse_end - best.value) * widening
    _, value, _ = sorted((worse_end, unbiased, best.value))
    low, high = (worse_end, best.high) if sign > 0 else (best.low, worse_end)
    return dataclasses.replace(best, value=value, low=low, high=high, method="best_of_several")
