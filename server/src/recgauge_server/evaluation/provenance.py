"""What a reply says about how it was made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from recgauge_server.errors import CallError, Reason
from recgauge_server.tables.coded import CodedTables
from recgauge_server.tables.fingerprint import fingerprint
from recgauge_server.tables.table import Table


@dataclass(frozen=True)
class TableSummary:
    name: str
    rows: int
    columns: Mapping[str, str]
    fingerprint: int


@dataclass(frozen=True)
class Provenance:
    confidence: float
    convention: str
    tables: Sequence[TableSummary]
    folds: int = 0


def summarise_tables(tables: Mapping[str, Table], coded: CodedTables | None = None) -> list[TableSummary]:
    """Call it last, since it covers the columns that were read."""
    coded = coded or CodedTables(
        {name: table for name, table in tables.items() if table.read_as.keys() & {"user", "item"}}
    )
    return [
        TableSummary(name, len(table), dict(table.read_as), fingerprint(table, coded)) for name, table in tables.items()
    ]


def checked_confidence(confidence: float | None) -> float:
    if confidence is None:
        return 0.95
    if not 0.5 <= confidence <= 0.999999:
        problem = f"confidence is {confidence:g}, but must be from 0.5 to 0.999999. For 95%, send 0.95."
        raise CallError(Reason.INVALID_REQUEST, problem)
    return confidence
