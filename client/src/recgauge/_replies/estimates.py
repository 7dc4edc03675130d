"""A value with its uncertainty, and the users and rows that it was measured on."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from recgauge._replies.fields import fields
from recgauge._replies.upgrading import upgraded_estimate
from recgauge.v1 import estimate_pb2


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """A value and its interval. Numbers that are undefined are None, and `reason` says why."""

    value: float | None
    low: float | None
    high: float | None
    display: str
    method: str
    degrees_of_freedom: float | None
    standard_error: float | None
    reason: str
    at_users: int | None = field(default=None, repr=False)
    """The number of users that the value holds for, if it depends on that number, as coverage does."""
    rounded: str = field(default="", repr=False)
    """The value and interval alone, without the reason or the "at N users" that `display` adds."""
    counted_in: str = field(default="", repr=False)
    """What `at_users` counts: "user" or, with `list_by`, "list"."""
    share_from_runs: float | None = field(default=None, repr=False)
    """With several training runs: the share of the variance that is due to them. The rest is due to the users."""

    def __float__(self) -> float:
        """The value, or NaN if it is undefined."""
        return math.nan if self.value is None else self.value

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Restore a pickled estimate, which may be of version 0.1."""
        vars(self).update(upgraded_estimate(state))


def estimate_fields(message: estimate_pb2.Estimate) -> dict[str, Any]:
    """The arguments that `Estimate` and its subclasses take from this message."""
    return upgraded_estimate(fields(message))


def estimate(message: estimate_pb2.Estimate) -> Estimate:
    return Estimate(**estimate_fields(message))


@dataclass(frozen=True, kw_only=True)
class Counted(Estimate):
    """An estimate, with the numbers of users and rows behind it.

    `users` and `rows` were scored, the zeroed ones included. `details` says why some were skipped or zeroed.
    """

    users: int
    users_skipped: int
    users_zeroed: int
    rows: int
    rows_skipped: int
    rows_zeroed: int
    details: Mapping[str, int]
    lists: int = field(default=0, repr=False)
    """The lists that were scored. Without `list_by`, each user has one."""
    lists_skipped: int = field(default=0, repr=False)
    lists_zeroed: int = field(default=0, repr=False)
    clusters: int = field(default=0, repr=False)
    """With `cluster_by`: the clusters that the interval is over."""

    @property
    def has_several_lists(self) -> bool:
        """Whether some user has more than one list."""
        return self.lists + self.lists_skipped > self.users + self.users_skipped


@dataclass(frozen=True)
class Curve:
    """The points of a curve that comes with a metric, such as the ROC curve."""

    name: str
    x_label: str
    y_label: str
    x: tuple[float, ...]
    y: tuple[float, ...]
