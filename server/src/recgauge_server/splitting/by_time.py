"""Strategies that cut everyone's rows at the same moments. Rows with one timestamp stay together."""

import itertools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recgauge_server.errors import refuse
from recgauge_server.splitting.clock import Clock
from recgauge_server.splitting.labels import Labels, Rule, even_ranks, labelled, share
from recgauge_server.splitting.log import Log
from recgauge_server.splitting.logs import Logs
from recgauge_server.splitting.plan import SplitOptions


def temporal(plan: SplitOptions, logs: Logs) -> list[Rule]:
    clock, rows = clock_of(logs), _rows_before(logs, math.inf)
    start = _first_start(plan, logs, clock)
    validation = start
    if plan.validation_at:
        validation = clock.moment("validation_at", plan.validation_at)
        if validation >= start:
            refuse(f"validation_at must come before the test set, which starts at {clock.text(start)}.")
    elif plan.validation_fraction:
        before = _rows_before(logs, start)
        validated = share("validation_fraction", plan.validation_fraction, rows, "rows", rows - before)
        (validation,) = logs.select(_times, [before - validated])
    return [_window(validation, start, start, math.inf)]


def rolling(plan: SplitOptions, logs: Logs) -> list[Rule]:
    assert plan.folds
    clock = clock_of(logs)
    if plan.window:
        width = clock.duration("window", plan.window)
        if not width:
            refuse("window is 0, so no row falls in it. Give it a length.")
        first = clock.moment("at", plan.at) if plan.at else clock.end - plan.folds * width
        edges = [first + fold * width for fold in range(plan.folds)]
        edges.append(first + plan.folds * width if plan.at else math.inf)
    else:
        before = _rows_before(logs, _first_start(plan, logs, clock))
        ranks = even_ranks(_rows_before(logs, math.inf) - before, plan.folds, "rows to hold out")
        edges = [*logs.select(_times, [before + rank for rank in ranks]), math.inf]
    gap = clock.duration("gap", plan.gap) if plan.gap else 0
    rules = []
    for start, end in itertools.pairwise(edges):
        validation = start - gap
        if plan.validation_fraction:
            past = _rows_before(logs, start - gap)
            validated = share("validation_fraction", plan.validation_fraction, past, "rows before a window")
            (validation,) = logs.select(_times, [past - validated])
        rules.append(_window(validation, start - gap, start, end))
    return rules


def clock_of(logs: Logs) -> Clock:
    clocks = logs.map(lambda log: Clock(_times(log).max().item(), log.are_dates) if len(log.events) else None)
    return max(filter(None, clocks), key=lambda clock: clock.latest)


def _times(log: Log) -> NDArray[Any]:
    assert log.events.time is not None
    return log.events.time


def _rows_before(logs: Logs, moment: float) -> int:
    return int(logs.total(lambda log: np.count_nonzero(_times(log) < moment)))


def _first_start(plan: SplitOptions, logs: Logs, clock: Clock) -> float:
    if plan.test_fraction:
        rows = _rows_before(logs, math.inf)
        start: float = logs.select(_times, [rows - share("test_fraction", plan.test_fraction, rows, "rows")])[0]
        if not _rows_before(logs, start):
            refuse(
                "The cut leaves train empty, because too many rows share the first timestamp. Hold out less, "
                "or use a strategy that ignores time, such as user_stratified."
            )
        return start
    start = clock.moment("at", plan.at or "")
    if not _rows_before(logs, start) or start > clock.latest:
        span = f"{clock.text(logs.select(_times, [0])[0])} to {clock.text(clock.latest)}"
        refuse(f"The cut leaves {'test' if start > clock.latest else 'train'} empty: the rows run from {span}.")
    return start


def _window(validation: float, gap: float, start: float, end: float) -> Rule:
    """Each argument is the moment at which that part starts."""

    def rule(log: Log) -> Labels:
        times = _times(log)
        return labelled(log, validation=times >= validation, gap=times >= gap, test=times >= start, later=times >= end)

    return rule
