"""What the test set says is relevant."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from recgauge_plugin import Flags, Floats, Integers, at_least
from recgauge_server.arrays.grouping import Groups, frozen, pick
from recgauge_server.caching import cached_property
from recgauge_server.errors import CallError, Reason
from recgauge_server.inputs.slots import SlotArrays
from recgauge_server.tables.coded import Rows


class Judgements:
    """Each user's distinct relevant items. A repeated pair takes the highest value in every column."""

    def __init__(
        self, test: Rows, threshold: float | None, read_weights: Callable[[], Floats | None] = lambda: None
    ) -> None:
        """`read_weights` returns the weight of each row of the whole table, if hits are to be weighted."""
        self.test = test
        self.read_weights = read_weights
        self.threshold = threshold
        self.graded_by: Literal["relevance", "rating"] | None = None
        if test.table.has("relevance"):
            self.graded_by = "relevance"
        elif test.table.has("rating"):
            self.graded_by = "rating"
        self._columns: dict[str, Floats] = {}
        self.kept: Integers | None = np.delete(np.arange(len(test)), test.repeated) if len(test.repeated) else None
        """The test rows that are relevant; None if all are."""
        if threshold is not None and self.graded_by is None:
            raise CallError(
                Reason.MISSING_COLUMN,
                'the option relevant needs grades. Add a "relevance" or "rating" column, or drop the option.',
                table=test.table.name,
                column="rating",
            )
        self._decided_by = self.graded_by if threshold is not None or self.graded_by == "relevance" else None
        """The column that says which rows are relevant; None if all are."""
        if self._decided_by:
            passing = np.flatnonzero(self._passes(self._read(self._decided_by)))
            self.kept = passing if self.kept is None else self.kept[passing]
            rule = "relevant if above 0" if threshold is None else f"relevant if at least {threshold:.10g}"
            test.table.note_use(rule, test.table[self._decided_by].name)
        else:
            test.table.note_use("every row is relevant")
        self.relevant = test.take(self.kept)

    def _passes(self, grades: Floats) -> Flags:
        return grades > 0 if self.threshold is None else at_least(grades, self.threshold)

    def _read(self, name: str) -> Floats:
        return self._of_relevant(self.test.numbers(name))

    def _of_relevant(self, values: Floats) -> Floats:
        """From a value for each test row to one for each relevant item."""
        if len(self.test.repeated):
            values = values.copy()
            np.maximum.at(values, self._first_copies, values[self.test.repeated])
        return pick(values, self.kept)

    @cached_property
    def _first_copies(self) -> Integers:
        return self.test.take(self.test.repeated).join(self.test)[1]

    def column(self, name: str) -> Floats:
        """A column of the test set, with one value for each relevant item."""
        if name not in self._columns:
            self._columns[name] = self._read(name)
        return self._columns[name]

    @cached_property
    def weights(self) -> Floats | None:
        """Each relevant item's weight: the highest among its relevant rows. None unless hits are weighted."""
        weights = self.read_weights()
        if weights is None:
            return None
        weights = pick(weights, self.test.source)
        if self._decided_by and len(self.test.repeated):
            # An item that was once passed over and once clicked must not take the weight of a sampled negative.
            weights = np.where(self._passes(self.test.numbers(self._decided_by)), weights, 0.0)
        return self._of_relevant(weights)

    def slots(self, groups: Groups, rank: Integers, at: Integers) -> SlotArrays:
        """Slots that hold the relevant items `at`."""
        rating_role = "rating" if self.test.table.has("rating") else None
        return SlotArrays(
            groups, frozen(rank), at, self.relevant.item, self.column, self.graded_by, rating_role, lambda: self.weights
        )

    @cached_property
    def ideal(self) -> SlotArrays:
        """The best possible lists: each user's relevant items, from the highest grade down."""
        groups = self.relevant.groups
        # Sorted by item first, so that row order cannot decide between equal grades.
        order = groups.order_by(self.relevant.item)
        if self.graded_by:
            order = order[groups.order_by(-self.column(self.graded_by)[order])]
        return self.slots(groups, groups.places() + 1, order)
