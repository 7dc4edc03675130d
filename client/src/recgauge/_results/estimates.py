"""A value with its uncertainty, and who stands behind it."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """Numbers that are undefined are None, and `reason` says why."""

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


@dataclass(frozen=True, kw_only=True)
class Counted(Estimate):
    """`users` and `rows` were scored, the zeroed ones included. `details` says why some were skipped or zeroed."""

    users: int
    users_skipped: int
    users_zeroed: int
    rows: int
    rows_skipped: int
    rows_zeroed: int
    details: Mapping[str, int]


@dataclass(frozen=True)
class Curve:
    name: str
    x_label: str
    y_label: str
    x: tuple[float, ...]
    y: tuple[float, ...]
