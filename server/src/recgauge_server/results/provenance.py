"""What a reply says about how it was made."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from recgauge_server.results.segmentation import Segmentation
from recgauge_server.tables.coded import CodedTables
from recgauge_server.tables.fingerprint import fingerprint
from recgauge_server.tables.kinds import TableKey
from recgauge_server.tables.table import Table


@dataclass(frozen=True)
class TableSummary:
    """How one table was read: its size, the column of each role, and a fingerprint of its contents."""

    key: TableKey
    rows: int
    columns: Mapping[str, str]
    fingerprint: int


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


def summarise_tables(tables: Mapping[TableKey, Table], coded: CodedTables | None = None) -> list[TableSummary]:
    """A summary of each table, whose fingerprint covers the columns that have been read of it."""
    coded = coded or CodedTables(
        {key: table for key, table in tables.items() if table.read_as.keys() & {"user", "item"}}
    )
    return [
        TableSummary(key, len(table), dict(table.read_as), fingerprint(table, coded)) for key, table in tables.items()
    ]


def merged_summaries(parts: Sequence[Sequence[TableSummary]]) -> dict[TableKey, TableSummary]:
    """The summary of each whole table, from the summaries of its parts."""
    summaries: dict[TableKey, TableSummary] = {}
    for own in itertools.chain(*parts):
        known = summaries.get(own.key, TableSummary(own.key, 0, {}, 0))
        total = (known.fingerprint + own.fingerprint) % 2**64
        summaries[own.key] = TableSummary(own.key, known.rows + own.rows, {**known.columns, **own.columns}, total)
    return summaries
