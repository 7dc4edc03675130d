"""Inputs that describe the items, the training data, or a second output.

None of them can be a metric's first parameter. An array "per item" has one entry for every item code of the call.
The rules in the module `inputs` hold here too.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from recgauge_plugin.arrays import Flags, Floats, Integers
from recgauge_plugin.inputs import Lists, Slots

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Catalog(Protocol):
    """The items that could be recommended: those in `items`, else those in `train`."""

    @property
    def contains(self) -> Flags:
        """Per item: whether it is in the catalog."""

    @property
    def size(self) -> int:
        """The number of items in the catalog, which is at least 1."""


class Training(Protocol):
    """The interactions in `train`, which the model learned from."""

    @property
    def user_count(self) -> int:
        """The number of users in all of `train`, even if the metric is given only one partition of them.

        These are real users even with `list_by`, as are those that `popularity` counts.
        """

    @property
    def popularity(self) -> Integers:
        """Per item: the number of users who have it in `train`."""

    @property
    def row_counts(self) -> Integers:
        """Per item: its number of rows in `train`, where a repeated pair counts each time."""

    @property
    def history(self) -> Slots:
        """Each user's distinct items, in no meaningful order.

        With `list_by` there is a history for each list. With timestamps too, it holds what the user had before that
        list, in `train` or in an earlier list of `test`.
        """


class ItemGroups(Protocol):
    """The items, divided among the values of one column of `items`. An item may be in several groups, or in none."""

    @property
    def column(self) -> str:
        """The column's header."""

    @property
    def names(self) -> Sequence[str]:
        """The groups' names. There is at least one, and each has an item."""

    @property
    def contains(self) -> Flags:
        """Per item: whether it is in any group."""


class ItemDescriptions(Protocol):
    """The items' categories, vectors and other columns, and the users who have each item.

    Reading a member whose table was not sent fails the call, with a message that says what to send.
    """

    def has(self, name: str) -> bool:
        """Whether "categories", "vectors" or "audiences" is available, or `items` has a column of this role or name."""

    @property
    def categories(self) -> "csr_array":
        """A 0/1 matrix of each item's categories, shaped (items, categories). An undescribed item has no entry."""

    @property
    def vectors(self) -> Floats:
        """The items' vectors, shaped (items, features), with NaN for an undescribed item.

        They come from the embedding column or, without one, from the numeric columns.
        """

    @property
    def audiences(self) -> "csr_array":
        """A 0/1 matrix of who has each item in `train`, shaped (items, users). Its columns are in no set order."""

    def column(self, name: str) -> Floats:
        """Per item: a numeric column of `items`, by role or by name. NaN where it has no value."""

    def groups(self, name: str) -> ItemGroups:
        """The groups in a column of `items`, by name or by role.

        A cell names one group, unless the column is the categories or holds lists. An empty cell names none.
        """


class PrimitiveLists(Protocol):
    """What a user would expect: the lists in `baseline`, else the most popular items that the user has not seen."""

    @property
    def served(self) -> Flags:
        """Per user: whether the primitive has a list for them. It can lack one only if `baseline` was sent."""

    def holds(self, slots: Slots, k: int | None) -> Flags:
        """Whether each slot's item is among the primitive's first k for that user.

        Without `baseline`, an item as popular as the k-th counts too. If k is None, the primitive's list is the user's
        whole list in `baseline`, or else as many popular items as the user's own list holds.
        """


class PerturbedLists(Lists, Protocol):
    """The lists of the same model, retrained on perturbed data."""

    def rank_of(self, slots: Slots, k: int | None) -> Integers:
        """The rank of each slot's item among the user's first k here, or 0 if it is not among them."""


class TargetItems(Protocol):
    """The items that fake profiles were made to push or to bury."""

    @property
    def contains(self) -> Flags:
        """Per item: whether it is a target."""
