"""What is to be scored, apart from the tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from recgauge_server.inputs.kinds import LISTS, RANKED_LISTS, SCORED_PAIRS
from recgauge_server.limits import Limits
from recgauge_server.plugins.asked import Asked


@dataclass(frozen=True)
class Job:
    metrics: Sequence[Asked]
    systems: Sequence[str]
    """The one system of Evaluate has no name. The baselines are scored on the users and rows of the first."""
    columns: Mapping[str, str]
    segment_by: Sequence[str]
    baselines: bool
    repeats_normal: bool
    limits: Limits
    changes: bool = False
    """Whether each metric is scored again on any perturbed output."""

    @property
    def on_pairs(self) -> list[Asked]:
        return [asked for asked in self.metrics if asked.offered.first_input is SCORED_PAIRS]

    @property
    def on_lists(self) -> list[Asked]:
        return [asked for asked in self.metrics if asked.offered.first_input in (LISTS, RANKED_LISTS)]


def depth_of(metrics: Sequence[Asked]) -> int | None:
    cutoffs = [asked.k for asked in metrics]
    return None if None in cutoffs else max(filter(None, cutoffs), default=None)
