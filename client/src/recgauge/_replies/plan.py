"""The reply to the plan of an experiment."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from recgauge._replies.checks import Reply
from recgauge._replies.fields import fields
from recgauge.v1 import compare_pb2


@dataclass(frozen=True)
class PlannedMetric:
    """One metric of a plan from past data. The fields are those of the PlannedMetric message."""

    metric: str
    role: str
    mean: float
    standard_deviation: float
    difference: float | None
    relative_difference: float | None
    users: int | None


class SampleSizeReply(Reply):
    """The data of a `SampleSize`."""

    def __init__(self, reply: compare_pb2.CompareResponse) -> None:
        super().__init__(reply)
        size = fields(reply.sample_size)
        self.users: int = size["users"]
        self.users_by_group: Mapping[str, int] = size["users_by_group"]
        self.difference: float = size["difference"]
        self.relative_difference: float | None = size["relative_difference"]
        self.power: float = size["power"]
        self.sentence: str = size["sentence"]
        self.days: int | None = size["days"]
        """With `users_per_day`: the days until the last user's window is over."""
        self.enrolment_days: int | None = size["enrolment_days"]
        self.metrics = {each.metric: PlannedMetric(**fields(each)) for each in size["metrics"]}
        """With past data: what each metric is like in them, and what it needs."""
        self.options: Mapping[str, str] = dict(sorted(reply.options.items()))

    def _records(self) -> list[dict[str, Any]]:
        return [{"group": group, "users": users} for group, users in self.users_by_group.items()]
