"""The metric that ranks the policies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from recgauge_server.policies.passes import Passes
from recgauge_server.policies.scope import Estimand, Scope
from recgauge_server.policies.values import PolicyValue, Valuation
from recgauge_server.results.leaderboard import MOST_CHALLENGERS
from recgauge_server.statistics.contrast import Contrast
from recgauge_server.statistics.selection import best_of_independent


def ranking_estimands(contenders: Sequence[Valuation], passes: Passes, higher_is_better: bool) -> list[Estimand]:
    """The differences that the leaderboard will ask for: of each of the leaders from every policy behind it."""
    values = {each: PolicyValue(each, passes.whole.totals, passes.bounds[each.metric]).value for each in contenders}
    known = {each: value for each, value in values.items() if value is not None}
    ranked = sorted(known, key=known.__getitem__, reverse=higher_is_better)
    leaders = enumerate(ranked[:MOST_CHALLENGERS])
    return [Estimand(leader, other) for place, leader in leaders for other in ranked[place + 1 :]]


@dataclass(frozen=True)
class PolicyRanking:
    """Implements `RankedMetric`."""

    scope: Scope
    valuations: Mapping[str, Valuation]
    confidence: float

    def contrast(self, control: str, system: str) -> Contrast:
        return self.scope.contrast(self.valuations[control], self.valuations[system], self.confidence)

    def unbiased_best(self, systems: Sequence[str], sign: int) -> float:
        """Policies that share rows err alike, so taking them as independent allows for rather too much luck."""
        return best_of_independent(
            [self.scope.estimate(self.valuations[each], self.confidence) for each in systems], sign
        )

    @property
    def bounds(self) -> tuple[float, float]:
        return self.scope.bounds(next(iter(self.valuations.values())))
