"""Settles what `list_by` and `replicate_by` mean for the tables that were sent, before any of them is read in full."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from recgauge_server.errors import CallError, Reason, listed, refuse, suggestion
from recgauge_server.limits import Limits
from recgauge_server.options.scoring import ScoringOptions
from recgauge_server.tables import roles
from recgauge_server.tables.kinds import BASELINE, TEST, TRAIN, Kind, TableKey
from recgauge_server.tables.list_cells import one_row_per_item
from recgauge_server.tables.raw import RawTable
from recgauge_server.tables.roles import LIST_BY, REPLICATE_BY
from recgauge_server.tables.table import Table, assign_roles

_ROWS_TO_JUDGE_BY = 10_000
_Roles = dict[TableKey, dict[str, str]]
"""For each table, the header that is named for each role."""


@dataclass(frozen=True)
class Arrangement:
    """The roles that columns take, and the tables that do a second job."""

    columns: Mapping[str, str]
    """The request's `columns`, with the roles that follow from those options."""
    copies: Mapping[TableKey, TableKey] = field(default_factory=dict)
    """The tables that were not sent, each with the impression log that stands in for it."""


def arrange(
    heads: Mapping[TableKey, RawTable],
    rows: Mapping[TableKey, int],
    options: ScoringOptions,
    wants_predictions: bool,
    limits: Limits,
) -> Arrangement:
    """How to read the tables, given their first rows and their lengths.

    `wants_predictions` says whether a metric of predictions was asked for.
    """
    columns = {**options.columns, **_run_columns(heads, options.replicate_by)}
    if not options.list_by:
        return Arrangement(columns)
    named = assign_roles(heads, columns)
    for key, raw in heads.items():
        if key.kind.traits.holds_pairs and LIST_BY not in named[key]:
            named[key] |= _list_column(Table(key, raw), options.list_by)
    tables = {key: Table(key, raw, named[key]) for key, raw in heads.items()}
    if not any(table.has("user") for key, table in tables.items() if key.kind.traits.is_by_list):
        named = _lists_as_users(tables, options.list_by)
        tables = {key: Table(key, raw, named[key]) for key, raw in heads.items()}
    copies, roles_of_copies = _impression_logs(tables, rows, wants_predictions, limits)
    every = {**named, **roles_of_copies}
    return Arrangement({f"{key.kind}.{role}": name for key in every for role, name in every[key].items()}, copies)


def _run_columns(heads: Mapping[TableKey, RawTable], name: str) -> dict[str, str]:
    """The entries of `columns` that `replicate_by` stands for. An output without the column is a single run."""
    if not name:
        return {}
    outputs = [Table(key, raw) for key, raw in heads.items() if key.kind.traits.has_runs]
    holders = [table for table in outputs if table.finder.named(name)]
    if not holders:
        headers = dict.fromkeys(header for table in outputs for header in table.headers)
        problem = f"replicate_by names it, but no system's table has it.{suggestion(name, headers)}"
        raise CallError(Reason.MISSING_COLUMN, problem, column=name)
    if any(table.key.run is not None for table in holders):
        refuse("Send a system's runs either as a table each, or in one table with replicate_by, and not in both ways.")
    return {f"{table.key.kind}.{REPLICATE_BY}": name for table in holders}


def _list_column(table: Table, name: str) -> dict[str, str]:
    """The role that `list_by` gives in this table. `train` and `baseline` may do without the column."""
    if table.finder.named(name):
        return {LIST_BY: name}
    if table.key in (TRAIN, BASELINE) or not len(table):
        return {}
    problem = (
        f"list_by names it, but this table has only {listed(table.headers)}.{suggestion(name, table.headers)} "
        "Add the column, so that each row says which list it belongs to."
    )
    raise CallError(Reason.MISSING_COLUMN, problem, table=table.key, column=name)


