"""The inputs that a metric can ask for. The engine builds each input once per request and shares it, read-only.

Users and items are dense codes from 0, the same in every input of a call. An array "per user" has one entry
for every code, including users whom the engine will not score: what a metric computes for those is ignored,
so it need not guard against dividing by zero. A call may hold only a part of the users, such as one fold,
so one user's evidence must not depend on the lists or rows of another.

Only the engine implements these protocols, and later releases may add members to them.
"""

from typing import Literal, NoReturn, Protocol

from numpy.typing import ArrayLike

from recgauge_plugin.arrays import Flags, Floats, Integers


class Slots(Protocol):
    """Places in the users' lists, as flat arrays of one length, ordered by user and then by rank."""

    @property
    def user(self) -> Integers:
        """The user whose list each slot is in."""

    @property
    def rank(self) -> Integers:
        """Each slot's rank in its list, from 1."""

    @property
    def item(self) -> Integers:
        """The item in each slot."""

    def total(self, values: ArrayLike = 1.0) -> Floats:
        """Per user: the sum of `values`, which has one entry per slot. By default, the user's number of slots."""

    def column(self, name: str) -> Floats:
        """A numeric column, by role or by name, of the table that these slots came from."""


class GradedSlots(Slots, Protocol):
    """Slots that hold relevant items. Their `column` reads the test table."""

    @property
    def grade(self) -> Floats:
        """The item's `relevance` for the user, else its `rating`, else 1."""

    @property
    def rating(self) -> Floats:
        """The user's `rating` of the item, else its grade."""

    @property
    def weight(self) -> Floats | float:
        """How much the item counts, such as one over its propensity. It is the number 1 unless hits are weighted."""


class Lists(Protocol):
    """Each user's recommendations in order. As a first input, it scores the users who have a list.

    Wherever `k` is taken, None means the whole list. A `k` past the metric's own cut-off is slower.
    """

    def lengths(self, k: int | None) -> Integers:
        """Per user: the list's length after the cut."""

    def slots(self, k: int | None) -> Slots:
        """The first k slots of each list. A later copy of an item keeps its rank but is left out."""


class RankedLists(Lists, Protocol):
    """Lists joined to the test set. As a first input, it scores the test users.

    The engine applies the options `no_list` and `no_relevant`, so the metric need not.
    """

    @property
    def relevant_counts(self) -> Integers:
        """Per user: the number of distinct relevant items."""

    @property
    def graded_by(self) -> Literal["relevance", "rating"] | None:
        """The role that grades come from, or None if every grade is 1."""

    @property
    def has_weights(self) -> bool:
        """Whether hits are weighted. That happens only for a metric that declares `weighs_hits`."""

    def hits(self, k: int | None) -> GradedSlots:
        """The slots among the first k that hold a relevant item."""

    def hit_counts(self, k: int | None) -> Integers:
        """Per user: the number of hits among the first k."""

    def ideal(self, k: int | None) -> GradedSlots:
        """The first k slots of the best possible lists: each user's relevant items, highest grade first."""


class ScoredPairs(Protocol):
    """The test rows that have a prediction, as flat arrays of one length.

    The engine applies the option `average` (global, user or item), so the metric need not.
    """

    @property
    def actual(self) -> Floats:
        """The rating or 0/1 outcome."""

    @property
    def predicted(self) -> Floats:
        """The model's prediction of the rating or outcome."""

    @property
    def rating_values(self) -> Floats:
        """The distinct ratings of the whole test set, predicted or not, in ascending order."""

    def labels(self, positive: float | None) -> Flags:
        """Whether each row is positive: rated at least `positive`. With None, ratings must be 0 or 1."""

    def column(self, name: str) -> Floats:
        """A numeric column, by role or by name, of `predictions`, else of `test`."""

    def refuse(self, rows: Flags, column: str, problem: str) -> NoReturn:
        """Fail the call, naming the table, the column and the first of the flagged rows.

        `problem` follows the value in the message: "is not a probability. Send values from 0 to 1."
        """


class PredictionChanges(Protocol):
    """The pairs predicted both before and after retraining on perturbed data, as flat arrays of one length.

    If the call names target items, only the pairs of those items are included. No true rating is needed. The engine
    applies the option `average`.
    """

    @property
    def before(self) -> Floats:
        """Each pair's prediction before the perturbation, from `predictions`."""

    @property
    def after(self) -> Floats:
        """Each pair's prediction after retraining, from `perturbed_predictions`."""


class ListRequests(Protocol):
    """The test users, with or without a list. As a first input it scores them all, under any convention."""

    @property
    def served(self) -> Flags:
        """Per user: whether the model gave a list."""


class PredictionRequests(Protocol):
    """The test rows, predicted or not. As a first input it scores every test user, with evidence per user."""

    @property
    def wanted(self) -> Integers:
        """Per user: the number of test rows."""

    @property
    def predicted(self) -> Integers:
        """Per user: the number of test rows that have a prediction."""
