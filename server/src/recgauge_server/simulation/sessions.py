"""A world's interactions in sessions, in which users return to some items and take up others."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from recgauge_plugin import Flags, Floats, Integers
from recgauge_server.arrays.grouping import Groups
from recgauge_server.context import CallContext
from recgauge_server.simulation.drawing import best, blocks
from recgauge_server.simulation.options import SimulationOptions
from recgauge_server.simulation.world import DEVICES, START, YEAR, World

_REPEAT_SHARE = 0.3
_SECONDS_PER_ROW = 60
_ON_USUAL_DEVICE = 0.7


@dataclass(frozen=True)
class SessionLog:
    """Interactions in sessions. Sessions are numbered by user and then by time, and the rows are in that order."""

    table: pa.Table
    rows: Groups
    """The rows of each session."""
    user: Integers
    """Each session's user."""
    device: Integers
    """Each session's device, as a place in `DEVICES`."""
    is_test: Flags
    """Whether each session is in the test set."""
    repeat_share: float

    @property
    def is_test_row(self) -> Flags:
        return self.rows.spread(self.is_test)


def draw_sessions(
    world: World, activity: Floats, options: SimulationOptions, random: np.random.Generator, context: CallContext
) -> SessionLog:
    """Random sessions, of which the latest fifth are the test set. `activity` is per user, with a mean of 1."""
    assert options.sessions_per_user
    repeat_share = _REPEAT_SHARE if options.repeat_share is None else options.repeat_share
    by_user = Groups.of_sizes(np.rint(activity * options.sessions_per_user).clip(1, options.items // 2).astype(int))
    # A user has at most as many rows as there are items, so there is always a new item to take up.
    longest = by_user.spread(options.items // by_user.sizes)
    sizes = np.minimum(1 + random.poisson(options.rows_per_user / options.sessions_per_user - 1, by_user.rows), longest)
    rows, session_user = Groups.of_sizes(sizes), by_user.owners.astype(np.int64)
    user, item = rows.spread(session_user), _items(world, by_user, rows, repeat_share, random, context)
    time, is_test = _times(by_user, rows, random)
    usual = by_user.spread(random.integers(len(DEVICES), size=len(by_user)))
    device = np.where(random.random(len(rows)) < _ON_USUAL_DEVICE, usual, random.integers(len(DEVICES), size=len(rows)))
    affinity = world.affinity(user, item)
    columns = {
        "user": user,
        "session": rows.owners.astype(np.int64),
        "item": item,
        "rating": world.outcomes(random, affinity),
        "timestamp": time,
        "device": pa.array(DEVICES).take(rows.spread(device)),
        "preference": world.expected(affinity),
    }
    return SessionLog(pa.table(columns), rows, session_user, device, is_test, repeat_share)


def _items(
    world: World, by_user: Groups, rows: Groups, repeat_share: float, random: np.random.Generator, context: CallContext
) -> Integers:
    """Each row's item. A session draws its repeats from the user's earlier items, and the rest from the others."""
    item = np.empty(rows.rows, np.int64)
    for users in blocks(np.arange(len(by_user)), len(world.merit), context):
        appeal = world.appeal(users)
        has_had = np.zeros(appeal.shape, bool)
        for turn in range(int(by_user.sizes[users].max())):
            context.checkpoint()
            active = np.flatnonzero(by_user.sizes[users] > turn)
            sessions, had = by_user.starts[users[active]] + turn, has_had[active]
            sizes = rows.sizes[sessions]
            repeats = np.minimum(random.binomial(sizes, repeat_share), had.sum(axis=1))
            # The largest of appeal + Gumbel noise are a draw without replacement, in proportion to exp(appeal).
            pull = appeal[active] + random.gumbel(size=had.shape)
            old = best(np.where(had, pull, -np.inf), repeats)
            new = best(np.where(had, -np.inf, pull), sizes - repeats)
            owners = np.concatenate([Groups.of_sizes(repeats).owners, Groups.of_sizes(sizes - repeats).owners])
            shuffled = np.lexsort((random.random(len(owners)), owners))
            chosen, own = np.concatenate([old, new])[shuffled], Groups.of_sizes(sizes)
            item[own.spread(rows.starts[sessions]) + own.places()] = chosen
            has_had[own.spread(active), chosen] = True
    return item


def _times(by_user: Groups, rows: Groups, random: np.random.Generator) -> tuple[Integers, Flags]:
    """Each row's timestamp, and whether each session is among the latest fifth."""
    start = START + random.integers(YEAR, size=len(rows))
    start = start[by_user.order_by(start)]
    is_test = start >= np.sort(start)[len(start) * 4 // 5]
    # Each row delays the user's later ones, so that no two of their sessions overlap.
    delay = _SECONDS_PER_ROW * Groups(rows.offsets[by_user.offsets]).places().astype(np.int64)
    # The test set waits for the longest delay, so that all of it comes after all of train.
    return rows.spread(np.where(is_test, start + delay.max(), start)) + delay, is_test
