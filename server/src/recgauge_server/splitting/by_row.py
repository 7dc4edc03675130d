"""Strategies that hold out rows at random, or the last of each user."""

import numpy as np

from recgauge_plugin import Integers
from recgauge_server.arrays.hashing import scramble
from recgauge_server.splitting.labels import (
    FoldRule,
    Label,
    Labels,
    even_ranks,
    held_out_count,
    labelled,
    require_enough,
    rounded_share,
)
from recgauge_server.splitting.log import Log
from recgauge_server.splitting.logs import Logs
from recgauge_server.splitting.options import SplitOptions


def random(options: SplitOptions, logs: Logs) -> list[FoldRule]:
    """One fold, whose test rows are those with the highest keys."""
    assert options.test_fraction
    rows = logs.count_rows()
    tested = held_out_count("test_fraction", options.test_fraction, rows, options.unit)
    (start,) = logs.select(lambda log: log.row_keys, [rows - tested])
    return [_with_random_validation(lambda log: labelled(log, test=log.row_keys >= start), options, logs)]


def k_fold(options: SplitOptions, logs: Logs) -> list[FoldRule]:
    """Folds that test every row once. If stratified, each user's rows are spread evenly over the folds."""
    assert options.folds
    folds = options.folds
    if options.stratified:
        rows = logs.total(lambda log: log.sizes[log.sizes > 1].sum())
        require_enough(rows, folds, f"{options.unit} of users who have several")
        rules = [_dealt(fold, folds) for fold in range(folds)]
    else:
        rows = logs.count_rows()
        starts = logs.select(lambda log: log.row_keys, even_ranks(rows, folds, options.unit))
        rules = [_between(start, end - 1) for start, end in zip(starts, [*starts[1:], 2**63], strict=True)]
    return [_with_random_validation(rule, options, logs) for rule in rules]


def _between(first: int, last: int) -> FoldRule:
    """The rule that tests the rows whose keys are from `first` to `last`, inclusive."""
    return lambda log: labelled(log, test=(log.row_keys >= first) & (log.row_keys <= last))


def _dealt(fold: int, folds: int) -> FoldRule:
    """The rule for one stratified fold. A user with a single row stays in train.

    Each user's rows are dealt to the folds in turn, starting at a fold that the user's key chooses, so that the folds
    come out even.
    """

    def rule(log: Log) -> Labels:
        groups, rows = log.shuffled
        turn = (groups.places() + groups.spread(log.user_keys % folds)) % folds
        return labelled(log, log.sizes == 1, test=rows[(turn == fold) & groups.spread(log.sizes > 1)])

    return rule


def _with_random_validation(rule: FoldRule, options: SplitOptions, logs: Logs) -> FoldRule:
    """The same rule, with some of its train rows moved to validation at random if the options ask for it."""
    if not options.validation_fraction:
        return rule

    def keys(log: Log) -> Integers:
        """Fresh keys for the train rows, and the lowest key for the others, so that they are never chosen."""
        return np.where(rule(log).of_row == Label.TRAIN, scramble(log.row_keys).view(np.int64), -(2**63))

    rows = logs.count_rows()
    tested = logs.total(lambda log: np.count_nonzero(rule(log).of_row))
    validated = held_out_count("validation_fraction", options.validation_fraction, rows, options.unit, tested)
    (start,) = logs.select(keys, [rows - validated])

    def with_validation(log: Log) -> Labels:
        labels = rule(log)
        labels.of_row[keys(log) >= start] = Label.VALIDATION
        return labels

    return with_validation


def per_user(options: SplitOptions, logs: Logs) -> list[FoldRule]:
    """One fold that holds out some rows of each user: the last ones, or for user_stratified random ones.

    It serves user_stratified, leave_last, and prequential on the same users.
    """

    def rule(log: Log) -> Labels:
        if options.history is not None:
            tested = np.maximum(log.sizes - options.history, 0)
        else:
            tested = _held_out(log.sizes, log.sizes, options.n, options.test_fraction)
        parts = {"test": log.last(tested, options.needs_time)}
        if options.has_validation:
            validated = _held_out(log.sizes, log.sizes - tested, options.validation_n, options.validation_fraction)
            both = np.where(tested > 0, tested + validated, 0)
            # These rows include the test rows, whose label wins because it comes later.
            parts = {"validation": log.last(both, options.needs_time), **parts}
        return labelled(log, (log.sizes > 0) & (tested == 0), **parts)

    return [rule]


def _held_out(sizes: Integers, left: Integers, n: int | None, fraction: float | None) -> Integers:
    """Per user: how many of the rows that are `left` to hold out, so that at least one stays in train."""
    if fraction is None:
        assert n
        return np.where(left > n, n, 0)
    return np.minimum(rounded_share(fraction, sizes), np.maximum(left - 1, 0))
