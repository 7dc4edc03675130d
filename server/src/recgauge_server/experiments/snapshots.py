"""The effect over time, from dated snapshots of each group's count, mean and variance."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from recgauge_server.experiments.series import MOST_POINTS, always_valid
from recgauge_server.results.breakdowns import EffectAt, EffectOverTime
from recgauge_server.statistics import welch
from recgauge_server.statistics.arms import Arm
from recgauge_server.statistics.fading import EarlyAndLate, Fading, fading
from recgauge_server.statistics.jackknife import Spread
from recgauge_server.statistics.stopping_rule import StoppingRule

_NOTE = "Snapshots give the cumulative effect alone. Each is taken to hold all the users and outcomes up to its date."
_EARLY_SHARE = 1 / 3


@dataclass(frozen=True)
class Snapshots:
    """One metric's figures for every group, as they stood on each of two or more dates."""

    arms: Mapping[date, Mapping[str, Arm]]
    """In the order of the dates."""

    def effect(self, control: str, system: str, rule: StoppingRule, planned_users: int | None) -> EffectOverTime:
        dates = list(self.arms)
        users = {day: sum(arm.users for arm in own.values()) for day, own in self.arms.items()}
        points, start = [], 0
        for day in dates[:: -math.ceil(len(dates) / MOST_POINTS)][::-1]:
            band = always_valid(rule, users[day] / (planned_users or users[dates[-1]]))
            contrast = welch.contrast(self.arms[day][control], self.arms[day][system], band)
            end = (day - dates[0]).days + 1
            points.append(EffectAt(start, end - start, day.isoformat(), contrast.estimate, contrast.users))
            start = end
        return EffectOverTime(self._fading((control, system), users, rule), cumulative=points, note=_NOTE)

    def _fading(self, pair: Sequence[str], users: Mapping[date, int], rule: StoppingRule) -> Fading:
        """The test of the first third of the users against what has been added since."""
        *earlier, last = self.arms
        early = min(earlier, key=lambda day: abs(users[day] / users[last] - _EARLY_SHARE))
        control, system = (
            EarlyAndLate.of_independent(
                self.arms[early][group], _added(self.arms[early][group], self.arms[last][group])
            )
            for group in pair
        )
        return fading(control, system, (f"up to {early.isoformat()}", f"after {early.isoformat()}"), rule)


def _added(before: Arm, after: Arm) -> Arm:
    """What was added between two snapshots, for each new user.

    The variance of the added total is that of the later total minus that of the earlier. If earlier users went on
    adding to their outcomes, that is too large, which makes the test cautious.
    """
    users = after.users - before.users
    if users < 2 or before.value is None or after.value is None or before.spread is None or after.spread is None:
        return Arm(users, reason="too few users came after the early snapshot")
    value = (after.users * after.value - before.users * before.value) / users
    variance = (after.users * after.spread.error) ** 2 - (before.users * before.spread.error) ** 2
    if variance <= 0:
        return Arm(users, value, reason="the snapshots do not show how the later users vary")
    return Arm(users, value, Spread(math.sqrt(variance) / users, users - 1))
