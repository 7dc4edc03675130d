"""What a metric's evidence is counted in."""

import enum
from dataclasses import dataclass


class Unit(enum.StrEnum):
    """A thing that evidence can be about. Its value is its name in a message."""

    USER = "user"
    ROW = "row"
    FOLD = "fold"


@dataclass(frozen=True)
class Units:
    """The roles that "user" plays in the textbook case, each with the thing that really plays it."""

    list: Unit = Unit.USER
    """What has one list, or one set of predictions or one score. A metric sees these as its users."""
    cluster: Unit = Unit.USER
    """The unit of chance: what rises and falls together, and what an interval is taken over."""

    @property
    def has_users(self) -> bool:
        """Whether the tables say whose each row is."""
        return self.cluster is Unit.USER


BY_USER = Units()
BY_ROW = Units(Unit.ROW, Unit.ROW)
"""For predictions with no user column, where each row stands alone."""
BY_FOLD = Units(Unit.FOLD, Unit.FOLD)
"""For a caller's own scores, if there is only one for each fold."""
