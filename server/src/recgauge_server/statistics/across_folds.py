"""Intervals and tests for scores of which there is only one per fold. The folds' train sets overlap."""

import dataclasses
import math

from recgauge_server.statistics.contrast import Contrast, two_sided
from recgauge_server.statistics.intervals import Estimate
from recgauge_server.statistics.jackknife import Spread


def across_folds(estimate: Estimate, folds: int, test_train_ratio: float | None, confidence: float) -> Estimate:
    """The estimate with Nadeau and Bengio's wider interval.

    The variance of a mean of J fold scores is s^2 (1 / J + test rows / train rows).
    """
    if estimate.value is None or not estimate.error:
        return estimate
    spread = Spread(estimate.error * math.sqrt(1 + folds * (test_train_ratio or 1 / (folds - 1))), folds - 1)
    margin = spread.margin(confidence)
    return Estimate(
        estimate.value, estimate.value - margin, estimate.value + margin, "nadeau_bengio", folds - 1, spread.error
    )


def tested_across_folds(contrast: Contrast, test_train_ratio: float | None, confidence: float) -> Contrast:
    """The contrast with the interval of `across_folds`, and the t test that goes with it."""
    estimate = across_folds(contrast.estimate, contrast.users, test_train_ratio, confidence)
    if estimate.value is None or not estimate.error:
        return dataclasses.replace(contrast, estimate=estimate)
    p_value = two_sided(estimate.value / estimate.error, contrast.users - 1)
    return dataclasses.replace(contrast, estimate=estimate, p_value=p_value, test=estimate.method)
