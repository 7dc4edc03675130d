"""The training data to perturb, with seeded keys in place of random numbers."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from recgauge_plugin import Floats, Integers
from recgauge_server.arrays.hashing import scramble
from recgauge_server.caching import cached_property
from recgauge_server.errors import CallError, Reason
from recgauge_server.splitting.log import Log
from recgauge_server.tables.timestamps import limits_of_type


@dataclass(frozen=True)
class Training:
    """The log of the train table, and what the perturbations look up in it."""

    log: Log

    @cached_property
    def keys(self) -> Integers:
        """A seeded key for each row. It is hashed once more, or a split with the same seed would pick the same rows."""
        return scramble(self.log.row_keys)

    @cached_property
    def ratings(self) -> Floats:
        return self.log.table["rating"].numbers

    @cached_property
    def scale(self) -> Floats:
        """The distinct ratings, ascending. Empty if there are none."""
        return self.log.table["rating"].distinct_numbers if self.log.table.has("rating") else np.empty(0)

    def require_ratings(self, needed_by: str) -> None:
        """Refuses a table with fewer than two distinct ratings. `needed_by` says in the error what needs them."""
        if len(self.scale) < 2:
            raise CallError(
                Reason.INVALID_VALUE if len(self.scale) else Reason.MISSING_COLUMN,
                f"{needed_by} needs ratings that differ. Add them, map their column with --column rating=NAME or "
                'columns={"rating": NAME}, or push with the kind random or bandwagon.',
                table=self.log.table.name,
                column="rating",
            )

    def rows_rated(self, wanted: Floats) -> Integers:
        """For each number, a row with the nearest rating. Copying its cell keeps the column's type and spelling."""
        levels = np.searchsorted(self.scale, self.ratings)
        examples = self._one_of_each(levels, len(self.scale), np.arange(len(levels)))
        return examples[np.searchsorted((self.scale[1:] + self.scale[:-1]) / 2, wanted)]

    @cached_property
    def latest_rows(self) -> Integers:
        """Per item: its latest row, or -1 if it has none."""
        events, count = self.log.events, len(self.log.coded.items)
        rows = np.arange(len(events))
        if events.time is not None:
            latest = np.full(count, limits_of_type(events.time)[0])
            np.maximum.at(latest, events.item, events.time)
            rows = np.flatnonzero(events.time == latest[events.item])
        return self._one_of_each(events.item[rows], count, rows)

    def _one_of_each(self, groups: Integers, count: int, rows: Integers) -> Integers:
        """Per group: the one of `rows` with the highest key, or -1 if the group has none."""
        keys, highest, chosen = self.keys[rows], np.zeros(count, np.uint64), np.full(count, -1)
        np.maximum.at(highest, groups, keys)
        is_highest = keys == highest[groups]
        chosen[groups[is_highest]] = rows[is_highest]
        return chosen


def normal(keys: Integers) -> Floats:
    """A standard normal number for each key."""
    return np.asarray(special.ndtri(((scramble(keys) >> np.uint64(12)) + 0.5) / 2**52))
