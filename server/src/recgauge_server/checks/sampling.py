"""A sample of the users, for checks that would cost too much on every slot.

The sample is the users whose ids have the smallest hashes. Each fold and part takes its own smallest, and merging keeps
the smallest of those. So the sample does not depend on the order of the rows, or on how the users were divided.
"""

from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Flags, Floats, Integers
from recgauge_server.arrays.grouping import Groups
from recgauge_server.tables.coded import Rows
from recgauge_server.tables.list_index import ListIndex

SAMPLE_SIZE = 500


@dataclass(frozen=True)
class SampledShare:
    """A part and a whole for each list of the sampled users, such as its hits and its slots, in each fold."""

    hashes: Integers
    """The hash of each list's user."""
    parts: Floats
    wholes: Floats

    def __add__(self, other: "SampledShare") -> "SampledShare":
        hashes = np.append(self.hashes, other.hashes)
        kept = np.isin(hashes, np.unique(hashes)[:SAMPLE_SIZE])
        parts, wholes = np.append(self.parts, other.parts), np.append(self.wholes, other.wholes)
        return SampledShare(hashes[kept], parts[kept], wholes[kept])

    @property
    def share(self) -> float | None:
        """The sum of the parts over that of the wholes; None if that is 0."""
        whole = self.wholes.sum()
        return float(self.parts.sum() / whole) if whole else None


@dataclass(frozen=True)
class UserSample:
    """The lists of the sampled users, in one fold of one part."""

    codes: Integers
    hashes: Integers

    @classmethod
    def of(cls, lists: ListIndex, eligible: Flags) -> "UserSample":
        """A sample of the lists that are flagged in `eligible`."""
        hashes = lists.users.hashes[lists.any_of_user(eligible)]
        if len(hashes) > SAMPLE_SIZE:
            eligible = eligible & (lists.user_hashes < np.partition(hashes, SAMPLE_SIZE)[SAMPLE_SIZE])
        codes = np.flatnonzero(eligible)
        return cls(codes, lists.user_hashes[codes])

    def rows(self, rows: Rows) -> Rows:
        """The rows of the sampled lists, with a group for each of those lists alone."""
        starts = rows.groups.offsets[self.codes]
        groups = Groups.of_sizes(rows.groups.offsets[self.codes + 1] - starts)
        return rows.take(groups.spread(starts) + groups.places(), groups)

    def share(self, parts: Floats | Integers, wholes: Floats | Integers) -> SampledShare:
        """The stats for these two counts, each with an entry per sampled list."""
        return SampledShare(self.hashes, parts.astype(np.float64), wholes.astype(np.float64))
