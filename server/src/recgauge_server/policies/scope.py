"""The values, differences and weights of the whole log or of one segment, whose intervals take a second pass."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from recgauge_server.policies.options import LOGGED
from recgauge_server.policies.sums import ROWS, SEEN, Sums, addends
from recgauge_server.policies.values import PolicyValue, Ratio, Valuation
from recgauge_server.policies.weighing import Quantity, Term, Terms, WeighedRows, Weigher
from recgauge_server.results.policies import PolicyDiagnostics
from recgauge_server.statistics.contrast import Contrast
from recgauge_server.statistics.importance import METHOD, Moves, PaddedValue, Powers, missing_weight
from recgauge_server.statistics.intervals import Estimate
from recgauge_server.statistics.jackknife import Spread
from recgauge_server.statistics.moments import dot

_NO_WEIGHT = "the log has no row that the policy would have shown"
_UNSEEN_BIAS = "the error of the predictions cannot be seen"
_ROUNDING = 1e-6
"""A difference under this share of the values may come of probabilities in single precision alone."""


class Estimand(NamedTuple):
    """Something that gets an interval: a value, or a value minus that of a control."""

    system: Valuation
    control: Valuation | None = None


@dataclass
class IntervalSums:
    """The sums that the intervals are made from, which the second pass over the log adds up."""

    influences: dict[Estimand | Ratio, Powers] = field(default_factory=lambda: defaultdict(Powers))
    moves: dict[Estimand, Moves] = field(default_factory=lambda: defaultdict(Moves))
    squared_cluster_weights: dict[str, float] = field(default_factory=lambda: defaultdict(float))

    def add(self, other: "IntervalSums") -> None:
        for key, powers in other.influences.items():
            self.influences[key] += powers
        for estimand, moves in other.moves.items():
            self.moves[estimand] += moves
        for policy, total in other.squared_cluster_weights.items():
            self.squared_cluster_weights[policy] += total


class Scope:
    """The whole log or one segment.

    Its results can be read once `interval_sums_in` of every batch has been added to `interval_sums`.
    """

    def __init__(
        self, sums: Sums, weigher: Weigher, bounds: Mapping[str, tuple[float, float]], estimands: Collection[Estimand]
    ) -> None:
        self.sums, self._weigher, self._unit = sums, weigher, weigher.log.unit
        valuations = dict.fromkeys(each for estimand in estimands for each in estimand if each)
        self._values = {each: PolicyValue(each, sums.totals, bounds[each.metric]) for each in valuations}
        self._estimands = [
            estimand for estimand in estimands if all(self._values[each].has_interval for each in estimand if each)
        ]
        self.interval_sums = IntervalSums()
        for by_cluster in sums.by_cluster():
            weigher.log.table.context.checkpoint()
            self.interval_sums.add(self._sums_of_clusters(by_cluster))

    def interval_sums_in(self, rows: WeighedRows) -> IntervalSums:
        """What one batch adds to the intervals."""
        stand_alone = rows.cluster is None
        sums = self._sums_of_clusters(addends(rows, self._weigher.clip is not None)) if stand_alone else IntervalSums()
        for estimand in self._estimands:
            moves = self._values[estimand.system].moves(rows)
            if estimand.control:
                for own, other in zip(moves, self._values[estimand.control].moves(rows), strict=True):
                    own -= other
            sums.moves[estimand] = Moves.of(moves)
        return sums

    def _sums_of_clusters(self, by_cluster: Terms) -> IntervalSums:
        sums = IntervalSums()
        with np.errstate(invalid="ignore"):  # An influence is infinite if its cluster holds all the weight.
            for estimand in self._estimands:
                influence = self._values[estimand.system].influence(by_cluster)
                if estimand.control:
                    influence -= self._values[estimand.control].influence(by_cluster)
                sums.influences[estimand] = Powers.of(influence)
        for policy in self._weigher.policies:
            weights = by_cluster[Term(Quantity.WEIGHT, policy)]
            sums.squared_cluster_weights[policy] = dot(weights, weights)
            for ratio in {self._mean_weight(policy, unclipped) for unclipped in (False, True)}:
                sums.influences[ratio] = Powers.of(ratio.influence(by_cluster, self.sums.totals))
        return sums

    def _mean_weight(self, policy: str, unclipped: bool) -> Ratio:
        """The mean that is 1 if the propensities are right and the log supports the policy."""
        unclipped = unclipped and self._weigher.clip is not None
        if self._weigher.seen is None:
            return Ratio(Term(Quantity.UNCLIPPED if unclipped else Quantity.WEIGHT, policy), ROWS)
        return Ratio(Term(Quantity.SEEN_UNCLIPPED if unclipped else Quantity.SEEN_WEIGHT, policy), SEEN)

    def _mean_with_error(self, ratio: Ratio) -> tuple[float, float | None]:
        spread = self.interval_sums.influences[ratio].spread(1.0)
        return ratio.value(self.sums.totals), spread.error if spread else None

    def weights(self, policy: str) -> PolicyDiagnostics:
        totals = self.sums.totals
        rows, weight = totals[ROWS], totals[Term(Quantity.WEIGHT, policy)]
        unclipped = totals.get(Term(Quantity.UNCLIPPED, policy), weight)
        mean, error = self._mean_with_error(self._mean_weight(policy, unclipped=True))

        def effective(squares: float) -> float:
            return weight * weight / squares if squares else 0.0

        return PolicyDiagnostics(
            policy,
            int(rows),
            self._unit,
            effective_rows=effective(self.sums.squared_weights[policy]),
            effective_clusters=effective(self.interval_sums.squared_cluster_weights[policy]),
            mean_weight=mean,
            mean_weight_error=error,
            largest_weight=self.sums.ranges[Term(Quantity.UNCLIPPED, policy)][1],
            clipped_share=1 - weight / unclipped if unclipped else 0.0,
            unfilled_share=_share(rows - totals[Term(Quantity.FILLED, policy)], rows),
            unsupported_share=_share(totals[Term(Quantity.UNSUPPORTED, policy)], rows),
            is_support_known=self._weigher.logger is not None,
        )

    def _unseen(self, valuation: Valuation) -> tuple[float, float]:
        """How much higher and lower a value may be, for the weight that the log lacks or that was clipped."""
        if valuation.policy == LOGGED:
            return 0.0, 0.0
        mean, error = self._mean_with_error(self._mean_weight(valuation.policy, unclipped=False))
        clipped = self._mean_weight(valuation.policy, unclipped=True).value(self.sums.totals) - mean
        missing = max(missing_weight(mean, math.inf if error is None else error), min(clipped, 1.0))
        return self._values[valuation].unseen(missing)

    def _padded(self, estimand: Estimand) -> PaddedValue | Estimate:
        """All that the estimand's interval is made from or, if it can have none, its estimate with the reason."""
        values = [self._values[each].value for each in estimand if each]
        known = [value for value in values if value is not None]
        if len(known) < len(values):
            return Estimate(None, reason=_NO_WEIGHT)
        value, magnitude = known[0] - sum(known[1:]), max(map(abs, known))
        if estimand not in self.interval_sums.moves:
            return Estimate(value, reason=_UNSEEN_BIAS)
        spread = self.interval_sums.influences[estimand].spread(magnitude)
        if spread is None:
            return Estimate(value, reason=f"the value rests on one {self._unit}")
        above, below = self._unseen(estimand.system)
        if estimand.control:
            control_above, control_below = self._unseen(estimand.control)
            rounding = _ROUNDING * magnitude if abs(value) <= _ROUNDING * magnitude else 0.0
            above, below = above + control_below + rounding, below + control_above + rounding
        moves = self.interval_sums.moves[estimand]
        return PaddedValue(value, spread, moves.up, moves.down, above, below)

    def estimate(self, valuation: Valuation, confidence: float) -> Estimate:
        padded = self._padded(Estimand(valuation))
        return padded if isinstance(padded, Estimate) else padded.estimate(confidence, self.bounds(valuation))

    def bounds(self, valuation: Valuation) -> tuple[float, float]:
        return self._values[valuation].bounds

    def contrast(self, control: Valuation, system: Valuation, confidence: float) -> Contrast:
        """`system` minus `control`. It has no test unless the pair was an estimand, one way round or the other."""
        if (
            Estimand(control, system) in self.interval_sums.moves
            and Estimand(system, control) not in self.interval_sums.moves
        ):
            padded = self._padded(Estimand(control, system))
            if isinstance(padded, PaddedValue):
                return self._tested(-padded, confidence)
        padded = self._padded(Estimand(system, control))
        if isinstance(padded, Estimate):
            return Contrast(padded, None, self.sums.clusters)
        return self._tested(padded, confidence)

    def _tested(self, padded: PaddedValue, confidence: float) -> Contrast:
        estimate = padded.estimate(confidence)
        # Power and the chance to win go by the interval's reach towards 0, which the standard error understates.
        end = estimate.low if padded.value >= 0 else estimate.high
        critical = Spread(1.0, padded.spread.degrees_of_freedom).margin(confidence)
        implied = abs(padded.value - (end or 0.0)) / critical
        return Contrast(estimate, padded.p_value, self.sums.clusters, METHOD, implied or None)


def _share(part: float, whole: float) -> float:
    """A share from sums of probabilities, without what is only their rounding."""
    return part / whole if part > 1e-6 * whole else 0.0


def without_interval(estimate: Estimate, reason: str) -> Estimate:
    """The value alone if there is a reason to distrust its interval, and otherwise the estimate as it is."""
    if not reason or estimate.low is None:
        return estimate
    return Estimate(estimate.value, reason=reason)
