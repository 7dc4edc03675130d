"""Checks that no table has lost its ids' leading zeros, as a spreadsheet or `read_csv` makes it do.

The ids that had none still match, so the result looks plausible.
"""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recgauge_plugin import Flags
from recgauge_server.arrays.grouping import present
from recgauge_server.checks.check import Check, GatherWithRun
from recgauge_server.checks.stats import CheckStats, PerUser
from recgauge_server.checks.views import AllTables
from recgauge_server.errors import quoted
from recgauge_server.metrics.run import ScoringRun
from recgauge_server.results.findings import PASSED, CheckResult, Problem, Severity, counted
from recgauge_server.tables.ids import Ids
from recgauge_server.tables.kinds import TableKey


@dataclass(frozen=True)
class _IdsByTable(CheckStats):
    """The ids that each table has. They are gathered only where some id has a leading zero."""

    users: dict[TableKey, PerUser]
    items: dict[TableKey, Flags]


def _padded(ids: Ids) -> Flags:
    if pa.types.is_integer(ids.values.type):
        return np.zeros(len(ids), bool)
    # Up to this length, a user's two spellings go to one partition.
    return np.asarray(pc.match_substring_regex(ids.texts, r"^0\d{1,18}$"))


def _gather(view: AllTables) -> _IdsByTable | None:
    coded = view.coded
    if len(coded.tables) < 2:
        return None

    def flags(role: str, ids: Ids) -> dict[TableKey, Flags]:
        if not _padded(ids).any():
            return {}
        return {table.key: present(coded.run_codes(table, role), len(ids)) for table in coded.tables_with(role)}

    return _IdsByTable(
        {key: PerUser(own) for key, own in flags("user", coded.users).items()}, flags("item", coded.items)
    )


def _judge(found: _IdsByTable, run: ScoringRun) -> CheckResult:
    users = {key: own.values for key, own in found.users.items()}
    sent = [table.key for table in run.tables]
    return _lost("user", run.users, users, sent) or _lost("item", run.items, found.items, sent) or PASSED


def _lost(role: str, ids: Ids, tables: Mapping[TableKey, Flags], sent: Sequence[TableKey]) -> Problem | None:
    if not tables:
        return None
    padded = np.flatnonzero(_padded(ids))
    stripped = pc.replace_substring_regex(ids.texts.take(padded), r"^0+(\d)", r"\1")
    twins = pc.index_in(stripped, ids.texts).fill_null(-1).to_numpy()
    for kept, lost in itertools.permutations([key for key in sent if key in tables], 2):
        one, other = tables[kept], tables[lost]
        # A table with both spellings shows that they are different ids.
        hits = np.flatnonzero((twins >= 0) & one[padded] & other[twins] & ~one[twins])
        if len(hits) and not other[padded].any():
            whole, short = (quoted(ids.texts[int(codes[hits[0]])].as_py()) for codes in (padded, twins))
            message = (
                f"{lost} lacks the leading zeros that {kept} has for {counted(len(hits), role)}: {short} does "
                f"not match {whole}. Keep ids as text, as pandas.read_csv(path, dtype=str) does."
            )
            return Problem(Severity.SEVERE, message, {f"{role}s": len(hits)})
    return None


CHECK = Check(
    code="leading_zeros_lost",
    title="No table has lost the leading zeros of its ids",
    needs="two tables",
    fires_when=("One table has an id such as `0042` and not `42`, and another has `42` and no id with a leading zero"),
    severity="severe",
    steps=[GatherWithRun(AllTables, _gather, _judge)],
)
