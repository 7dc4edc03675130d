"""Inputs that describe the items, the training data, or a second output. None of them can come first.

An array "per item" has one entry for every item code of the call. The rules in `inputs` hold here too.
"""

from typing import TYPE_CHECKING, Protocol

from recgauge_plugin.arrays import Flags, Floats, Integers
from recgauge_plugin.inputs import Lists, Slots

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Catalog(Protocol):
    """The items that could be recommended: those in `items`, else those in `train`."""

    @property
    def contains(self) -> Flags:
        """Per item."""

    @property
    def size(self) -> int:
        """Their number, which is at least 1."""


class Training(Protocol):
    """What the model learned from."""

    @property
    def user_count(self) -> int:
        """All the users in `train`, also those who are not in this part of the call."""

    @property
    def popularity(self) -> Integers:
        """Per item: how many of those users have it."""

    @property
    def history(self) -> Slots:
        """Each user's distinct items, in no meaningful order."""


class ItemDescriptions(Protocol):
    """What is known of the items. A member whose table was not sent fails the call, and says what to send."""

    def has(self, name: str) -> bool:
        """Whether "categories", "vectors" or "audiences" can be had, or `items` has a column of this role or name."""

    @property
    def categories(self) -> "csr_array":
        """Shaped (items, categories), with 1 where the item is in the category. An undescribed item has no entry."""

    @property
    def vectors(self) -> Floats:
        """Shaped (items, features): the embedding column, else the numeric columns. NaN for an undescribed item."""

    @property
    def audiences(self) -> "csr_array":
        """Shaped (items, users), with 1 where the user has the item in `train`. Its columns are in no set order."""

    def column(self, name: str) -> Floats:
        """Per item: a numeric column of `items`, by role or by name. NaN where it has no value."""


class PrimitiveLists(Protocol):
    """What a user would expect: the lists in `baseline`, else the most popular items that the user has not seen."""

    @property
    def served(self) -> Flags:
        """Per user: False if `baseline` was sent and has no list for them."""

    def holds(self, slots: Slots, k: int | None) -> Flags:
        """Whether each slot's item is among the user's first k. Items as popular as the last of those are too.

        With None, the whole of `baseline`, or as many popular items as the user's own list holds.
        """


class PerturbedLists(Lists, Protocol):
    """The lists of the same model, retrained on perturbed data."""

    def rank_of(self, slots: Slots, k: int | None) -> Integers:
        """The rank of each slot's item among the user's first k here, or 0 if it is not among them."""


class TargetItems(Protocol):
    """The items that fake profiles were made to push or to bury."""

    @property
    def contains(self) -> Flags:
        """Per item."""
