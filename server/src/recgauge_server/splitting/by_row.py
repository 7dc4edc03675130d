"""Strategies that hold out rows at random, or the last of each user."""

import numpy as np

from recgauge_plugin import Integers
from recgauge_server.arrays.hashing import scramble
from recgauge_server.splitting.labels import Label, Labels, Rule, even_ranks, labelled, nearest, share
from recgauge_server.splitting.log import Log
from recgauge_server.splitting.logs import Logs
from recgauge_server.splitting.plan import SplitOptions


def random(plan: SplitOptions, logs: Logs) -> list[Rule]:
    assert plan.test_fraction
    rows = logs.total(lambda log: len(log.events))
    (start,) = logs.select(lambda log: log.row_keys, [rows - share("test_fraction", plan.test_fraction, rows, "rows")])
    return [_with_random_validation(lambda log: labelled(log, test=log.row_keys >= start), plan, logs)]


def k_fold(plan: SplitOptions, logs: Logs) -> list[Rule]:
    assert plan.folds
    folds = plan.folds
    if plan.stratified:
        even_ranks(logs.total(lambda log: log.sizes[log.sizes > 1].sum()), folds, "rows of users who have several")
        rules = [_dealt(fold, folds) for fold in range(folds)]
    else:
        rows = logs.total(lambda log: len(log.events))
        starts = logs.select(lambda log: log.row_keys, even_ranks(rows, folds, "rows"))
        rules = [_between(start, end - 1) for start, end in zip(starts, [*starts[1:], 2**63], strict=True)]
    return [_with_random_validation(rule, plan, logs) for rule in rules]


def _between(first: int, last: int) -> Rule:
    return lambda log: labelled(log, test=(log.row_keys >= first) & (log.row_keys <= last))


def _dealt(fold: int, folds: int) -> Rule:
    """Each user's rows are dealt like cards, starting at a fold of their own so that the folds come out even."""

    def rule(log: Log) -> Labels:
        groups, rows = log.shuffled
        turn = (groups.places() + groups.spread(log.user_keys % folds)) % folds
        return labelled(log, log.sizes == 1, test=rows[(turn == fold) & groups.spread(log.sizes > 1)])

    return rule


def _with_random_validation(rule: Rule, plan: SplitOptions, logs: Logs) -> Rule:
    if not plan.validation_fraction:
        return rule

    def keys(log: Log) -> Integers:
        return np.where(rule(log).of_row == Label.TRAIN, scramble(log.row_keys).view(np.int64), -(2**63))

    rows = logs.total(lambda log: len(log.events))
    tested = logs.total(lambda log: np.count_nonzero(rule(log).of_row))
    (start,) = logs.select(keys, [rows - share("validation_fraction", plan.validation_fraction, rows, "rows", tested)])

    def with_validation(log: Log) -> Labels:
        labels = rule(log)
        labels.of_row[keys(log) >= start] = Label.VALIDATION
        return labels

    return with_validation


def per_user(plan: SplitOptions, logs: Logs) -> list[Rule]:
    """user_stratified, leave_last, and prequential on the same users."""

    def rule(log: Log) -> Labels:
        if plan.history is not None:
            tested = np.maximum(log.sizes - plan.history, 0)
        else:
            tested = _held_out(log.sizes, log.sizes, plan.n, plan.test_fraction)
        parts = {"test": log.last(tested, plan.needs_time)}
        if plan.has_validation:
            validated = _held_out(log.sizes, log.sizes - tested, plan.validation_n, plan.validation_fraction)
            parts = {"validation": log.last(tested + validated * (tested > 0), plan.needs_time), **parts}
        return labelled(log, (log.sizes > 0) & (tested == 0), **parts)

    return [rule]


def _held_out(sizes: Integers, left: Integers, n: int | None, fraction: float | None) -> Integers:
    """Per user: the rows to hold out of those `left`, so that at least one stays in train."""
    if fraction is None:
        assert n
        return np.where(left > n, n, 0)
    return np.minimum(nearest(fraction, sizes), np.maximum(left - 1, 0))
