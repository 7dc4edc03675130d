"""Runs a caller's models on each fold, and gathers what they produced."""

import copy
import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from recgauge._errors import InvalidInput
from recgauge._options import id_texts, name_of
from recgauge._progress import progress
from recgauge._replies.split import Rows
from recgauge._results.kinds import Split
from recgauge._tables import subsets
from recgauge._tables.arrays import Arrays, Columns, end_to_end
from recgauge._tables.by_user import as_columns
from recgauge._tables.frames import read_columns
from recgauge._tables.keys import TableKey
from recgauge._tables.sources import Table
from recgauge.v1.metric_pb2 import ListMetricsResponse

Model = Callable[[Any, Any], Table]
# The most train rows that are sent for the steps of a prequential split, all steps together.
_MOST_STEP_ROWS = 20_000_000


def output_kind(metrics: Sequence[str], catalog: ListMetricsResponse) -> str:
    """What a model must produce for these metrics: "recommendations" or "predictions"."""
    names = set(map(name_of, metrics))
    kinds = {info.tables[0].any_of[0] for info in catalog.metrics if info.name in names}
    if len(kinds) > 1:
        message = "Some of these metrics score lists and others predictions. Make one call for each kind."
        raise InvalidInput(message, reason="INVALID_REQUEST")
    return kinds.pop() if kinds else "recommendations"


def list_column(options: Mapping[str, Any], kind: str) -> str | None:
    """The column that tells a user's lists apart. By default, each held-out basket has a list."""
    default = options.get("keep_together") if kind == "recommendations" else None
    name: str | None = options.get("list_by") or default
    return name


def step_column(options: Mapping[str, Any], strategy: str) -> str | None:
    """The column of steps that the split is to add: `list_by`, unless it names a column that the table has."""
    name: str | None = options.get("list_by")
    is_prequential = strategy.strip().lower() == "prequential"
    return name if is_prequential and name != options.get("keep_together") else None


def id_headers(split: Split) -> list[str]:
    """The names of the user column and the item column of the table that was split."""
    columns = split.reply.provenance.tables[0].columns
    return [columns["user"], columns["item"]]


def model_question(table: Any, ids: Sequence[str], kind: str) -> Any:
    """What a model is asked for: the users to serve, or the pairs to predict. Neither holds the answers."""
    return subsets.distinct(table, ids[0]) if kind == "recommendations" else subsets.select(table, ids)


@dataclass(frozen=True)
class _Run:
    """One call of the model: a fold, or one step of a prequential fold."""

    fold: int
    """The fold that it is scored in."""
    step: int
    tested: Rows
    output: Columns


