"""What a reply says about how it was made."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from recgauge_server.results.segmentation import Segmentation
from recgauge_server.results.weighting import Weighting
from recgauge_server.tables.batched import Batched
from recgauge_server.tables.coded import CodedTables
from recgauge_server.tables.fingerprint import fingerprint
from recgauge_server.tables.kinds import TableKey
from recgauge_server.tables.table import Reading, Table


@dataclass(frozen=True)
class TableSummary:
    """How one table was read. Each of its columns had a role, was read by name, or is unread."""

    key: TableKey
    rows: int
    headers: Sequence[str]
    reading: Reading
    fingerprint: int

    @property
    def columns(self) -> Mapping[str, str]:
        """The header that was read for each role."""
        return self.reading.roles

    @property
    def named(self) -> list[str]:
        """The columns that were read without playing a role, such as an outcome or a segment."""
        headers = [self.headers[position] for position in sorted(self.reading.positions)]
        return [header for header in headers if header not in self.columns.values()]

    @property
    def unread(self) -> list[str]:
        """The columns that were not read. A column of records counts as read if one of its fields was."""
        paths = (self.headers[position].split(".") for position in self.reading.positions)
        records = {".".join(path[:end]) for path in paths for end in range(1, len(path))}
        others = [header for position, header in enumerate(self.headers) if position not in self.reading.positions]
        return [header for header in others if header not in records]

    @property
    def uses(self) -> dict[str, list[str]]:
        """What was made of the table, in words, each with the columns that it was made of."""
        uses = self.reading.uses
        return {
            words: [header for header in self.headers if (words, header) in uses]
            for words in sorted({use.words for use in uses})
        }


@dataclass(frozen=True)
class Provenance:
    """The settings and tables that a reply came from."""

    confidence: float
    convention: str
    tables: Sequence[TableSummary]
    folds: int = 0
    runs: Mapping[str, int] = field(default_factory=dict)
    segmentations: Sequence[Segmentation] = ()
    kept_lists: Mapping[str, str] = field(default_factory=dict)
    """The id for Download of each table of lists that was made from embeddings, by the table's name."""
    weighting: Weighting | None = None


def summarise_tables(tables: Mapping[TableKey, Table], coded: CodedTables | None = None) -> list[TableSummary]:
    """A summary of each table, whose fingerprint covers the columns that have been read of it."""
    # These come first, since ids that are coded only for the fingerprint played no part in the result.
    readings = {key: table.reading for key, table in tables.items()}
    return [
        TableSummary(key, len(table), [*table.headers, *table.raw.left_out], readings[key], fingerprint(table, coded))
        for key, table in tables.items()
    ]


def merged_summaries(parts: Sequence[Sequence[TableSummary]]) -> dict[TableKey, TableSummary]:
    """The summary of each whole table, from the summaries of its parts."""
    summaries: dict[TableKey, TableSummary] = {}
    for own in itertools.chain(*parts):
        known = summaries.get(own.key, TableSummary(own.key, 0, [], Reading(), 0))
        # A part with no rows had no lists to expand, so its columns may not be those of the others.
        summary = own if own.rows or not known.rows else known
        summaries[own.key] = dataclasses.replace(
            summary,
            rows=known.rows + own.rows,
            reading=known.reading | own.reading if known.headers == own.headers else summary.reading,
            fingerprint=(known.fingerprint + own.fingerprint) % 2**64,
        )
    return summaries


def summarise_batches(table: Batched) -> TableSummary:
    """How a table was read in batches. Its fingerprint is the sum of its batches'."""

    def of_batch(batch: Table) -> list[TableSummary]:
        batch.reading = table.head.reading
        return summarise_tables({batch.key: batch})

    return merged_summaries(list(table.each(of_batch)))[table.head.key]
