"""Checks that no table has lost its ids' leading zeros, as a spreadsheet or `read_csv` makes it do.

The ids that had none still match, so the result looks plausible.
"""

import itertools
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recgauge_plugin import Flags
from recgauge_server.arrays.grouping import present
from recgauge_server.checks.facts import Facts
from recgauge_server.errors import quoted
from recgauge_server.results.findings import Problem, Severity, counted
from recgauge_server.tables.coded import CodedTables
from recgauge_server.tables.ids import Ids
from recgauge_server.tables.kinds import TableKey


def _padded(ids: Ids) -> Flags:
    if pa.types.is_integer(ids.values.type):
        return np.zeros(len(ids), bool)
    # Up to this length, a user's two spellings go to one partition.
    return np.asarray(pc.match_substring_regex(ids.texts, r"^0\d{1,18}$"))


def survey_ids(coded: CodedTables) -> Facts:
    """Which ids each table has, if any id has a leading zero."""
    facts = Facts()
    for role, ids, flags in (("user", coded.users, facts.users), ("item", coded.items, facts.items)):
        is_wanted = _padded(ids).any()
        for table in coded.tables_with(role) if is_wanted else ():
            flags[table.name] = present(coded.run_codes(table, role), len(ids))
    return facts


def lost_zeros(facts: Facts, users: Ids, items: Ids, sent: Sequence[TableKey]) -> Problem | None:
    for role, ids, tables in (("user", users, facts.users), ("item", items, facts.items)):
        if not tables:
            continue
        padded = np.flatnonzero(_padded(ids))
        stripped = pc.replace_substring_regex(ids.texts.take(padded), r"^0+(\d)", r"\1")
        twins = pc.index_in(stripped, ids.texts).fill_null(-1).to_numpy()
        for kept, lost in itertools.permutations([name for name in map(str, sent) if name in tables], 2):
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
