"""A log of clicks with position bias, from an old system that sometimes shows a random list.

A user sees position k with the chance 1 / k, and clicks an item that they see with a chance that follows their affinity
for it. Neighbouring items do not matter, so the estimators of a policy's value are right for this log.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from recgauge_plugin import Floats, Integers
from recgauge_server.context import CallContext
from recgauge_server.simulation.drawing import best, blocks, blurred, noise_of
from recgauge_server.simulation.world import World

POLICIES = ("copy", "better")
_OLD_QUALITY, _BETTER_QUALITY = 0.3, 0.9
_LIKENESS_OF_THE_COPY = 0.98  # The correlation of its scores with the old system's.


@dataclass(frozen=True)
class ClickLog:
    """The log, and what is needed to judge other policies on it. simulate.proto gives each table's columns."""

    log: pa.Table
    logging_policy: pa.Table
    positions: pa.Table
    true_values: pa.Table
    recommendations: Mapping[str, pa.Table]
    """Each policy as plain lists."""
    policies: Mapping[str, pa.Table]
    """The same policies as tables of probabilities."""


@dataclass(frozen=True)
class _LoggingPolicy:
    """Shows each user the old system's list, or with the chance `exploration` distinct items at random."""

    lists: Integers
    """Shaped (users, positions)."""
    items: int
    exploration: float

    def chance(self, user: Integers, item: Integers, place: Integers) -> Floats:
        """The probability that this item is shown to this user at this place, which is counted from 0."""
        at_random = self.exploration / self.items
        return np.where(self.lists[user, place] == item, 1 - self.exploration + at_random, at_random)

    def show(self, user: Integers, random: np.random.Generator, context: CallContext) -> Integers:
        """A list for each request, given its user. Shaped (requests, positions)."""
        shown = self.lists[user]
        explores = np.flatnonzero(random.random(len(user)) < self.exploration)
        for requests in blocks(explores, self.items, context):
            shown[requests] = _top(random.random((len(requests), self.items)), shown.shape[1])
        return shown

    def table(self) -> pa.Table:
        """Every probability that is above 0."""
        users, k = self.lists.shape
        user, place, item = np.indices((users, k, self.items)).reshape(3, -1)
        chance = self.chance(user, item, place)
        return pa.table({"user": user, "item": item, "position": place + 1, "probability": chance}).filter(chance > 0)


def draw_clicks(
    world: World, requests: Integers, k: int, exploration: float, seed: int, context: CallContext
) -> ClickLog:
    """A log of so many requests by each user, each of which shows k items."""
    random, seen = noise_of("clicks", seed), 1 / np.arange(1, k + 1)
    lists, appeal_at_random = _rank(world, k, random, context)
    logger = _LoggingPolicy(lists["old"], len(world.merit), exploration)

    # Each user's expected clicks in one request.
    clicks = {
        name: _chances_if_seen(world, np.arange(len(requests)), top, context) @ seen for name, top in lists.items()
    }
    clicks["logged"] = (1 - exploration) * clicks["old"] + exploration * appeal_at_random * seen.sum()
    names = ["logged", *POLICIES]
    per_request = np.array([np.average(clicks[name], weights=requests) for name in names])

    user, place = np.indices((len(requests), k)).reshape(2, -1)
    pairs = {name: {"user": user, "item": lists[name].ravel()} for name in POLICIES}
    certain = {"position": place + 1, "probability": np.ones(len(user))}
    return ClickLog(
        log=_log(world, logger, requests, seen, random, context),
        logging_policy=logger.table(),
        positions=pa.table({"position": np.arange(1, k + 1), "seen": seen}),
        true_values=pa.table({"policy": names, "click_rate": per_request / k, "clicks_per_request": per_request}),
        recommendations={name: pa.table({**pairs[name], "rank": place + 1}) for name in POLICIES},
        policies={name: pa.table({**pairs[name], **certain}) for name in POLICIES},
    )


def _rank(
    world: World, k: int, random: np.random.Generator, context: CallContext
) -> tuple[dict[str, Integers], Floats]:
    """The lists of the old system and of each policy, and each user's chance to click a random item, once seen."""
    lists: dict[str, list[Integers]] = {name: [] for name in ("old", *POLICIES)}
    at_random = []
    for users in blocks(np.arange(len(world.leniency)), len(world.merit), context):
        affinity = world.affinities(users)
        old = blurred(affinity, _OLD_QUALITY, random)
        lists["old"].append(_top(old, k))
        lists["copy"].append(_top(blurred(old, _LIKENESS_OF_THE_COPY, random), k))
        lists["better"].append(_top(blurred(affinity, _BETTER_QUALITY, random), k))
        at_random.append(world.expected(affinity).mean(axis=1))
    return {name: np.concatenate(parts) for name, parts in lists.items()}, np.concatenate(at_random)


def _log(
    world: World,
    logger: _LoggingPolicy,
    requests: Integers,
    seen: Floats,
    random: np.random.Generator,
    context: CallContext,
) -> pa.Table:
    """A row for each item shown. The users' requests come in a random order."""
    asker = random.permutation(np.repeat(np.arange(len(requests)), requests))
    shown = logger.show(asker, random, context)
    is_clicked = random.random(shown.shape) < seen * _chances_if_seen(world, asker, shown, context)
    request, place = np.indices(shown.shape).reshape(2, -1)
    user, item = asker[request], shown.ravel()
    return pa.table(
        {
            "user": user,
            "request": request,
            "item": item,
            "position": place + 1,
            "click": is_clicked.ravel().astype(np.int64),
            "propensity": logger.chance(user, item, place),
        }
    )


def _chances_if_seen(world: World, user: Integers, lists: Integers, context: CallContext) -> Floats:
    """The chance of a click on each item of each list, if the list's user sees it. Shaped as `lists` is."""
    chances, k = np.empty(lists.shape), lists.shape[1]
    for rows in blocks(np.arange(len(lists)), k * world.user_factors.shape[1], context):
        chances[rows] = world.expected(world.affinity(np.repeat(user[rows], k), lists[rows].ravel())).reshape(-1, k)
    return chances


def _top(scores: Floats, k: int) -> Integers:
    """The columns of each row's k highest scores, best first. Shaped (rows, k)."""
    return best(scores, np.full(len(scores), k)).reshape(-1, k)