def _lists_as_users(tables: Mapping[TableKey, Table], list_by: str) -> _Roles:
    """The roles for sessions that have no user: each session is its own user, in every table."""
    named = {}
    for key, table in tables.items():
        named[key] = dict(table.finder.assigned)
        header = named[key].pop(LIST_BY, list_by)
        if "user" not in key.kind.traits.id_roles or key.kind is Kind.USER_VECTORS:
            continue
        if table.finder.named(header):
            named[key]["user"] = header
        elif table.has("user"):
            problem = (
                "the lists have no user column, so each stands alone, but this table is by user and cannot be matched "
                "to them. Add this column to it, or add the user column to test and the lists."
            )
            raise CallError(Reason.MISSING_COLUMN, problem, table=key, column=header)
    return named


def _impression_logs(
    tables: Mapping[TableKey, Table], rows: Mapping[TableKey, int], wants_predictions: bool, limits: Limits
) -> tuple[dict[TableKey, TableKey], _Roles]:
    """The tables that labelled lists stand in for, if there is no `test`, and the roles of their columns there."""
    logs = [table for key, table in tables.items() if key.kind is Kind.RECOMMENDATIONS]
    if TEST in tables or not logs:
        return {}, {}
    labels = [_label_header(log, limits) for log in logs]
    if labels[0] is None:
        return {}, {}
    if stacked := [log for log in logs if log.has(REPLICATE_BY)]:
        problem = (
            "as a log of impressions, it would count each label once for every run. Send the labels once, as test, "
            "or send a table for each run."
        )
        raise CallError(Reason.INVALID_REQUEST, problem, table=stacked[0].key)
    _refuse_different_logs(logs, rows)
    copies, named = {TEST: logs[0].key}, {TEST: _ids_of(logs[0]) | {"relevance": labels[0]}}
    for log, label in zip(logs, labels, strict=True):
        key = log.key._replace(kind=Kind.PREDICTIONS)
        if wants_predictions and key not in tables and label and (score := _header(log, "score")):
            copies[key], named[key] = log.key, _ids_of(log) | {"rating": label, "prediction": score}
    return copies, named


def _label_header(log: Table, limits: Limits) -> str | None:
    """The column that holds the label, if there is one.

    Some libraries call their score `rating`, so such a column is a label only if it holds whole numbers and something
    else orders the lists.
    """
    if relevance := _header(log, "relevance"):
        return relevance
    if not (rating := _header(log, "rating")):
        return None
    start = dataclasses.replace(log.raw, data=log.raw.data.slice(0, _ROWS_TO_JUDGE_BY))
    assigned = log.finder.assigned
    ratings = Table(log.key, one_row_per_item(log.key, start, assigned, limits), assigned)["rating"].numbers
    is_whole = bool((ratings == np.rint(ratings)).all())
    is_ordered = _header(log, "score") or _header(log, "rank") or roles.plain(rating) not in ("rating", "ratings")
    return rating if is_whole and is_ordered else None


def _header(log: Table, role: str) -> str | None:
    """The header of the column with this role, whose cells may each hold a list."""
    found = log.finder.with_role(role, or_plural=True)
    return log.headers[log.finder.only_with_role(found, role)] if found else None


def _ids_of(log: Table) -> dict[str, str]:
    """The roles that the caller named and that mean the same in a copy."""
    return {
        role: name
        for role, name in log.finder.assigned.items()
        if role in ("user", "item", "fold", "timestamp", LIST_BY)
    }


def _refuse_different_logs(logs: Sequence[Table], rows: Mapping[TableKey, int]) -> None:
    """The first system's labels serve for all, which is right only if all of them scored the same impressions."""
    for log in logs[1:]:
        if rows[log.key] != rows[logs[0].key]:
            problem = (
                f"it has another number of rows than {logs[0].name}, so they are not one log of impressions that each "
                "system scored. Send the labels once, as test."
            )
            raise CallError(Reason.CONFLICTING_ROWS, problem, table=log.key)
