"""Checks that the tables beside a model's output spell their ids as the others do."""

from collections.abc import Iterator, Sequence

import numpy as np

from recgauge_server.arrays.grouping import present
from recgauge_server.checks.facts import Facts
from recgauge_server.results.findings import Checks, Problem, Severity
from recgauge_server.tables.coded import CodedTables
from recgauge_server.tables.kinds import Kind, TableKey
from recgauge_server.tables.table import Table

_GLANCE = 10_000


def _sides(names: Sequence[TableKey]) -> Iterator[tuple[TableKey, str]]:
    return ((name, role) for name in names for role in name.kind.traits.matched_roles)


def survey_side_tables(coded: CodedTables) -> Facts:
    facts = Facts()
    for name, role in _sides(list(coded.tables)):
        # Perturbed outputs of several systems would vouch for each other.
        strangers = (name.kind, Kind.USERS)
        others = [table for table in coded.tables_with(role) if table.key.kind not in strangers]
        if coded.tables[name].has(role) and others:
            _survey(facts, coded, coded.tables[name], others, role)
    return facts


def _survey(facts: Facts, coded: CodedTables, side: Table, others: Sequence[Table], role: str) -> None:
    flags, count = (facts.users, len(coded.users)) if role == "user" else (facts.items, len(coded.items))
    own = present(coded.run_codes(side, role), count)
    # The glance nearly always settles it.
    if any(own[coded.run_codes(table, role)[:_GLANCE]].any() for table in others):
        facts.sums[f"{role}s shared by {side.name}"] = 1
    else:
        flags[side.name] = own
        flags[f"besides {side.name}"] = np.any([present(coded.run_codes(each, role), count) for each in others], axis=0)


def check_side_tables(checks: Checks, facts: Facts, names: Sequence[TableKey]) -> None:
    for key, role in _sides(names):
        name = str(key)
        flags = facts.users if role == "user" else facts.items
        if name in flags and not facts.sums[f"{role}s shared by {name}"]:
            own, others = flags[name], flags[f"besides {name}"]
            if own.any() and others.any() and not (own & others).any():
                message = (
                    f"No {role} of {name} is in any other table, so the metrics that read it find no match. "
                    "Check that it uses the same ids, leading zeros included."
                )
                checks.record("no_id_overlap", Problem(Severity.WARNING, message, {f"shared_{role}s": 0}), name)
