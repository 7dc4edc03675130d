"""The two passes over a log. The first finds the values, which the second needs for their intervals."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from recgauge_plugin import Integers
from recgauge_server.arrays import parallel
from recgauge_server.arrays.grouping import group_by
from recgauge_server.policies.scope import Estimand, IntervalSums, Scope
from recgauge_server.policies.sums import Sums
from recgauge_server.policies.values import reward_bounds
from recgauge_server.policies.weighing import Quantity, Term, WeighedRows, Weigher
from recgauge_server.statistics.units import Unit
from recgauge_server.tables.table import Table


class Segment(NamedTuple):
    """The rows that have one value in a column of `segment_by`."""

    column: str
    name: str


@dataclass(frozen=True)
class _Batch:
    rows: WeighedRows
    segments: Mapping[str, tuple[Integers, list[str]]]

    def parts(self) -> Iterator[tuple[Segment | None, WeighedRows]]:
        """All the rows, under None, and then those of each segment."""
        yield None, self.rows
        for column, (codes, names) in self.segments.items():
            groups, order = group_by(codes, len(names))
            members = np.split(np.arange(len(codes)) if order is None else order, groups.offsets[1:-1])
            for name, rows in zip(names, members, strict=True):
                if len(rows):
                    yield Segment(column, name), self.rows.take(rows)


class Passes:
    """Makes the first pass as it is built. A log in memory is weighed once, and one on disk again for each pass."""

    def __init__(self, weigher: Weigher, *, with_segments: bool) -> None:
        self._weigher, self._table, self._with_segments = weigher, weigher.log.table, with_segments
        self._kept: list[_Batch] = []
        self._sums: dict[Segment | None, Sums] = {}
        for batch, sums in self._table.each(self._first):
            if self._table.stream is None:
                self._kept.append(batch)
            for segment, own in sums.items():
                self._sums.setdefault(segment, Sums()).add(own)
            self._check_segments(self.segments)
        for own in self._sums.values():
            own.finish(weigher.log.unit is Unit.USER)
        self.whole = self._sums[None]
        self.bounds = {
            metric: reward_bounds(*self.whole.ranges[Term(Quantity.REWARD, metric=metric)])
            for metric in weigher.log.metrics
        }

    @property
    def segments(self) -> int:
        return len(self._sums) - 1

    def scopes(self, of_whole: Collection[Estimand], of_segments: Collection[Estimand]) -> dict[Segment | None, Scope]:
        """Make the second pass. Returns the results of the whole log, under None, and of each segment."""
        scopes = {
            segment: Scope(sums, self._weigher, self.bounds, of_segments if segment else of_whole)
            for segment, sums in self._sums.items()
        }

        def second(batch: _Batch) -> dict[Segment | None, IntervalSums]:
            self._table.context.checkpoint()
            return {segment: scopes[segment].interval_sums_in(rows) for segment, rows in batch.parts()}

        by_batch: Iterable[dict[Segment | None, IntervalSums]]
        if self._table.stream is None:
            by_batch = parallel.each(second, self._kept, len(self._table))
        else:
            by_batch = (second(self._weighed(table)) for table in self._table)
        for by_segment in by_batch:
            for segment, sums in by_segment.items():
                scopes[segment].interval_sums.add(sums)
        return scopes

    def _weighed(self, table: Table) -> _Batch:
        batch = self._weigher.log.read(table)
        self._check_segments(sum(len(names) for _, names in batch.segments.values()))
        return _Batch(self._weigher.weigh(batch), batch.segments if self._with_segments else {})

    def _first(self, table: Table) -> tuple[_Batch, dict[Segment | None, Sums]]:
        batch, is_clipped = self._weighed(table), self._weigher.clip is not None
        counts_users = self._weigher.log.unit is Unit.CLUSTER
        return batch, {segment: Sums.of(rows, is_clipped, counts_users) for segment, rows in batch.parts()}

    def _check_segments(self, count: int) -> None:
        self._table.context.limits.check("max_segments", count, table=self._table.head.name)
