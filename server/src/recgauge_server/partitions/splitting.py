"""Splits a dataset, and writes each fold's parts as folders of Parquet."""

import dataclasses
import functools
import operator
import os
import secrets
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from recgauge_server.checks.facts import Facts
from recgauge_server.checks.split import check_split
from recgauge_server.errors import CallError, Reason
from recgauge_server.limits import Limits
from recgauge_server.partitions import times
from recgauge_server.partitions.logs import PartitionedLogs, Recipe
from recgauge_server.partitions.merging import Placing, merged_facts, merged_summaries, union
from recgauge_server.partitions.runner import Runner
from recgauge_server.partitions.shards import plan_cuts
from recgauge_server.results.findings import Checks
from recgauge_server.results.provenance import Provenance, TableSummary, summarise_tables
from recgauge_server.splitting import split as engine
from recgauge_server.splitting.clock import Clock
from recgauge_server.splitting.fold import Division, Extent, FoldOutcome, finish, rows_of
from recgauge_server.splitting.labels import Rule
from recgauge_server.splitting.log import Log
from recgauge_server.splitting.plan import SplitOptions
from recgauge_server.storage.dataset import Dataset
from recgauge_server.tables.ids import Ids
from recgauge_server.tables.kinds import INTERACTIONS
from recgauge_server.tables.raw import RawTable
from recgauge_server.tables.roles import role_of
from recgauge_server.tables.table import assign_roles


def split(
    dataset: Dataset,
    columns: Mapping[str, str],
    plan: SplitOptions,
    out: Path,
    limits: Limits,
    start: Callable[[], Runner],
    rows_each: int,
) -> engine.Split:
    """Each fold is `stored_as` its folder under `out`."""
    head = {INTERACTIONS: RawTable(dataset.head)}
    table = engine.checked_table(head[INTERACTIONS], columns, limits)
    assigned, headers = assign_roles(head, columns), _written_headers(dataset.head.column_names)
    layout, cuts, count = plan_cuts(head, {INTERACTIONS: dataset}, assigned, rows_each, limits)
    with _staging(out) as staging, start() as runner:
        runner.shuffle(cuts, count)
        recipe = Recipe(layout, assigned[INTERACTIONS], table.headers, plan)
        if times.need_witnesses([table]):
            found = list(runner.map("Reading times", recipe.find_witnesses))
            recipe = dataclasses.replace(recipe, witnesses=times.fewest(found))
        whole = PartitionedLogs(recipe, runner)
        items, sizes, why_no_timestamps, dated, tables = zip(*whole.numbered("Surveying", _survey), strict=True)
        recipe = dataclasses.replace(whole.recipe, items=union(items)[0], why_no_timestamps=max(why_no_timestamps))
        logs = engine.filtered(PartitionedLogs(recipe, runner), plan)
        assert isinstance(logs, PartitionedLogs)
        users = Placing(np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1]), sum(sizes))
        folds: list[engine.Fold] = []
        facts = Facts()
        for number, rule in enumerate(engine.rules_of(plan, logs)):
            train = functools.reduce(operator.add, logs.map(functools.partial(_train_extent, rule)))
            write = functools.partial(
                _write, rule, plan, engine.checked_train(train, number), headers, staging / f"fold_{number}"
            )
            outcomes = logs.numbered(f"Writing fold {number}", write)
            own = merged_facts([outcome.facts for outcome in outcomes], users)
            folds.append(engine.summarise(f"fold_{number}", outcomes, own, Clock(0, all(dated)), number))
            facts.absorb(own)
    checks = Checks()
    check_split(checks, facts, bool(plan.repeats_normal), recipe.why_no_timestamps)
    return engine.Split(folds, checks, Provenance(0.0, "", list(merged_summaries(tables).values()), len(folds)))


def _survey(partition: int, log: Log) -> tuple[Ids, int, str, bool, list[TableSummary]]:
    summaries = summarise_tables(log.coded.tables, log.coded)
    return Ids(log.coded.items.values), len(log.coded.users), log.why_no_timestamps, log.are_dates, summaries


def _train_extent(rule: Rule, log: Log) -> Extent:
    return Division(log, rule(log)).train_extent


def _written_headers(headers: Sequence[str]) -> list[str]:
    """Evaluate would divide a part by a `fold` column that came from some other split."""
    written = list(headers)
    for at, name in enumerate(headers):
        if role_of(name) == "fold":
            while name in written:
                name = f"source_{name}"
            written[at] = name
    return written


def _write(
    rule: Rule, plan: SplitOptions, train: Extent, headers: Sequence[str], folder: Path, partition: int, log: Log
) -> FoldOutcome:
    outcome, raw = finish(Division(log, rule(log)), plan, train), log.table.raw
    assert raw.portion
    data = raw.data.rename_columns(headers)
    for part in outcome.extents:
        rows = np.flatnonzero(rows_of(outcome.parts["part"].to_numpy(), part))
        numbers = {"row": raw.portion.rows[rows]}
        if part == "test" and "step" in outcome.parts.column_names:
            numbers["step"] = outcome.parts["step"].take(rows)
        for name, table in ((part, data.take(rows)), (f"{part}_rows", pa.table(numbers))) if len(rows) else ():
            with _writing():
                for step in (folder, folder / name):  # Never the staging folder: if that has gone, so has the call.
                    step.mkdir(exist_ok=True)
                # A task may run twice at once, when Dask takes its worker for dead.
                unfinished = folder / name / f".{secrets.token_hex(8)}"
                pq.write_table(table, unfinished)
                unfinished.replace(folder / name / f"part-{partition:05}.parquet")
    return dataclasses.replace(outcome, parts=None)


@contextmanager
def _staging(out: Path) -> Iterator[Path]:
    """`out` appears whole, or not at all."""
    staging = out.with_name(f".recgauge-{secrets.token_hex(8)}")
    try:
        with _writing():
            staging.mkdir(parents=True)
        yield staging
        with _writing():
            out.mkdir()  # It claims the name, which a rename alone would take from an empty folder.
            staging.rename(out)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        problem = f"The split cannot be written: {os.strerror(error.errno or 0)}. Name another out, or make room."
        raise CallError(Reason.STORAGE_FULL, problem) from None
