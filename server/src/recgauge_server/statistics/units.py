"""What a metric's evidence is counted in, and which of those units rise and fall together."""

import enum
from dataclasses import dataclass, field

from recgauge_plugin import Integers


class Unit(enum.StrEnum):
    """A thing that evidence can be about. Its value is its name in a message."""

    LIST = "list"
    USER = "user"
    CLUSTER = "cluster"
    ROW = "row"
    FOLD = "fold"


@dataclass(frozen=True)
class Units:
    """The roles that "user" plays in the textbook case, each with the thing that really plays it.

    Lists nest in users, and users in clusters.
    """

    list: Unit = Unit.USER
    """What has one list, or one set of predictions or one score. A metric sees these as its users."""
    cluster: Unit = Unit.USER
    """The unit of chance: what rises and falls together, and what an interval is taken over."""
    user_of_list: Integers | None = field(default=None, compare=False)
    """With `list_by`: each list's user. The codes ascend."""
    cluster_of_user: Integers | None = field(default=None, compare=False)
    """With `cluster_by`: each user's cluster."""

    @property
    def has_users(self) -> bool:
        """Whether the tables say whose each row is."""
        return self.list in (Unit.USER, Unit.LIST)

    @property
    def are_nested(self) -> bool:
        """Whether a cluster may hold several lists."""
        return self.list is not self.cluster

    def users_of(self, lists: Integers) -> Integers:
        return lists if self.user_of_list is None else self.user_of_list[lists]

    def clusters_of_users(self, users: Integers) -> Integers:
        return users if self.cluster_of_user is None else self.cluster_of_user[users]

    def clusters_of(self, lists: Integers) -> Integers:
        return self.clusters_of_users(self.users_of(lists))


BY_USER = Units()
BY_ROW = Units(Unit.ROW, Unit.ROW)
"""For predictions with no user column, where each row stands alone."""
BY_FOLD = Units(Unit.FOLD, Unit.FOLD)
"""For a caller's own scores, if there is only one for each fold."""


def nested_units(user_of_list: Integers | None, cluster_of_user: Integers | None) -> Units:
    """The units of a call with `list_by`, `cluster_by`, both or neither."""
    return Units(
        Unit.USER if user_of_list is None else Unit.LIST,
        Unit.USER if cluster_of_user is None else Unit.CLUSTER,
        user_of_list,
        cluster_of_user,
    )