@dataclass(frozen=True)
class CrossValidation:
    """The calls of models over a split, as the tables for one Evaluate or Compare call."""

    split: Split
    kind: str
    """What the model produces: "recommendations" or "predictions"."""
    list_by: str | None
    """The column that tells a user's lists apart: one of the table's, or the one that the split adds for its steps."""
    has_baselines: bool
    roles: Mapping[str, str] | None
    """The caller's names for roles."""

    def tables(
        self, models: Mapping[str, Sequence[Model]], most_folds: int, show_progress: bool
    ) -> tuple[dict[str, Table], dict[str, list[Table]]]:
        """Calls each training run of each model for each fold or step.

        It returns the tables that the models share, and each model's output in each run. All have a `fold` column.
        """
        if self._steps_are_folds and self._run_count > most_folds:
            raise InvalidInput(self._too_many_folds(most_folds), reason="LIMIT_EXCEEDED")
        train = self._train_rows()
        if self.has_baselines and train is None:
            message = "The baselines need the train rows of every step, which are too many. Set n, or leave them out."
            raise InvalidInput(message, reason="LIMIT_EXCEEDED")
        outputs: dict[str, list[Table]] = {name: [] for name in models}
        total = self._run_count * sum(map(len, models.values()))
        with progress("Cross-validating", total, show_progress) as advance:
            for name, trainings in models.items():
                for model in trainings:
                    runs = self._runs(model, advance)
                    outputs[name].append(_stacked([self._output(run) for run in runs], [run.fold for run in runs]))
        # Every model was asked about the same rows, so the last one's calls give the test table.
        tested = [self._with_step(self._rows(run.tested), run) for run in runs]
        tables: dict[str, Table] = {"test": _stacked(tested, [run.fold for run in runs])}
        if train is not None:
            tables["train"] = _stacked([self._rows(rows) for rows in train], range(len(train)))
        return tables, outputs

    @property
    def _lists_are_steps(self) -> bool:
        return "list_by" in self.split.options

    @property
    def _steps_are_folds(self) -> bool:
        """Whether each step is scored against its own train. Baselines need that, to learn what the model did."""
        return self.has_baselines or not self.list_by

    @cached_property
    def _run_count(self) -> int:
        return sum(int(fold._labels["step"].max()) + 1 if "step" in fold._labels else 1 for fold in self.split.folds)

    def _too_many_folds(self, most_folds: int) -> str:
        cure = 'Set list_by="step" to score them as lists'
        if self.has_baselines:
            cure = 'Set list_by="step" and leave out the baselines, which are fitted again at each step'
        return (
            f"{self._run_count:,} steps are past the limit of {most_folds:,} folds. {cure}. "
            "Or set n, or start the server with a higher --max-folds."
        )

    def _train_rows(self) -> list[Rows] | None:
        """The train rows of each fold that is scored, or None if they are too many to send.

        The steps' train sets together can be far larger than the table. They are sent whole or not at all, since a
        smaller one would give the baselines less to learn from.
        """
        folds = self.split.folds
        if not self._steps_are_folds or self._run_count == len(folds):
            return [fold.train_rows for fold in folds]
        if sum(len(known) for fold in folds for known, _ in fold.steps()) > _MOST_STEP_ROWS:
            return None
        return [known for fold in folds for known, _ in fold.steps()]

    def _runs(self, model: Model, advance: Callable[[int], object]) -> list[_Run]:
        table, asked = self.split._table, id_headers(self.split)
        if self.list_by and not self._lists_are_steps:
            asked.append(self._list_column[0])
        runs: list[_Run] = []
        for number, fold in enumerate(self.split.folds):
            for step, (known, tested) in enumerate(fold.steps()):
                question = model_question(subsets.take(table, tested), asked, self.kind)
                output = as_columns(TableKey(self.kind), model(subsets.take(table, known), question), self.roles)
                # Copied, since a model may fill the same arrays again.
                columns = copy.deepcopy(read_columns(f"the model's output in fold {len(runs)}", output))
                runs.append(_Run(len(runs) if self._steps_are_folds else number, step, tested, columns))
                advance(1)
        return runs

    @cached_property
    def _columns(self) -> Columns:
        """The table that was split. If its order stands for time, that gives each list its history."""
        columns = Columns(read_columns("interactions", self.split._table))
        has_timestamps = "timestamp" in self.split.reply.provenance.tables[0].columns
        if self.list_by and "order" in self.split.options and not has_timestamps:
            columns.append(("timestamp", Arrays(np.arange(len(columns[0][1])))))
        return columns

    def _rows(self, rows: Rows) -> Columns:
        return Columns((name, arrays.take(rows)) for name, arrays in self._columns if not _is_fold(name))

    def _with_step(self, columns: Columns, run: _Run) -> Columns:
        """The columns, and the run's step if the steps name the lists."""
        if not self._lists_are_steps or not columns:
            return columns
        return Columns([*columns, (self.split.options["list_by"], Arrays(np.full(len(columns[0][1]), run.step)))])

    @cached_property
    def _list_column(self) -> tuple[str, Arrays]:
        """The header and the values of the table's own column that `list_by` names."""
        found = _named(self._columns, [self.list_by or ""])
        if found is None:
            message = f"list_by names the column {self.list_by!r}, which the interactions lack."
            raise InvalidInput(message, reason="MISSING_COLUMN", table="interactions", column=self.list_by or "")
        return found

    def _output(self, run: _Run) -> Columns:
        """A run's output, with the column that says which list each row belongs to."""
        if not self.list_by or not run.output or _named(run.output, [self.list_by]):
            return run.output
        if self._lists_are_steps:
            return self._with_step(run.output, run)
        if self.kind == "predictions":
            return run.output  # Evaluate refuses it, and says that the column must be kept.
        return self._for_each_list(run)

    def _for_each_list(self, run: _Run) -> Columns:
        """The model's list for each user, repeated for each of that user's held-out baskets."""
        user_header, (list_header, lists) = id_headers(self.split)[0], self._list_column
        found = _named(run.output, [user_header, "user"])
        if found is None:
            message = (
                f'The model\'s lists have no column {user_header!r} or "user". Give their users one of these names.'
            )
            raise InvalidInput(message, reason="MISSING_COLUMN", table="recommendations", column="user")
        rows_of_user = defaultdict(list)
        for row, user in enumerate(_ids(found[1])):
            rows_of_user[user].append(row)
        users = _ids(dict(self._columns)[user_header].take(run.tested))
        # One test row of each basket, by its user and its name.
        baskets = dict(zip(zip(users, _ids(lists.take(run.tested)), strict=True), run.tested, strict=True))
        chosen = [rows_of_user[user] for user, _ in baskets]
        rows = np.fromiter(itertools.chain.from_iterable(chosen), np.intp)
        names = lists.take(np.repeat(list(baskets.values()), [len(own) for own in chosen]))
        return Columns([*((name, arrays.take(rows)) for name, arrays in run.output), (list_header, names)])


def _ids(column: Arrays) -> list[str]:
    """Each row's id as text, so that 42, 42.0 and "42" are one."""
    values = column.values.tolist()
    return id_texts(values) if column.texts is None else [column.texts[code] for code in values]


def _plain(header: str) -> str:
    return re.sub(r"[\W_]", "", header.casefold())


def _named(columns: Columns, names: Sequence[str]) -> tuple[str, Arrays] | None:
    """The column with the first of these names that is there: exactly, or else but for case and punctuation."""
    exact = [column for name in names for column in columns if column[0] == name]
    alike = [column for name in names for column in columns if _plain(column[0]) == _plain(name)]
    return next(iter(exact + alike), None)


def _is_fold(header: str) -> bool:
    return _plain(header) == "fold"


def _stacked(folds: Sequence[Columns], numbers: Sequence[int]) -> Columns:
    """The tables one after another, with a `fold` column that holds each one's number."""
    filled: Mapping[int, Mapping[str, Arrays]] = {
        at: dict(fold) for at, fold in enumerate(folds) if fold and len(fold[0][1])
    }
    stacked = Columns()
    for name in dict.fromkeys(name for fold in filled.values() for name in fold if not _is_fold(name)):
        try:
            stacked.append((name, end_to_end([fold[name] for fold in filled.values()])))
        except (KeyError, ValueError):
            message = f"The model's column {name!r} is missing from some folds, or changes its type. Make them alike."
            raise InvalidInput(message, reason="MALFORMED_TABLE", column=name) from None
    if stacked:
        sizes = [len(folds[at][0][1]) for at in filled]
        stacked.append(("fold", Arrays(np.repeat([numbers[at] for at in filled], sizes))))
    return stacked
