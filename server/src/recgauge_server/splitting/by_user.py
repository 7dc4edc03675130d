"""The strategy that holds out whole users."""

import numpy as np

from recgauge_plugin import Flags, Integers
from recgauge_server.splitting.labels import Labels, Rule, even_ranks, labelled, share
from recgauge_server.splitting.log import Log
from recgauge_server.splitting.logs import Logs
from recgauge_server.splitting.plan import SplitOptions

Span = tuple[int, int]
"""The users whose keys are from the first number up to, but not including, the second. It may wrap around."""


def new_users(plan: SplitOptions, logs: Logs) -> list[Rule]:
    """Users stand in a ring, by key. Each test set is an arc of it, and validation is the arc before that."""
    history = plan.history or 0

    def keys(log: Log) -> Integers:
        return log.user_keys[log.sizes > history]

    users = logs.total(lambda log: len(keys(log)))
    unit = f"users with over {history} rows" if history else "users"
    if plan.test_fraction:
        arcs = [(users - share("test_fraction", plan.test_fraction, users, unit), users)]
    else:
        starts = even_ranks(users, plan.folds or 1, unit)
        arcs = list(zip(starts, [*starts[1:], users], strict=True))
    fraction, widest = plan.validation_fraction, max(end - start for start, end in arcs)
    validated = share("validation_fraction", fraction, users, unit, widest) if fraction else 0
    edges = logs.select(keys, [rank % users for start, end in arcs for rank in (start - validated, start, end)])
    return [
        _rule((edges[at + 1], edges[at + 2]), (edges[at], edges[at + 1]), history) for at in range(0, len(edges), 3)
    ]


def _rule(test: Span, validation: Span, history: int) -> Rule:
    def rule(log: Log) -> Labels:
        long_enough = log.sizes > history
        tested, validated = (_within(log.user_keys, span) & long_enough for span in (test, validation))
        revealed = log.last((tested | validated) * history, True, reverse=True) if history else np.empty(0, int)
        user, too_short = log.events.user, (log.sizes > 0) & ~long_enough
        return labelled(log, too_short, test=tested[user], validation=validated[user], history=revealed)

    return rule


def _within(keys: Integers, span: Span) -> Flags:
    start, end = span
    return (keys >= start) & (keys < end) if start <= end else (keys >= start) | (keys < end)
