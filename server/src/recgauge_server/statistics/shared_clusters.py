"""The test across segments that share clusters, as the devices do whose users shop in the same stores.

A store that does well lifts all its segments, so their differences are not independent.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from recgauge_plugin import Floats, Integers
from recgauge_server.statistics.buckets import BucketTotals
from recgauge_server.statistics.heterogeneity import Heterogeneity, wald
from recgauge_server.statistics.observed import Observed

if TYPE_CHECKING:
    from scipy import sparse


@dataclass(frozen=True)
class ClusterInfluence:
    """One group's mean or ratio in one segment, and each cluster's part in its jackknife error."""

    value: float
    clusters: Integers
    parts: Floats
    """Their squares add up to the value's variance."""

    @classmethod
    def of(cls, observed: Observed) -> "ClusterInfluence | None":
        """The value of these outcomes and each cluster's part in its error, without CUPED. None if it has no error."""
        assert observed.clustering is not None
        users = np.bincount(codes := observed.clustering.codes)
        present = np.flatnonzero(users)
        below = users if observed.denominators is None else np.bincount(codes, observed.denominators)
        above = np.bincount(codes, observed.values)
        totals = BucketTotals(above[present].astype(np.float64), below[present].astype(np.float64), len(present))
        if (value := totals.value) is None or (influence := totals.influence(value)) is None:
            return None
        return cls(value, present, (influence - influence.mean()) * math.sqrt(1 - 1 / len(present)))

    def logged(self) -> "ClusterInfluence":
        """The same for the logarithm of the value, which must be above 0."""
        return ClusterInfluence(math.log(self.value), self.clusters, self.parts / self.value)


def across_segments(segments: Sequence[tuple[ClusterInfluence, ClusterInfluence]]) -> Heterogeneity | None:
    """The test of whether the difference is the same in these segments, each given as its control and its system."""
    differences = np.array([system.value - control.value for control, system in segments])
    return wald(differences, [_by_cluster(group) for group in zip(*segments, strict=True)])


def _by_cluster(segments: Sequence[ClusterInfluence]) -> "sparse.csr_array":
    """One group's parts, shaped (clusters, segments)."""
    from scipy import sparse  # Imported on first use, so that a server starts quickly.

    rows = np.unique(np.concatenate([each.clusters for each in segments]), return_inverse=True)[1]
    columns = np.repeat(np.arange(len(segments)), [len(each.clusters) for each in segments])
    return sparse.csr_array((np.concatenate([each.parts for each in segments]), (rows, columns)))
