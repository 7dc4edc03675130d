"""Strategies that cut everyone's rows at the same moments. Rows with one timestamp stay together."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recgauge_server.errors import refuse
from recgauge_server.splitting.labels import FoldRule, Labels, even_ranks, held_out_count, labelled
from recgauge_server.splitting.log import Log
from recgauge_server.splitting.logs import Logs
from recgauge_server.splitting.options import SplitOptions
from recgauge_server.tables.clock import Clock


def temporal(options: SplitOptions, logs: Logs) -> list[FoldRule]:
    """One fold, which tests every row from some moment on. Validation is the stretch just before it."""
    clock, rows = _clock_of(logs), logs.count_rows()
    start = _test_start(options, logs, clock)
    validation = start
    if options.validation_at:
        validation = clock.moment("validation_at", options.validation_at)
        if validation >= start:
            refuse(f"validation_at must come before the test set, which starts at {clock.text(start)}.")
    elif options.validation_fraction:
        before = _rows_before(logs, start)
        validated = held_out_count(
            "validation_fraction", options.validation_fraction, rows, options.unit, rows - before
        )
        (validation,) = logs.select(_times, [before - validated])
    return [_window(validation, start, start, math.inf)]


def rolling(options: SplitOptions, logs: Logs) -> list[FoldRule]:
    """A fold for each of several windows in a row, which tests that window and trains on what came before it."""
    clock = _clock_of(logs)
    edges = _window_edges(options, logs, clock)
    gap = clock.duration("gap", options.gap) if options.gap else 0
    _require_rows(options, logs, clock, edges, gap)
    rules = []
    for start, end in itertools.pairwise(edges):
        validation = start - gap
        if options.validation_fraction:
            past = _rows_before(logs, start - gap)
            validated = held_out_count(
                "validation_fraction", options.validation_fraction, past, f"{options.unit} before a window"
            )
            (validation,) = logs.select(_times, [past - validated])
        rules.append(_window(validation, start - gap, start, end))
    return rules


def _window_edges(options: SplitOptions, logs: Logs, clock: Clock) -> list[float]:
    """The start of each window, and the end of the last. Windows have equal lengths, or else equal rows."""
    assert options.folds
    if not options.window:
        before = _rows_before(logs, _test_start(options, logs, clock))
        ranks = even_ranks(logs.count_rows() - before, options.folds, f"{options.unit} to hold out")
        return [*logs.select(_times, [before + rank for rank in ranks]), math.inf]
    width = clock.duration("window", options.window)
    if not width:
        refuse("window is 0, so no row falls in it. Give it a length.")
    if options.at:
        first = clock.moment("at", options.at)
        end = first + options.folds * width
    else:
        first, end = clock.end - options.folds * width, math.inf
    return [*(first + fold * width for fold in range(options.folds)), end]


def _require_rows(options: SplitOptions, logs: Logs, clock: Clock, edges: Sequence[float], gap: float) -> None:
    """Refuses windows of which one has no rows, or of which the first has no rows to train on."""
    moments = [edges[0] - gap, *edges]
    trained, *before = logs.total(lambda log: np.array([np.count_nonzero(_times(log) < each) for each in moments]))
    if not trained:
        cure = "Ask for fewer folds or a shorter window" if options.window and not options.at else "Cut later"
        refuse(
            f"The split leaves train empty in fold 0, since no row comes before its {'gap' if gap else 'window'}: "
            f"{_span(logs, clock)}. {cure}{', or shorten the gap' if gap else ''}."
        )
    for fold, rows in enumerate(np.diff(before)):
        if rows:
            continue
        problem = f"The split leaves test empty in fold {fold}"
        if not options.window:
            cause = f"too many rows share the time {clock.text(edges[fold])}"
            refuse(f"{problem}, because {cause}. Ask for fewer folds, or hold out more.")
        refuse(
            f"{problem}: its window, {_window_text(options, clock, edges, fold)}, has no rows, and "
            f"{_span(logs, clock)}. Change window, folds or at, or leave out window to give each fold as many rows."
        )


def _window_text(options: SplitOptions, clock: Clock, edges: Sequence[float], fold: int) -> str:
    """The two ends of a window of fixed length, in words. Without `at`, windows are counted back from the last row."""
    assert options.window and options.folds
    if options.at:
        return f"from {clock.text(edges[fold])} until before {clock.text(edges[fold + 1])}"
    width = clock.duration("window", options.window)
    start = clock.latest - (options.folds - fold) * width
    return f"after {clock.text(start)} up to {clock.text(start + width)}"


def _span(logs: Logs, clock: Clock) -> str:
    """A clause that gives the first and the last timestamp."""
    return f"the rows run from {clock.text(logs.select(_times, [0])[0])} to {clock.text(clock.latest)}"


def _clock_of(logs: Logs) -> Clock:
    """The clock of the partition that has the latest timestamp."""

    def own_clock(log: Log) -> Clock | None:
        if not len(log.events):
            return None
        return Clock(_times(log).max().item(), log.are_dates and not log.is_ordered_by_row)

    return max(filter(None, logs.map(own_clock)), key=lambda clock: clock.latest)


def _times(log: Log) -> NDArray[Any]:
    assert log.chronology is not None
    return log.chronology


def _rows_before(logs: Logs, moment: float) -> int:
    return int(logs.total(lambda log: np.count_nonzero(_times(log) < moment)))


def _test_start(options: SplitOptions, logs: Logs, clock: Clock) -> float:
    """The first moment that is tested, from `test_fraction` or `at`. It must leave rows on both sides."""
    if options.test_fraction:
        rows = logs.count_rows()
        tested = held_out_count("test_fraction", options.test_fraction, rows, options.unit)
        start: float = logs.select(_times, [rows - tested])[0]
        if not _rows_before(logs, start):
            refuse(
                "The cut leaves train empty, because too many rows share the first timestamp. Hold out less, "
                "or use a strategy that ignores time, such as user_stratified."
            )
        return start
    start = clock.moment("at", options.at or "")
    if not _rows_before(logs, start) or start > clock.latest:
        empty = "test" if start > clock.latest else "train"
        refuse(f"The cut leaves {empty} empty: {_span(logs, clock)}. Set at to a time between them.")
    return start


def _window(validation: float, gap: float, start: float, end: float) -> FoldRule:
    """The rule whose validation, gap and test start at these moments. Rows from `end` on are dropped."""

    def rule(log: Log) -> Labels:
        times = _times(log)
        return labelled(log, validation=times >= validation, gap=times >= gap, test=times >= start, later=times >= end)

    return rule
