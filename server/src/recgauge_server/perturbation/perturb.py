"""Perturb: a copy of the training data, in which every cell but a fake user's id comes from a real row."""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from recgauge_plugin import Integers
from recgauge_server.errors import CallError, Reason, refuse
from recgauge_server.limits import Limits
from recgauge_server.perturbation.fake_users import fake_ids, with_fakes
from recgauge_server.perturbation.plan import PerturbOptions
from recgauge_server.perturbation.profiles import profiles
from recgauge_server.perturbation.training import Training, normal
from recgauge_server.results.findings import Checks, Problem, Severity
from recgauge_server.results.provenance import Provenance, summarise_tables
from recgauge_server.splitting.log import read_log
from recgauge_server.splitting.plan import SplitOptions
from recgauge_server.tables.coded import CodedTables
from recgauge_server.tables.kinds import TEST, TRAIN, TableKey
from recgauge_server.tables.raw import RawTable
from recgauge_server.tables.table import Table, with_roles
from recgauge_server.tables.taking import take_rows


@dataclass(frozen=True)
class Perturbation:
    plan: PerturbOptions
    copy: RawTable
    sources: pa.Table
    fake_users: pa.Array
    rows_changed: int
    checks: Checks
    provenance: Provenance


def perturb(
    raw: Mapping[TableKey, RawTable],
    columns: Mapping[str, str],
    plan: PerturbOptions,
    limits: Limits,
    checkpoint: Callable[[], None],
) -> Perturbation:
    """`raw` holds "train", and perhaps "test", whose users' ids are not given to fake ones."""
    tables = with_roles(raw, columns, limits)
    table = tables[TRAIN]
    if len(table) != raw[TRAIN].data.num_rows:
        problem = "it holds a list of items per row. A perturbation needs one row per interaction: expand the lists."
        raise CallError(Reason.MALFORMED_TABLE, problem, table=TRAIN)
    if not len(table):
        raise CallError(Reason.EMPTY_TABLE, "it has no rows, so there is nothing to perturb.", table=TRAIN)
    coded = CodedTables(tables)
    if TEST in tables:
        coded.user_codes(tables[TEST])  # Refuses one without users, which would otherwise be ignored.
    train = Training(read_log(table, coded, SplitOptions(seed=plan.seed)))
    checkpoint()

    rows: Integers = np.arange(len(table))
    rating_rows, fakes, changed = rows, pa.array([], pa.large_string()), 0
    if plan.fraction is not None:
        rows = rating_rows = _kept(train, plan.fraction)
    elif plan.noise is not None:
        rating_rows = _noisy(train, plan.noise)
        changed = int(np.count_nonzero(rating_rows != rows))
    else:
        made = profiles(train, plan, limits)
        plan, fakes = made.plan, fake_ids(table["user"], coded.users, len(made.rows))
        rows, rating_rows = np.append(rows, made.rows), np.append(rows, made.rating_rows)
    limits.check("max_table_rows", len(rows))
    checkpoint()

    checks = Checks()
    if plan.noise or plan.fraction:
        problem = "The perturbation is too weak to change any row, so a test on this copy shows nothing. Raise it."
        is_idle = not changed and len(rows) == len(table)
        checks.record("nothing_perturbed", Problem(Severity.WARNING, problem) if is_idle else None)
    copy = dataclasses.replace(table.raw, data=_copy(table, rows, rating_rows, fakes))
    sources = pa.table({"row": rows, "rating_row": rating_rows})
    provenance = Provenance(0.0, "", summarise_tables(tables, coded))
    return Perturbation(plan, copy, sources, fakes, changed, checks, provenance)


def _kept(train: Training, fraction: float) -> Integers:
    dropped = int(fraction * len(train.keys) + 0.5)
    if dropped == len(train.keys):
        refuse(f"fraction is {fraction:g}, which leaves no rows. Lower it.")
    return np.flatnonzero(train.keys >= np.partition(train.keys, dropped)[dropped])


def _noisy(train: Training, deviation: float) -> Integers:
    """Per row: the row whose rating it gets, which is itself if that stays."""
    train.require_ratings("the kind noise")
    with np.errstate(over="ignore"):  # An infinite rating is rounded to the end of the scale like any other.
        rated = train.rows_rated(train.ratings + deviation * normal(train.keys))
    stays = (train.ratings[rated] == train.ratings) | (deviation == 0)
    return np.where(stays, np.arange(len(rated)), rated)


def _copy(table: Table, rows: Integers, rating_rows: Integers, fakes: pa.Array) -> pa.Table:
    copy = take_rows(table.raw.data, rows)
    if "rating" in table.read_as:
        header = table.read_as["rating"]
        ratings = take_rows(table.raw.data.select([header]), rating_rows).column(0)
        copy = copy.set_column(table.headers.index(header), header, ratings)
    if len(fakes):
        header, owners = table.read_as["user"], np.arange(len(fakes)).repeat((len(rows) - len(table)) // len(fakes))
        copy = copy.set_column(table.headers.index(header), header, with_fakes(table["user"], fakes.take(owners)))
    return copy
