"""A call's tables, as parts that each hold whole users. Tables in memory are the case of one part."""

import abc
import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TypeVar

from recgauge_server.errors import CallError, Reason
from recgauge_server.inputs.fold_data import MissingTable
from recgauge_server.inputs.folds import Folds, fold_names
from recgauge_server.inputs.runs import TrainingRuns, run_names
from recgauge_server.inputs.split_times import read_split_times
from recgauge_server.metrics.job import Job
from recgauge_server.tables.coded import CodedTables
from recgauge_server.tables.ids import Ids
from recgauge_server.tables.kinds import TEST, TRAIN, TableKey
from recgauge_server.tables.raw import RawTable
from recgauge_server.tables.table import with_roles

Value = TypeVar("Value")


class OpenParts(abc.ABC):
    """The parts, ready to be worked on. An item has the same code in all of them, and they agree on the folds."""

    count: int
    items: Ids
    fold_names: Sequence[str]
    why_no_timestamps: str

    @abc.abstractmethod
    def map(self, stage: str, step: Callable[[int, Folds], Value]) -> Iterator[Value]:
        """The result of `step` on each part's number and tables. `stage` names the step in a progress bar.

        A step may run on another machine, so it must not hold on to anything large.
        """


class Parts(abc.ABC):
    """A call's tables, before any work is done on them."""

    heads: Mapping[TableKey, RawTable]
    """Each table, or only its first rows if it is a dataset."""

    @abc.abstractmethod
    def opened(self, job: Job) -> AbstractContextManager[OpenParts]:
        """Divide the tables and code their ids. Leaving the context frees whatever that took."""


@dataclass(frozen=True)
class InMemory(Parts):
    """Tables that are held whole."""

    heads: Mapping[TableKey, RawTable]

    def opened(self, job: Job) -> AbstractContextManager[OpenParts]:
        tables = with_roles(self.heads, job.options.columns, job.context.limits)
        check_presence({key: len(table) for key, table in tables.items()}, job)
        coded = CodedTables(tables)
        return contextlib.nullcontext(
            _OnePart(
                Folds(
                    coded,
                    fold_names(coded, job.context.limits),
                    read_split_times(tables),
                    TrainingRuns(coded, run_names(coded)),
                )
            )
        )


class _OnePart(OpenParts):
    count = 1

    def __init__(self, folds: Folds) -> None:
        self._folds = folds
        self.items, self.fold_names, self.why_no_timestamps = folds.coded.items, folds.names, folds.times.lacking

    def map(self, stage: str, step: Callable[[int, Folds], Value]) -> Iterator[Value]:
        yield step(0, self._folds)


def check_presence(rows: Mapping[TableKey, int], job: Job) -> None:
    """Refuse a job that these tables cannot serve, before any work. `rows` gives each table's length."""
    if rows.get(TEST) == 0:
        raise CallError(Reason.EMPTY_TABLE, "it has no rows, so there is nothing to score.", table=TEST)
    if job.options.baselines and TRAIN not in rows:
        raise MissingTable(TRAIN, "the option baselines")
