"""The interval of the gap between the highest and the lowest of several segments, and the test that it is 0.

The true gap is the largest difference over all pairs of segments, so every pair gets an interval. The gap is at least
the largest of their lower ends, which are taken at Tukey's level for that many segments. It is at most the largest of
their upper ends, which need no correction, because only the truly widest pair has to be covered. The test is the same
comparison, so it finds a difference just when the interval leaves out 0.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from recgauge_plugin import Floats, Integers
from recgauge_server.caching import cached_property
from recgauge_server.statistics.estimating import estimate
from recgauge_server.statistics.fit import Fit
from recgauge_server.statistics.intervals import Estimate
from recgauge_server.statistics.jackknife import spread_of
from recgauge_server.statistics.margins import combined_margin, margins, standardised
from recgauge_server.statistics.sample import Sample

# Past this many standard errors, a confidence level is too near 1 for a double. The p-value is then an upper bound.
_LARGEST_Z = 7.0
_SMALLEST_Z = 1e-3


@dataclass(frozen=True)
class AllPairs:
    """Every difference between two or more segments. A matrix's entry [a, b] is about the value of a minus b."""

    samples: Sequence[Sample]
    correlation: Floats
    pooled_deviation: float
    """The standard error that a segment of one cluster would have, if all segments varied alike."""

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> "AllPairs":
        """The pairs of these samples of one metric, each of which must have a value and finite influences."""
        fits = [sample.fit for sample in samples]
        return cls(samples, _correlation(fits), _pooled_deviation(fits))

    @cached_property
    def differences(self) -> Floats:
        values = np.array([sample.fit.value for sample in self.samples])
        differences = values[:, None] - values
        return np.where(np.abs(differences) > 1e-14 * np.abs(values).max(), differences, 0.0)

    def _margins(self, z: float) -> Floats:
        """How far each difference may fall, at the level of z standard errors. It may rise as far as its mirror falls.

        A small segment of skewed values often lacks its rare large ones, and then has both a low value and a low
        variance. So no margin is less than the pooled variance gives.
        """
        confidence = 1 - 2 * float(special.ndtr(-z))
        down, up = np.array([margins(estimate(sample, confidence)) for sample in self.samples]).T
        pooled = z * self.pooled_deviation / np.sqrt([len(sample.fit.users) for sample in self.samples])
        return np.maximum(
            combined_margin(down[:, None], up, self.correlation),
            combined_margin(pooled[:, None], pooled, self.correlation),
        )

    def gap(self, confidence: float) -> tuple[Estimate, Integers]:
        """The largest difference with its interval, and the higher and the lower segment of the clearest difference."""
        strict = self._margins(_critical_z(len(self.samples), confidence))
        usual = self._margins(float(special.ndtri((1 + confidence) / 2)))
        gap, (least, most) = float(self.differences.max()), self.samples[0].bounds
        low = max(float((self.differences - strict).max()), 0.0)
        high = min(float((self.differences + usual.T).max()), max(most - least, gap))
        clarity = np.divide(self.differences, strict, out=np.zeros_like(strict), where=strict > 0)
        clearest = np.array(np.unravel_index(np.argmax(clarity.round(9)), clarity.shape))
        return Estimate(gap, low, high, "tukey_mover"), clearest

    def p_value(self, clearest: Integers, confidence: float) -> float:
        """The chance that, of this many equal segments, some two would differ as clearly as these two."""
        samples = [self.samples[each] for each in clearest]
        pair = AllPairs(samples, self.correlation[np.ix_(clearest, clearest)], self.pooled_deviation)
        return _chance_of_range(pair._z(_critical_z(len(self.samples), confidence)), len(self.samples))

    def _z(self, critical: float) -> float:
        """The level, in standard errors, at which the interval of the first segment minus the second reaches 0."""
        from scipy import optimize

        @functools.cache
        def lower_end(z: float) -> float:
            return float(self.differences[0, 1] - self._margins(z)[0, 1])

        # The search keeps to one side of the critical level, so that the test cannot contradict the interval.
        least, most = (critical, _LARGEST_Z) if lower_end(critical) > 0 else (_SMALLEST_Z, critical)
        if lower_end(most) >= 0:
            return most
        return 0.0 if lower_end(least) <= 0 else float(optimize.brentq(lower_end, least, most, xtol=1e-10))


def _error(fit: Fit) -> float:
    return spread_of(fit.influence, fit.value * fit.influence_scale).error


def _pooled_deviation(fits: Sequence[Fit]) -> float:
    """The root of the mean, over all the segments' clusters, of their segment's variance per cluster."""
    sizes = np.array([len(fit.users) for fit in fits])
    return math.sqrt(np.average(sizes * np.square([_error(fit) for fit in fits]), weights=sizes))


def _loadings(fit: Fit) -> Floats:
    """Each cluster's part in a fit's standard error. What training runs add is taken as shared with no other fit."""
    error = _error(fit)
    if not error:
        return np.zeros(len(fit.users))
    from_runs = math.sqrt(fit.runs.variance) if fit.runs else 0.0
    return standardised(fit.influence) * (error / math.hypot(error, from_runs))


def _correlation(fits: Sequence[Fit]) -> Floats:
    """The jackknife correlation of each two fits' values, which comes from the clusters that both hold."""
    from scipy import sparse  # Imported on first use, as `stats` and `optimize` are, so that a server starts quickly.

    clusters = np.concatenate([fit.users for fit in fits])
    if np.bincount(clusters).max() == 1:
        return np.eye(len(fits))
    offsets = np.cumsum([0, *(len(fit.users) for fit in fits)])
    matrix = sparse.csr_array((np.concatenate([_loadings(fit) for fit in fits]), clusters, offsets))
    correlation: Floats = (matrix @ matrix.T).toarray()
    np.fill_diagonal(correlation, 1)
    return correlation


@functools.lru_cache(maxsize=1024)
def _critical_z(segments: int, confidence: float) -> float:
    """The number of standard errors within which all the differences of equal segments lie, with this chance."""
    from scipy import stats

    return min(float(stats.studentized_range.ppf(confidence, segments, np.inf)) / math.sqrt(2), _LARGEST_Z)


def _chance_of_range(z: float, segments: int) -> float:
    """The chance that some two of this many equal segments differ by z standard errors."""
    from scipy import stats

    bonferroni = math.comb(segments, 2) * 2 * float(special.ndtr(-z))
    if bonferroni < 1e-6:  # This far out, the bound is more accurate than the integral.
        return bonferroni
    return float(stats.studentized_range.sf(z * math.sqrt(2), segments, np.inf))
