"""Made-up models that give a list for each test session, knowing the user's earlier sessions."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recgauge_plugin import Flags, Floats, Integers
from recgauge_server.arrays.grouping import Groups
from recgauge_server.context import CallContext
from recgauge_server.simulation.drawing import best, blocks, blurred, noise_of
from recgauge_server.simulation.options import SimulationOptions
from recgauge_server.simulation.sessions import SessionLog
from recgauge_server.simulation.world import CATEGORIES, DEVICES, World

_SPREAD_OF_LUCK = 0.7
_QUALITY_LEFT_IN_A_WEAK_SLICE = 0.3
_DEMOTION_OF_A_WEAK_CATEGORY = 1.5  # In standard deviations of the scores.


@dataclass(frozen=True)
class SessionModel:
    """A model whose scores are a blurred copy of the truth."""

    world: World
    log: SessionLog
    k: int
    quality: Floats
    """Per session: the correlation of the model's scores with the truth."""
    is_weak_item: Flags
    """Per item: whether it is in the category on which the model loses."""
    noise: np.random.Generator

    @classmethod
    def draw(
        cls, name: str, world: World, log: SessionLog, items: pa.Table, options: SimulationOptions
    ) -> "SessionModel":
        """The model of this name. It suits some users better than others, so a user's lists rise and fall together."""
        noise, weakness = noise_of(name, options.seed), options.loses_on.get(name)
        # A power of the quality stays from 0 to 1, and has the quality as its median.
        quality = (options.models[name] ** noise.lognormal(0, _SPREAD_OF_LUCK, options.users))[log.user]
        is_weak_item = np.zeros(options.items, bool)
        if weakness in DEVICES:
            quality[log.device == DEVICES.index(weakness)] *= _QUALITY_LEFT_IN_A_WEAK_SLICE
        elif weakness in CATEGORIES:
            is_weak_item = np.asarray(pc.match_substring(items["categories"], weakness))
        return cls(world, log, options.k, quality, is_weak_item, noise)

    def lists(self, context: CallContext) -> pa.Table:
        """The top k items for each test session. They hold no earlier item if users never repeat one."""
        served = np.flatnonzero(self.log.is_test)
        items, lengths = [], []
        for sessions in blocks(served, len(self.world.merit), context):
            had = self._had_before(sessions)
            scores = blurred(self._truth(sessions, had), self.quality[sessions, None], self.noise)
            scores[:, self.is_weak_item] -= _DEMOTION_OF_A_WEAK_CATEGORY
            if not self.log.repeat_share:
                scores[had] = -np.inf
            lengths.append(np.minimum(self.k, np.isfinite(scores).sum(axis=1)))
            items.append(best(scores, lengths[-1]))
        groups = Groups.of_sizes(np.concatenate(lengths))
        session = groups.spread(served)
        ids = {"user": self.log.user[session], "session": session}
        return pa.table({**ids, "item": np.concatenate(items), "rank": groups.places() + 1})

    def predictions(self) -> pa.Table:
        """A prediction for each test row."""
        pairs = self.log.table.select(["user", "session", "item"]).filter(self.log.is_test_row)
        user, session, item = (column.to_numpy() for column in pairs.columns)
        quality = self.quality[session] * np.where(self.is_weak_item[item], _QUALITY_LEFT_IN_A_WEAK_SLICE, 1)
        # The belief is shrunk, as a calibrated model's would be.
        belief = quality * blurred(self.world.affinity(user, item), quality, self.noise)
        return pairs.append_column("prediction", [self.world.expected(belief)])

    def _had_before(self, sessions: Integers) -> Flags:
        """Whether the user had each item before each of these ascending sessions, shaped (sessions, items)."""
        log = self.log
        users, owner = np.unique(log.user[sessions], return_inverse=True)
        start, end = log.rows.offsets[[np.searchsorted(log.user, users[0]), sessions[-1]]]
        user, session, item = (log.table[name][start:end].to_numpy() for name in ("user", "session", "item"))
        own = np.isin(user, users)
        first_session = np.full((len(users), len(self.world.merit)), len(log.user))
        np.minimum.at(first_session, (np.searchsorted(users, user[own]), item[own]), session[own])
        had: Flags = first_session[owner] < sessions[:, None]
        return had

    def _truth(self, sessions: Integers, had: Flags) -> Floats:
        """The log of each item's chance to fill a row of each session, scaled to a variance of 1."""
        truth, share = self.world.appeal(self.log.user[sessions]), self.log.repeat_share
        if share:
            odds = np.exp(truth)
            old, new = odds.sum(axis=1, where=had, keepdims=True), odds.sum(axis=1, where=~had, keepdims=True)
            truth = np.log(np.where(had, share, 1 - share) * odds / np.where(had, old, new))
        scaled: Floats = (truth - truth.mean(axis=1, keepdims=True)) / truth.std(axis=1, keepdims=True)
        return scaled
