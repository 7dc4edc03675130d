"""Quantiles and the Mann-Whitney test for values that rise and fall together: a user's rows, or a cluster's users."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import special

from recgauge_server.statistics import welch
from recgauge_server.statistics.cluster_arms import ClusterTotals, arms_by_unit
from recgauge_server.statistics.contrast import Contrast
from recgauge_server.statistics.intervals import Estimate
from recgauge_server.statistics.jackknife import Spread
from recgauge_server.statistics.observed import Observed
from recgauge_server.statistics.ranks import Quantile, rank_shares
from recgauge_server.statistics.stopping_rule import StoppingRule


@dataclass(frozen=True)
class ClusteredQuantile(Quantile):
    """A quantile with Woodruff's bounds.

    The share of values at or under the quantile is a mean, whose standard error s can be taken over clusters. The
    bounds are the quantiles at `share` plus and minus t s, with that step taken on the logit scale.
    """

    clusters: int
    spread: Spread | None
    """That of the share; None with fewer than two clusters."""
    method: ClassVar[str] = "woodruff"

    @classmethod
    def of(cls, observed: Observed, share: float) -> "ClusteredQuantile":
        ordered = np.sort(observed.values)
        if not len(ordered):
            return cls(ordered, share, 0, None)
        is_under = observed.values <= Quantile(ordered, share).value
        arm = ClusterTotals.of(Observed(is_under.astype(np.float64), clustering=observed.clustering)).arm(guarded=True)
        if arm.spread is None:
            return cls(ordered, share, arm.users, None)
        # Ties at the quantile can hide all variation, so the error is at least that of independent values.
        error = max(arm.spread.error, math.sqrt(share * (1 - share) / len(ordered)))
        return cls(ordered, share, arm.users, Spread(error, arm.spread.degrees_of_freedom))

    @property
    def units(self) -> int:
        return self.clusters

    @property
    def why_unbounded(self) -> str:
        return "a group has too few users or clusters to bound this quantile"

    def estimate(self, confidence: float) -> Estimate:
        degrees = self.spread.degrees_of_freedom if self.spread else None
        return dataclasses.replace(super().estimate(confidence), degrees_of_freedom=degrees)

    def reach(self, tail: float, side: int) -> float:
        if self.spread is None or not tail:
            return math.inf
        step = -float(special.stdtrit(self.spread.degrees_of_freedom, tail)) * self.spread.error
        # On the logit scale the step is the same near the middle, and does not run past 0 or 1 from a far quantile.
        at = float(special.expit(special.logit(self.share) + side * step / (self.share * (1 - self.share))))
        rank = math.ceil(at * len(self.ordered)) if side > 0 else math.floor(at * len(self.ordered)) - 1
        if not 0 <= rank < len(self.ordered):
            return math.inf
        return max(side * (float(self.ordered[rank]) - self.value), 0.0)


def as_ranks(observed: Mapping[str, Observed]) -> dict[str, Observed]:
    """The outcomes, each replaced by the share of all the groups' outcomes that are below it."""
    everyone = np.sort(np.concatenate([each.values for each in observed.values()]))
    return {
        name: dataclasses.replace(each, values=rank_shares(each.values, everyone)) for name, each in observed.items()
    }


def clustered_mann_whitney(control: Observed, system: Observed, rule: StoppingRule) -> Contrast:
    """The chance that a user of `system` has the higher outcome, minus 1/2, with Welch's test over clusters.

    That chance is the difference between the two groups' mean ranks among the users of both.
    """
    arms = arms_by_unit(as_ranks({"control": control, "system": system}), rule.guarded)
    contrast = welch.contrast(arms["control"], arms["system"], rule)
    estimate = contrast.estimate
    if estimate.low is None or estimate.high is None:
        return contrast
    estimate = dataclasses.replace(estimate, low=max(estimate.low, -0.5), high=min(estimate.high, 0.5))
    return dataclasses.replace(contrast, estimate=estimate)
