"""Settles the segments of `segment_by` before any scoring, so that all the parts name and bin them alike."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeVar

from recgauge_server.inputs.fold_data import FoldData
from recgauge_server.inputs.folds import Folds
from recgauge_server.inputs.segments import Segments, in_given_order, segment_count
from recgauge_server.inputs.slices.asked import slicer_for
from recgauge_server.inputs.slices.slicer import Preview, Slicer
from recgauge_server.metrics.job import Job
from recgauge_server.scoring.parts import OpenParts
from recgauge_server.tables.kinds import USERS, TableKey
from recgauge_server.tables.raw import RawTable
from recgauge_server.tables.table import Table, assign_roles

Value = TypeVar("Value")


def settled_slicers(raw: Mapping[TableKey, RawTable], parts: OpenParts, job: Job) -> list[Slicer]:
    """A slicer for each entry of `segment_by` that is no column of `users`. Too many segments are refused here."""
    if not job.options.segment_by:
        return []
    preview = Preview(_tables(raw, job), parts.fold_names, job.context.limits)
    users = preview.tables.get(USERS)

    def over_parts(step: Callable[[Iterator[FoldData]], Value]) -> Iterator[Value]:
        return parts.map("Slicing", functools.partial(_on_folds, step, job))

    slicers, count = [], 0
    for column in dict.fromkeys(job.options.segment_by):
        if kind := slicer_for(column, users):
            slicers.append(kind.from_data(column, over_parts, preview))
            count += len(slicers[-1].names) - 1
            preview.limits.check("max_segments", count)
        else:
            count += segment_count(column, preview.tables)
            preview.limits.check("max_segments", count, table=USERS)
    return slicers


def all_segments(of_users: Sequence[Segments], raw: Mapping[TableKey, RawTable], job: Job) -> list[Segments]:
    """The segments of every entry of `segment_by`, in the order asked."""
    found = {slicer.column: slicer.segments for slicer in job.slicers}
    found |= {each.column: in_given_order(each, _tables(raw, job)[USERS]) for each in of_users}
    return [found[column] for column in dict.fromkeys(job.options.segment_by)]


def _tables(raw: Mapping[TableKey, RawTable], job: Job) -> dict[TableKey, Table]:
    assigned = assign_roles(raw, job.options.columns)
    return {key: Table(key, table, assigned[key]) for key, table in raw.items()}


def _on_folds(step: Callable[[Iterator[FoldData]], Value], job: Job, part: int, folds: Folds) -> Value:
    return step(FoldData(folds, fold, job.options, job.context) for fold in range(len(folds)))
