"""Methods that use only the order of the outcomes: quantiles, and the Mann-Whitney test."""

import bisect
import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import special

from recgauge_plugin import Floats
from recgauge_server.caching import cached_property
from recgauge_server.statistics.arms import NO_VARIATION, NOBODY, NOT_POSITIVE, ONE_USER
from recgauge_server.statistics.contrast import Contrast
from recgauge_server.statistics.intervals import Estimate
from recgauge_server.statistics.stopping_rule import TOO_EARLY, StoppingRule

_TIED = "so many users tie that it has no width"
# A normal tail further out is less than the smallest double.
_LARGEST_Z = 38
_Z_STEP = 1e-7


@dataclass(frozen=True)
class Quantile:
    """A quantile of one group's sorted outcomes.

    Its bounds are outcomes themselves: the number of users below the true quantile is binomial, whatever the
    distribution.
    """

    ordered: Floats
    share: float
    method: ClassVar[str] = "order_statistics"

    @property
    def units(self) -> int:
        """The number of independent units that it rests on."""
        return len(self.ordered)

    @property
    def why_unbounded(self) -> str:
        return "a group has too few users to bound this quantile"

    @cached_property
    def value(self) -> float:
        return float(np.quantile(self.ordered, self.share))

    def reach(self, tail: float, side: int) -> float:
        """The distance to the lower (`side` -1) or upper (1) bound, which fails with a chance of `tail` or less."""
        start, chances = self._chances[side]
        rank = start + int(np.searchsorted(chances, tail, "right"))
        if not rank or not tail:
            return math.inf
        return max(side * (float(self.ordered[-rank if side > 0 else rank - 1]) - self.value), 0.0)

    @cached_property
    def _chances(self) -> dict[int, tuple[int, Floats]]:
        """For each side, a first k and, for each k from it on, the chance that at most k users pass the quantile."""
        users, chances = len(self.ordered), {}
        for side, share in ((-1, self.share), (1, 1 - self.share)):
            start = max(int(users * share - _LARGEST_Z * math.sqrt(users)), 0)
            counts = np.arange(start, min(int(users * share) + 2, users))
            chances[side] = start, special.betainc(users - counts, counts + 1, 1 - share)
        return chances

    def estimate(self, confidence: float) -> Estimate:
        if not len(self.ordered):
            return Estimate(None, reason=NOBODY)
        tail = (1 - confidence) / 2
        return _bounded(self.value, self.reach(tail, -1), self.reach(tail, 1), self.method, self.why_unbounded)


def _bounded(value: float, down: float, up: float, method: str, why_unbounded: str) -> Estimate:
    """An estimate whose interval reaches so far down and up. It has none if that is infinitely wide or has no width."""
    if not 0 < down + up < math.inf:
        return Estimate(value, reason=why_unbounded if down + up else _TIED)
    return Estimate(value, value - down, value + up, method)


def quantile_contrast(control: Quantile, system: Quantile, rule: StoppingRule) -> Contrast:
    """The difference between two groups' quantiles, with its interval and p-value.

    The groups' distances to their bounds add in quadrature. The p-value is the level at which the interval reaches 0.
    """
    users, test = control.units + system.units, rule.named(control.method)
    if not len(control.ordered) or not len(system.ordered):
        return Contrast(Estimate(None, reason=NOBODY), None, users)
    value = system.value - control.value

    def reach(tail: float, side: int) -> float:
        return math.hypot(system.reach(tail, side), control.reach(tail, -side))

    def reaches_zero(steps: int) -> bool:
        return reach(float(special.ndtr(-steps * _Z_STEP)), -1 if value > 0 else 1) >= abs(value) * (1 - 1e-12)

    down, up = reach(rule.tail, -1), reach(rule.tail, 1)
    estimate = _bounded(value, down, up, test, control.why_unbounded)
    if math.isinf(down + up):
        return Contrast(estimate, None, users)
    z = _Z_STEP * bisect.bisect_left(range(int(_LARGEST_Z / _Z_STEP)), True, key=reaches_zero)
    # Where ties put a bound on the difference itself or on 0, no bell curve describes the doubt.
    is_smooth = down and up and estimate.low and estimate.high
    implied = max(down, up) / rule.critical(rule.progress) if is_smooth else None
    return Contrast(estimate, rule.p_value(2 * float(special.ndtr(-z))), users, test, implied)


def log_ratio(control: Quantile, system: Quantile, rule: StoppingRule) -> Estimate:
    """The logarithm of the ratio of two quantiles, with the interval of `quantile_contrast` on that scale."""
    if not all(len(each.ordered) and each.value > each.reach(rule.tail, -1) for each in (control, system)):
        return Estimate(None, reason=NOT_POSITIVE)

    def reach(quantile: Quantile, side: int) -> float:
        return math.log(quantile.value + side * quantile.reach(rule.tail, side)) - math.log(quantile.value)

    down, up = (math.hypot(reach(system, side), reach(control, -side)) for side in (-1, 1))
    return _bounded(math.log(system.value) - math.log(control.value), down, up, "", control.why_unbounded)


def rank_shares(values: Floats, ordered: Floats) -> Floats:
    """For each value, the share of `ordered` that is below it. Ties count half."""
    return (np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")) / (2 * len(ordered))


def mann_whitney(control: Floats, system: Floats, rule: StoppingRule) -> Contrast:
    """The chance that a user of `system` has a higher outcome than one of `control`, minus 1/2, with its test.

    Both groups' outcomes are sorted. The p-value is from the normal approximation, with the corrections for ties and
    for continuity. That test's standard error holds only if the distributions are the same, so the interval takes
    DeLong's where it is larger.
    """
    users, pairs, test = len(control) + len(system), len(control) * len(system), rule.named("mann_whitney")
    if not pairs:
        return Contrast(Estimate(None, reason=NOBODY), None, users)
    placements = rank_shares(system, control)
    value = float(placements.mean()) - 0.5
    ties = np.unique(np.concatenate([control, system]), return_counts=True)[1].astype(np.float64)
    if min(len(control), len(system)) < 2 or len(ties) < 2:
        return Contrast(Estimate(value, reason=ONE_USER if len(ties) > 1 else NO_VARIATION), None, users)
    # N^3 - sum t^3, in a form that does not cancel when nearly all tie.
    untied = float((ties * (users - ties) * (users + ties)).sum())
    error, continuity = math.sqrt(untied / (12 * pairs * users * (users - 1))), 0.5 / pairs
    p_value = rule.p_value(2 * float(special.ndtr((continuity - abs(value)) / error)))
    variance = sum(float(each.var(ddof=1)) / len(each) for each in (placements, rank_shares(control, system)))
    error = max(error, math.sqrt(variance))
    if not rule.tail:
        return Contrast(Estimate(value, error=error, reason=TOO_EARLY), p_value, users, test)
    margin = rule.critical(rule.progress) * error + continuity
    estimate = Estimate(value, max(value - margin, -0.5), min(value + margin, 0.5), test, error=error)
    return Contrast(estimate, p_value, users, test)
