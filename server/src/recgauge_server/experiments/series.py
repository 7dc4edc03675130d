"""What the effects over time have in common, whether they come from events or from snapshots."""

import dataclasses
from collections.abc import Sequence

from recgauge_server.results.differences import Difference
from recgauge_server.statistics.stopping_rule import StoppingRule

MOST_POINTS = 120
"""The most points in a series. In a longer experiment, each covers several days."""

# These take about 2 MB of a reply's 4 MiB.
_MOST_POINTS_IN_A_REPLY = 12_000
_TOO_MANY = "The series over time are left out, since the reply has no room for all. Ask for fewer metrics or pairs."


def always_valid(rule: StoppingRule, progress: float) -> StoppingRule:
    """The rule of a cumulative effect's band, at the point where this share of the users are in."""
    return dataclasses.replace(rule, progress=max(progress, 1e-12))


def within_one_reply(differences: Sequence[Difference]) -> list[Difference]:
    """The differences, of which those that come after the reply is full keep their test of fading but no series."""
    kept, points = [], 0
    for each in differences:
        if effect := each.over_time:
            own = len(effect.by_day) + len(effect.since_assignment) + len(effect.cumulative)
            points += own
            if own and points > _MOST_POINTS_IN_A_REPLY:
                effect = dataclasses.replace(effect, by_day=(), since_assignment=(), cumulative=(), note=_TOO_MANY)
        kept.append(dataclasses.replace(each, over_time=effect))
    return kept
