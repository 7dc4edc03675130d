"""Histories of experiments whose true differences are known."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Team:
    """A team's experiments. The noises are typical standard errors, as shares of the true differences' spread."""

    experiments: int
    correlation: float
    offline_noise: float = 0.3
    online_noise: float = 0.5
    has_heavy_tails: bool = False

    def draw(self, random, extra=0):
        """The columns of a history with `extra` more experiments, and the true online differences."""
        count = self.experiments + extra
        quality, luck = random.normal(size=(2, count))
        if self.has_heavy_tails:
            luck = random.standard_t(5, count) * np.sqrt(3 / 5)
        true_offline = 0.004 + 0.01 * quality
        true_online = 0.1 + 0.5 * (self.correlation * quality + np.sqrt(1 - self.correlation**2) * luck)
        offline_se = 0.01 * self.offline_noise * random.lognormal(0, 0.3, count)
        online_se = 0.5 * self.online_noise * random.lognormal(0, 0.4, count)
        columns = {
            "experiment": [f"exp-{1009 + 37 * number}" for number in range(count)],
            "metric": ["ndcg@10"] * count,
            "offline": random.normal(true_offline, offline_se),
            "offline_se": offline_se,
            "online": random.normal(true_online, online_se),
            "online_se": online_se,
        }
        return columns, true_online
