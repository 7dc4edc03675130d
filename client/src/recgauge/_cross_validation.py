"""Runs a caller's model on each fold, and gathers what it produced for one evaluation."""

import copy
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from recgauge._errors import InvalidInput
from recgauge._options import name_of
from recgauge._progress import progress
from recgauge._results.kinds import Split
from recgauge._tables import subsets
from recgauge._tables.arrays import Arrays, Columns, end_to_end
from recgauge._tables.frames import read_columns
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


def id_headers(split: Split) -> list[str]:
    """The names of the user column and the item column of the table that was split."""
    columns = split.reply.provenance.tables[0].columns
    return [columns["user"], columns["item"]]


def model_question(table: Any, ids: Sequence[str], kind: str) -> Any:
    """What a model is asked for: the users to serve, or the pairs to predict. Neither holds the answers."""
    return subsets.distinct(table, ids[0]) if kind == "recommendations" else subsets.select(table, ids)


def out_of_fold(
    model: Model, split: Split, kind: str, most_folds: int, needs_train: bool, show_progress: bool
) -> dict[str, Table]:
    """The tables for Evaluate, each with a `fold` column."""
    counts = [int(fold._labels["step"].max()) + 1 if "step" in fold._labels else 1 for fold in split.folds]
    if sum(counts) > most_folds:
        message = f"{sum(counts):,} steps are past the limit of {most_folds:,} folds. "
        message += "Set n, or start the server with a higher --max-folds."
        raise InvalidInput(message, reason="LIMIT_EXCEEDED")
    table, tested = split._table, []
    # The steps' train sets together can be far larger than the table. They are sent whole or not at all, since a
    # smaller one would give the baselines less to learn from.
    known_rows = sum(len(known) for fold in split.folds for known, _ in fold.steps())
    sends_train = sum(counts) == len(split.folds) or known_rows <= _MOST_STEP_ROWS
    if needs_train and not sends_train:
        message = "The baselines need the train rows of every step, which are too many. Set n, or leave them out."
        raise InvalidInput(message, reason="LIMIT_EXCEEDED")
    outputs: list[Columns] = []
    with progress("Cross-validating", sum(counts), show_progress) as advance:
        for known, wanted in (step for fold in split.folds for step in fold.steps()):
            output = model(
                subsets.take(table, known), model_question(subsets.take(table, wanted), id_headers(split), kind)
            )
            # Copied, since a model may fill the same arrays again.
            outputs.append(copy.deepcopy(read_columns(f"the model's output in fold {len(outputs)}", output)))
            tested.append(wanted)
            advance(1)
    columns = read_columns("interactions", table)

    def rows_of(rows: Any) -> Columns:
        return Columns((name, arrays.take(rows)) for name, arrays in columns if not _is_fold(name))

    tables = {kind: _stacked(outputs), "test": _stacked(list(map(rows_of, tested)))}
    if sends_train:
        tables["train"] = _stacked([rows_of(known) for fold in split.folds for known, _ in fold.steps()])
    return tables


def _is_fold(header: str) -> bool:
    return re.sub(r"[\W_]", "", header.casefold()) == "fold"


def _stacked(folds: Sequence[Columns]) -> Columns:
    """The folds' tables one after another, with a `fold` column."""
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
        stacked.append(("fold", Arrays(np.repeat(list(filled), sizes))))
    return stacked
