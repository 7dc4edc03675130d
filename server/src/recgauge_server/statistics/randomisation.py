"""The paired randomisation test: how often swapping the systems within users gives as large a difference."""

import dataclasses
from collections.abc import Callable

import numpy as np

from recgauge_plugin import Floats
from recgauge_server.arrays import kernels
from recgauge_server.arrays.hashing import combine, scramble
from recgauge_server.statistics.contrast import Contrast
from recgauge_server.statistics.paired import Paired
from recgauge_server.statistics.sample import Sample
from recgauge_server.statistics.sums import Mean

_MOST_TO_ENUMERATE = 20
_SIGNS_BETWEEN_CHECKS = 2**30


def randomised(
    paired: Paired, contrast: Contrast, resamples: int, seed: int, checkpoint: Callable[[], None]
) -> Contrast:
    """The same contrast, with the randomisation test's p-value. For a few users, every swap is tried."""
    if paired.spread is None:
        return contrast
    terms, is_linear = _terms(paired)
    terms = terms[np.abs(terms) > 1e-14 * paired.magnitude]
    observed = abs(terms.sum()) - 1e-12 * np.abs(terms).sum()  # Equal sums may differ by rounding.
    if len(terms) <= _MOST_TO_ENUMERATE:
        sums = np.zeros(1)
        for term in terms:
            sums = np.concatenate([sums + term, sums - term])
        p_value, test = float(np.mean(np.abs(sums) >= observed)), "randomisation_exact"
    else:
        # The observed signs count as one of the draws, so the p-value is valid and never 0.
        extreme = np.count_nonzero(np.abs(_random_sums(terms, resamples, seed, checkpoint)) >= observed)
        p_value, test = (int(extreme) + 1) / (resamples + 1), "randomisation"
    return dataclasses.replace(contrast, p_value=p_value, test=test if is_linear else "randomisation_first_order")


def _terms(paired: Paired) -> tuple[Floats, bool]:
    """Each user's part in the difference, and whether a swap exactly negates it."""
    control, system = paired.control, paired.system
    if control.fit.scores is not None and system.fit.scores is not None:
        return system.fit.scores - control.fit.scores, True
    if (differences := paired.cluster_differences) is not None:
        return differences.totals / _mean_weight(control), True
    if control.average == "global" and isinstance(control.statistic, Mean):
        # A swap keeps the sum of the two mean losses, so their difference orders the swaps as RMSE's does.
        losses = [each.by_user.total(each.weighted[1][0]) for each in (control.by_cluster, system.by_cluster)]
        return (losses[1] - losses[0]) / _mean_weight(control), True
    return paired.value + (len(paired.influence) - 1) * (paired.influence - paired.influence.mean()), False


def _mean_weight(sample: Sample) -> float:
    """The scale of the weights in a user's total. It is divided out, or small weights would pass for rounding error."""
    weights = sample.entry_weights
    return float(weights.mean()) if weights is not None and sample.is_weighted_across_users else 1.0


def _random_sums(terms: Floats, resamples: int, seed: int, checkpoint: Callable[[], None]) -> Floats:
    """The sum of the terms under each of `resamples` random choices of their signs."""
    padded, sums = np.pad(terms, (0, -len(terms) % 64)), np.zeros(resamples)
    step = 64 * max(_SIGNS_BETWEEN_CHECKS // (64 * resamples), 1)
    for start in range(0, len(padded), step):
        checkpoint()
        stream = combine(scramble(np.array([seed])), scramble(np.array([start])))
        kernels.add_signed_sums(
            padded[start : start + step], combine(stream, scramble(np.arange(resamples))).view(np.int64), sums
        )
    return sums
