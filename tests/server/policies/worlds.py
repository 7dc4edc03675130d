"""Logs whose true values are known, and the estimators written out slowly."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

ITEMS = np.array([907, 13, 550_001, 42, 7_700_000_001, 318])


@dataclass(frozen=True)
class World:
    """Users of uneven activity and lasting tastes. The logger and the policy are the same for everyone."""

    logger: tuple[float, ...]
    policy: tuple[float, ...]
    rates: tuple[float, ...]
    users: int = 300
    rows_per_user: int = 12

    def table(self, chances, **more):
        return {"item": ITEMS, "probability": np.array(chances), **more}

    @property
    def truth(self):
        return float(np.dot(self.policy, self.rates))

    @property
    def true_difference(self):
        return self.truth - float(np.dot(self.logger, self.rates))

    def log(self, random):
        """One user in five earns three times the rate, and the others half of it."""
        user = np.repeat(np.arange(self.users), random.geometric(1 / self.rows_per_user, self.users))
        keenness = np.where(random.random(self.users) < 0.2, 3, 0.5)
        item = random.choice(len(ITEMS), len(user), p=self.logger)
        return {
            "user": random.choice(10**9, self.users, replace=False)[user],
            "item": ITEMS[item],
            "propensity": np.array(self.logger)[item],
            "click": (random.random(len(user)) < keenness[user] * np.array(self.rates)[item]).astype(int),
        }


PLAIN = World((0.3, 0.2, 0.2, 0.1, 0.1, 0.1), (0.1, 0.1, 0.1, 0.1, 0.3, 0.3), (0.1, 0.1, 0.2, 0.2, 0.3, 0.33))


def shop(seed=0, users=60):
    """Lists of two: a log, the logger and a policy by user and position, and predictions by user alone."""
    random = np.random.default_rng(seed)
    ids = random.choice(10**9, users, replace=False)
    slots = pd.MultiIndex.from_product([ids, [1, 2], ITEMS], names=["user", "position", "item"]).to_frame(index=False)
    logger, policy = (slots.assign(probability=random.dirichlet([4] * 6, 2 * users).ravel()) for _ in range(2))
    predictions = slots[slots.position == 1].drop(columns="position").assign(prediction=random.random(6 * users) / 2)
    owner = np.repeat(np.arange(users), random.integers(5, 50, users))
    slot = (2 * owner[:, None] + [0, 1]).ravel()
    chances = logger.probability.to_numpy().reshape(-1, 6)[slot]
    shown = (chances.cumsum(axis=1) < random.random((len(slot), 1))).sum(axis=1)
    log = logger.iloc[6 * slot + shown].rename(columns={"probability": "propensity"})
    log = log.assign(
        request=[f"r{row // 2}" for row in range(len(log))],
        click=(random.random(len(log)) < 0.1 + 0.08 * shown).astype(int),
        revenue=random.gamma(1, 3, len(log)).round(2),
        device=np.where(random.random(len(log) // 2) < 0.5, "phone", "desk").repeat(2),
        household=slot // 4 * 7919,
    )
    return log.sample(frac=1, random_state=0).reset_index(drop=True), logger, policy, predictions


def with_terms(log, policy, predictions):
    """The log with each row's w, q and m."""
    both = policy.merge(predictions)
    expected = both.assign(m=both.probability * both.prediction).groupby(["user", "position"]).m.sum().reset_index()
    rows = log.merge(both).merge(expected)
    return rows.assign(w=rows.probability / rows.propensity, q=rows.prediction)


def by_formula(rows):
    w, r, q, m = (rows[name].to_numpy() for name in ("w", "click", "q", "m"))
    return {
        "ips": (w * r).mean(),
        "snips": (w * r).sum() / w.sum(),
        "direct": m.mean(),
        "dr": m.mean() + (w * (r - q)).mean(),
        "sndr": m.mean() + (w * (r - q)).sum() / w.sum(),
    }
