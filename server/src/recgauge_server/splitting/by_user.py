"""The strategy that holds out whole users."""

import numpy as np

from recgauge_plugin import Flags, Integers
from recgauge_server.splitting.labels import FoldRule, Labels, even_ranks, held_out_count, labelled
from recgauge_server.splitting.log import Log
from recgauge_server.splitting.logs import Logs
from recgauge_server.splitting.options import SplitOptions

Span = tuple[int, int]
"""The users whose keys are from the first number up to, but not including, the second. It may wrap around."""


def new_users(options: SplitOptions, logs: Logs) -> list[FoldRule]:
    """Folds that hold out whole users, but for the first `history` rows of each, which go to train.

    The users are sorted by key, as if in a ring. Each fold tests one arc of the ring, and validates on the arc just
    before it.
    """
    history = options.history or 0

    def keys(log: Log) -> Integers:
        return log.user_keys[log.sizes > history]

    users = logs.total(lambda log: len(keys(log)))
    unit = f"users with over {history} {options.unit}" if history else "users"
    if options.test_fraction:
        arcs = [(users - held_out_count("test_fraction", options.test_fraction, users, unit), users)]
    else:
        starts = even_ranks(users, options.folds or 1, unit)
        arcs = list(zip(starts, [*starts[1:], users], strict=True))
    validated = 0
    if options.validation_fraction:
        widest = max(end - start for start, end in arcs)
        validated = held_out_count("validation_fraction", options.validation_fraction, users, unit, widest)
    # Three keys for each fold: where validation starts, where test starts and where test ends.
    edges = logs.select(keys, [rank % users for start, end in arcs for rank in (start - validated, start, end)])
    folds = zip(edges[0::3], edges[1::3], edges[2::3], strict=True)
    return [_rule(test=(start, end), validation=(before, start), history=history) for before, start, end in folds]


def _rule(test: Span, validation: Span, history: int) -> FoldRule:
    """The rule that holds out the users in these spans. Those with no more than `history` rows stay in train."""

    def rule(log: Log) -> Labels:
        long_enough = log.sizes > history
        tested, validated = (_within(log.user_keys, span) & long_enough for span in (test, validation))
        revealed = np.empty(0, int)
        if history:
            revealed = log.last(np.where(tested | validated, history, 0), timed=True, reverse=True)
        user, too_short = log.events.user, (log.sizes > 0) & ~long_enough
        return labelled(log, too_short, test=tested[user], validation=validated[user], history=revealed)

    return rule


def _within(keys: Integers, span: Span) -> Flags:
    """Flags the keys that are in the span."""
    start, end = span
    if start <= end:
        return (keys >= start) & (keys < end)
    return (keys >= start) | (keys < end)
