"""Tests whether independent estimates, such as the differences in several segments, have one true value."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from recgauge_server.statistics.contrast import never_zero
from recgauge_server.statistics.jackknife import Spread


class Heterogeneity(NamedTuple):
    """Cochran's Q and its p-value."""

    statistic: float
    p_value: float


def cochran_q(values: Sequence[float], spreads: Sequence[Spread]) -> Heterogeneity:
    """Q = sum of ((value - weighted mean) / error)², for two or more values whose errors are above 0.

    Q is chi-squared only if the errors are known. They are estimated, so the p-value is from Welch's (1951) F.
    """
    errors, degrees = np.array([(each.error, each.degrees_of_freedom) for each in spreads]).T
    count, weights = len(values), np.square(errors.min() / errors)
    weights /= weights.sum()
    gaps = np.subtract(values, values[0])
    statistic = float(np.square(np.clip((gaps - weights @ gaps) / errors, -1e100, 1e100)).sum())
    correction = float((np.square(1 - weights) / degrees).sum()) / (count * count - 1)
    ratio = statistic / (count - 1) / (1 + 2 * (count - 2) * correction)
    return Heterogeneity(statistic, never_zero(special.fdtrc(count - 1, 1 / (3 * correction), ratio)))
