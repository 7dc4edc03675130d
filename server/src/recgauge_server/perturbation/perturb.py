"""Perturb: a copy of the training data, in which every cell but a fake user's id comes from a real row."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from recgauge_plugin import Integers
from recgauge_server.checks.catalogue import inspect
from recgauge_server.checks.views import PerturbedCopy
from recgauge_server.context import CallContext
from recgauge_server.errors import refuse
from recgauge_server.perturbation.fake_users import fake_ids, with_fakes
from recgauge_server.perturbation.options import PerturbOptions
from recgauge_server.perturbation.profiles import profiles
from recgauge_server.perturbation.training import Training, normal
from recgauge_server.results.findings import Checks
from recgauge_server.results.provenance import Provenance, summarise_tables
from recgauge_server.splitting.log import read_log, require_interactions
from recgauge_server.splitting.options import SplitOptions
from recgauge_server.tables.coded import CodedTables
from recgauge_server.tables.kinds import TEST, TRAIN, TableKey
from recgauge_server.tables.raw import RawTable
from recgauge_server.tables.table import Table, with_roles
from recgauge_server.tables.taking import take_rows


@dataclass(frozen=True)
class Perturbation:
    """The result of Perturb: the copy, where its rows came from, and the options with their defaults."""

    options: PerturbOptions
    copy: RawTable
    sources: pa.Table
    """For each row of the copy: the real `row` that it repeats, and the `rating_row` whose rating it has."""
    fake_users: pa.Array
    rows_added: int
    rows_changed: int
    rows_dropped: int
    checks: Checks
    provenance: Provenance


def perturb(
    raw: Mapping[TableKey, RawTable], columns: Mapping[str, str], options: PerturbOptions, context: CallContext
) -> Perturbation:
    """A perturbed copy of the train table. If `raw` has a test table too, no fake user takes an id from it."""
    tables = with_roles(raw, columns, context.limits)
    table = tables[TRAIN]
    require_interactions(table, raw[TRAIN], noun="perturbation", verb="perturb")
    coded = CodedTables(tables)
    if TEST in tables:
        coded.user_codes(tables[TEST])  # Refuses one without users, which would otherwise be ignored.
    train = Training(read_log(table, coded, SplitOptions(seed=options.seed)))
    context.checkpoint()

    # For each row of the copy: the real row that it repeats, and the real row whose rating it takes.
    rows: Integers = np.arange(len(table))
    rating_rows = rows
    fakes, changed = pa.array([], pa.large_string()), 0
    if options.fraction is not None:
        rows = rating_rows = _kept(train, options.fraction)
    elif options.noise is not None:
        rating_rows = _noisy(train, options.noise)
        changed = int(np.count_nonzero(rating_rows != rows))
    else:
        made = profiles(train, options, context.limits)
        options = made.options
        fakes = fake_ids(table["user"], coded.users, len(made.rows))
        rows, rating_rows = np.append(rows, made.rows), np.append(rows, made.rating_rows)
    context.limits.check("max_table_rows", len(rows))
    context.checkpoint()

    checks = Checks()
    if options.noise or options.fraction:
        inspect(checks, PerturbedCopy(changed, len(table) - len(rows)))
    copy = dataclasses.replace(table.raw, data=_copy(table, rows, rating_rows, fakes))
    sources = pa.table({"row": rows, "rating_row": rating_rows})
    provenance = Provenance(0.0, "", summarise_tables(tables, coded))
    added, dropped = max(len(rows) - len(table), 0), max(len(table) - len(rows), 0)
    return Perturbation(options, copy, sources, fakes, added, changed, dropped, checks, provenance)


def _kept(train: Training, fraction: float) -> Integers:
    """The rows that are left when the `fraction` with the lowest keys is dropped."""
    dropped = int(fraction * len(train.keys) + 0.5)
    if dropped == len(train.keys):
        refuse(f"fraction is {fraction:g}, which leaves no rows. Lower it.")
    return np.flatnonzero(train.keys >= np.partition(train.keys, dropped)[dropped])


def _noisy(train: Training, deviation: float) -> Integers:
    """Per row: a row that holds its rating after noise, which is the row itself if the rating stays."""
    train.require_ratings("the kind noise")
    with np.errstate(over="ignore"):  # An infinite rating is rounded to the end of the scale like any other.
        rated = train.rows_rated(train.ratings + deviation * normal(train.keys))
    stays = (train.ratings[rated] == train.ratings) | (deviation == 0)
    return np.where(stays, np.arange(len(rated)), rated)


def _copy(table: Table, rows: Integers, rating_rows: Integers, fakes: pa.Array) -> pa.Table:
    """The table's `rows`, with the ratings of `rating_rows`. The rows past the real ones go to the fake users."""
    copy = take_rows(table.raw.data, rows)
    if "rating" in table.read_as:
        header = table.read_as["rating"]
        ratings = take_rows(table.raw.data.select([header]), rating_rows).column(0)
        copy = copy.set_column(table.headers.index(header), header, ratings)
    if len(fakes):
        header, rows_per_fake = table.read_as["user"], (len(rows) - len(table)) // len(fakes)
        owners = np.arange(len(fakes)).repeat(rows_per_fake)
        copy = copy.set_column(table.headers.index(header), header, with_fakes(table["user"], fakes.take(owners)))
    return copy
