"""A policy's value by one estimator, from a log's sums, and what each cluster and each row means for that value."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from recgauge_plugin import Floats
from recgauge_server.policies.estimators import Estimator
from recgauge_server.policies.options import LOGGED
from recgauge_server.policies.sums import REQUESTS, ROWS
from recgauge_server.policies.weighing import Quantity, Term, Terms, WeighedRows
from recgauge_server.statistics.importance import ratio_influence


class Valuation(NamedTuple):
    """Names one value: of a policy, on a metric, by an estimator."""

    policy: str
    metric: str
    estimator: Estimator


class Ratio(NamedTuple):
    """One sum over another."""

    above: Term
    below: Term

    def value(self, totals: Mapping[Term, float]) -> float:
        return totals[self.above] / totals[self.below]

    def influence(self, by_cluster: Terms, totals: Mapping[Term, float]) -> Floats:
        """The value minus the value without each cluster."""
        return ratio_influence(by_cluster[self.above], by_cluster[self.below], totals[self.above], totals[self.below])


@dataclass(frozen=True)
class PolicyValue:
    """A valuation on the rows that have these totals. The logging policy's weights are 1, and it needs no estimator."""

    of: Valuation
    totals: Mapping[Term, float]
    reward_bounds: tuple[float, float]

    @property
    def _uses_predictions(self) -> bool:
        return self.of.estimator.uses_predictions and self.of.policy != LOGGED

    @property
    def _is_self_normalised(self) -> bool:
        return self.of.estimator.is_self_normalised or (self.of.policy == LOGGED and REQUESTS not in self.totals)

    @property
    def _from_rewards(self) -> Ratio:
        """Σw(r - q) over the estimator's size."""
        policy, metric, estimator = self.of
        size = REQUESTS if REQUESTS in self.totals else ROWS
        if estimator.is_self_normalised and policy != LOGGED:
            size = Term(Quantity.WEIGHT, policy)
        return Ratio(Term(Quantity.RESIDUAL if self._uses_predictions else Quantity.EARNED, policy, metric), size)

    @property
    def _ratios(self) -> list[Ratio]:
        """The value is the sum of these."""
        if not self._uses_predictions:
            return [self._from_rewards]
        from_predictions = Ratio(Term(Quantity.EXPECTED, self.of.policy, self.of.metric), ROWS)
        return [from_predictions, self._from_rewards] if self.of.estimator.uses_rewards else [from_predictions]

    @property
    def value(self) -> float | None:
        """The estimate of the policy's value, or None if it would divide by a weight of 0."""
        if not all(self.totals[ratio.below] for ratio in self._ratios):
            return None
        return sum(ratio.value(self.totals) for ratio in self._ratios)

    @property
    def has_interval(self) -> bool:
        return self.value is not None and (self.of.estimator.uses_rewards or self.of.policy == LOGGED)

    @property
    def bounds(self) -> tuple[float, float]:
        """The least and the most that the true value can be."""
        rows = self.totals[ROWS] / self.totals.get(REQUESTS, self.totals[ROWS])
        return rows * self.reward_bounds[0], rows * self.reward_bounds[1]

    def influence(self, by_cluster: Terms) -> Floats:
        first, *others = (ratio.influence(by_cluster, self.totals) for ratio in self._ratios)
        return first + others[0] if others else first

    def moves(self, rows: WeighedRows) -> list[Floats]:
        """For each bound b of the reward, how far each row would move the value if it earned b: w(b - q - c) / size.

        Such a row adds to the size of a self-normalised estimator too, so there c is Σw(r - q)/Σw. Otherwise c is 0.
        """
        policy, metric, _ = self.of
        ratio = self._from_rewards
        weight = np.ones(rows.count) if policy == LOGGED else rows.terms[Term(Quantity.WEIGHT, policy)]
        share = weight / self.totals[ratio.below]
        centre = ratio.value(self.totals) if self._is_self_normalised else 0.0
        predicted = rows.terms[Term(Quantity.PREDICTED, policy, metric)] if self._uses_predictions else 0.0
        return [share * (bound - centre - predicted) for bound in self.reward_bounds]

    def unseen(self, missing_weight: float) -> tuple[float, float]:
        """How much higher and how much lower the truth may be, if this share of the weight is missing from the log."""
        (least, most), value = self.bounds, self.value or 0.0
        above, below = most - value, value - least
        if not (self._is_self_normalised or self._uses_predictions):
            above, below = max(above, most), max(below, -least)  # What is missing was counted as earning 0.
        return missing_weight * max(above, 0.0), missing_weight * max(below, 0.0)


def reward_bounds(least: float, most: float) -> tuple[float, float]:
    """The bounds of a reward that was seen between these. One that never varied might have been 0, or else 1."""
    if least < most:
        return least, most
    return (min(least, 0.0), max(most, 0.0)) if least else (0.0, 1.0)
