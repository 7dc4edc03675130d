"""What a reply says about how it was made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from recgauge_server.tables.coded import CodedTables
from recgauge_server.tables.fingerprint import fingerprint
from recgauge_server.tables.kinds import TableKey
from recgauge_server.tables.table import Table


@dataclass(frozen=True)
class TableSummary:
    key: TableKey
    rows: int
    columns: Mapping[str, str]
    fingerprint: int


@dataclass(frozen=True)
class Provenance:
    confidence: float
    convention: str
    tables: Sequence[TableSummary]
    folds: int = 0


def summarise_tables(tables: Mapping[TableKey, Table], coded: CodedTables | None = None) -> list[TableSummary]:
    """Call it last, since it covers the columns that were read."""
    coded = coded or CodedTables(
        {key: table for key, table in tables.items() if table.read_as.keys() & {"user", "item"}}
    )
    return [
        TableSummary(key, len(table), dict(table.read_as), fingerprint(table, coded)) for key, table in tables.items()
    ]
