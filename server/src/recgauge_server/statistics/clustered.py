"""Intervals for a mean of bounded scores, where each cluster has several scores that rise and fall together.

They extend the padded intervals for one score per user: half a cluster of the usual size is added at each extreme.
"""

import math

from scipy import special

from recgauge_plugin import Floats
from recgauge_server.statistics.fit import ClusterSums
from recgauge_server.statistics.jackknife import Spread


def _degrees_of_freedom(sizes: Floats) -> float:
    """One less than the effective number of clusters, which is small if a few of them hold most of the scores."""
    return max(2.0, float(sizes.sum() ** 2 / (sizes @ sizes)) - 1)


def _squared_residuals(sums: ClusterSums, centre: float) -> float:
    """The sum of the clusters' squared deviations from `centre`, each enlarged for its own pull on the centre."""
    residuals = (sums.totals - centre * sums.sizes) / (1 - sums.sizes / sums.sizes.sum())
    return float(residuals @ residuals)


def clustered_beta(sums: ClusterSums, span: tuple[float, float], confidence: float) -> tuple[float, float, float]:
    """The two ends of the interval for the mean of scores that lie within `span`, and its degrees of freedom."""
    least, most = span
    shares = ClusterSums(((sums.totals - least * sums.sizes) / (most - least)).clip(0, sums.sizes), sums.sizes)
    usual = float(sums.sizes.mean())
    padded = float(sums.sizes.sum()) + usual
    mean = (float(shares.totals.sum()) + usual / 2) / padded
    padding = usual**2 * (mean**2 + (1 - mean) ** 2) / 2
    degrees, tail = _degrees_of_freedom(sums.sizes), (1 - confidence) / 2
    widening = float(special.stdtrit(degrees, tail) / special.ndtri(tail))
    variance = (_squared_residuals(shares, mean) + padding) / padded**2 * widening**2
    weight = mean * (1 - mean) / variance - 1
    if weight <= 0:  # No distribution on the span varies so much, so the data rule out nothing.
        return least, most, degrees
    low, high = least + (most - least) * special.betaincinv(mean * weight, (1 - mean) * weight, [tail, 1 - tail])
    return float(low), float(high), degrees


def clustered_difference(differences: ClusterSums, width: float) -> tuple[float, Spread]:
    """The centre and the standard error of the interval for a mean difference of scores whose range has this width."""
    usual = float(differences.sizes.mean())
    padded = float(differences.sizes.sum()) + usual
    centre = float(differences.totals.sum()) / padded
    error = math.sqrt(_squared_residuals(differences, centre) + (usual * width) ** 2) / padded
    return centre, Spread(error, _degrees_of_freedom(differences.sizes))
