"""The interval of a difference of two correlated estimates, from each one's own interval.

This is the method of variance estimates recovery (MOVER). An interval that is lopsided, as that of a rare hit is, makes
the difference's lopsided too.
"""

import numpy as np
from numpy.typing import ArrayLike

from recgauge_plugin import Floats
from recgauge_server.statistics.intervals import Estimate


def margins(estimate: Estimate) -> tuple[float, float]:
    """How far an interval reaches below its value, and above it. Both are 0 if there is no interval."""
    if estimate.value is None or estimate.low is None or estimate.high is None:
        return 0.0, 0.0
    return estimate.value - estimate.low, estimate.high - estimate.value


def combined_margin(first: ArrayLike, second: ArrayLike, correlation: ArrayLike) -> Floats:
    """How far `a - b` may fall, where a may fall by `first` and b may rise by `second`. The arguments broadcast."""
    variance = np.square(first) + np.square(second) - 2 * np.multiply(first, second) * correlation
    margin: Floats = np.sqrt(np.maximum(variance, 0))
    return margin


def standardised(influence: Floats) -> Floats:
    """A fit's influences, scaled so that the dot product of two fits' is the correlation of their values.

    The correlation is shrunk by one part in the number of clusters. Two estimates that happen to agree in every cluster
    then keep a margin between them, of about one cluster's worth.
    """
    centred = influence - influence.mean()
    length = float(np.linalg.norm(centred))
    scaled: Floats = centred * np.sqrt(1 - 1 / len(centred)) / length if length else centred
    return scaled
