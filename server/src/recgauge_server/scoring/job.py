"""What is to be scored, apart from the tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from recgauge_server.inputs.kinds import LISTS, RANKED_LISTS, SCORED_PAIRS
from recgauge_server.limits import Limits
from recgauge_server.metrics.request import MetricRequest


@dataclass(frozen=True)
class Job:
    metrics: Sequence[MetricRequest]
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
    def on_pairs(self) -> list[MetricRequest]:
        return [metric for metric in self.metrics if metric.registered.first_input is SCORED_PAIRS]

    @property
    def on_lists(self) -> list[MetricRequest]:
        return [metric for metric in self.metrics if metric.registered.first_input in (LISTS, RANKED_LISTS)]


def depth_of(metrics: Sequence[MetricRequest]) -> int | None:
    cutoffs = [metric.k for metric in metrics]
    return None if None in cutoffs else max(filter(None, cutoffs), default=None)
