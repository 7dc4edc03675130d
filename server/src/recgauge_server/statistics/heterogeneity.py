"""Tests whether several estimates, such as the differences in several segments, have one true value."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import special

from recgauge_plugin import Floats
from recgauge_server.statistics.contrast import never_zero
from recgauge_server.statistics.jackknife import Spread

if TYPE_CHECKING:
    from scipy import sparse

_COLLINEAR = 1e-10
_CLUSTERS_AT_ONCE = 4096


class Heterogeneity(NamedTuple):
    """Cochran's Q, or Wald's statistic, and its p-value."""

    statistic: float
    p_value: float


def cochran_q(values: Sequence[float], spreads: Sequence[Spread]) -> Heterogeneity:
    """Q = sum of ((value - weighted mean) / error)², for two or more independent values whose errors are above 0.

    Q is chi-squared only if the errors are known. They are estimated, so the p-value is from Welch's (1951) F.
    """
    errors, degrees = np.array([(each.error, each.degrees_of_freedom) for each in spreads]).T
    count, weights = len(values), np.square(errors.min() / errors)
    weights /= weights.sum()
    gaps = np.subtract(values, values[0])
    statistic = float(np.square(np.clip((gaps - weights @ gaps) / errors, -1e100, 1e100)).sum())
    correction = float((np.square(1 - weights) / degrees).sum()) / (count * count - 1)
    ratio = statistic / (count - 1) / (1 + 2 * (count - 2) * correction)
    return Heterogeneity(statistic, never_zero(float(special.fdtrc(count - 1, 1 / (3 * correction), ratio))))


def wald(values: Floats, influences: Sequence["sparse.csr_array"]) -> Heterogeneity | None:
    """The same test for values that share clusters. None if the clusters are too few to show how they covary.

    `influences` has a matrix M for each group, shaped (clusters, values), such that the values' covariance V is the sum
    of the groups' M'M. With C the differences between values, the statistic is (C x)' (C V C')^-1 (C x), which is Q if
    V is diagonal. V is estimated, so the p-value is from Hotelling's distribution.
    """
    scale, gaps = max(float(abs(each).max()) for each in influences), len(values) - 1
    if not scale:
        return None
    influences = [(each / scale).tocsr() for each in influences]
    covariances = [(each.T @ each).toarray() for each in influences]
    contrasts = np.diff(np.eye(len(values)), axis=0)
    variances, directions = np.linalg.eigh(contrasts @ sum(covariances) @ contrasts.T)
    if variances[0] <= _COLLINEAR * max(variances[-1], 1):
        return None
    whitening = contrasts.T @ directions / np.sqrt(variances)
    statistic = float(np.square(np.clip((values - values[0]) / scale, -1e100, 1e100) @ whitening).sum())

    # The degrees of freedom match the total variance of the whitened V to a Wishart's. That variance is the larger of
    # what normal clusters would give and what these show, which is more if a few dominate.
    if_normal = as_seen = 0.0
    for influence, covariance in zip(influences, covariances, strict=True):
        clusters, part = influence.shape[0], whitening.T @ covariance @ whitening
        if_normal += (np.square(part).sum() + np.trace(part) ** 2) / (clusters - 1)
        as_seen -= np.square(part).sum() / clusters
        for first in range(0, clusters, _CLUSTERS_AT_ONCE):
            lengths = np.square(influence[first : first + _CLUSTERS_AT_ONCE] @ whitening).sum(axis=1)
            as_seen += lengths @ lengths
    degrees = gaps * (gaps + 1) / max(if_normal, as_seen)
    left = degrees - gaps + 1
    if left < 1 or sum(each.shape[0] for each in influences) < 2 * len(values):
        return None
    return Heterogeneity(statistic, never_zero(float(special.fdtrc(gaps, left, statistic * left / (degrees * gaps)))))
