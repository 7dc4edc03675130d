"""Evaluates a made-up recommender on synthetic data, through a private local server."""

import numpy as np

import recgauge

random = np.random.default_rng(0)
users, items = 1000, 300
taste = random.normal(size=(users, 8)) @ random.normal(size=(8, items))


def top(noise: float, k: int) -> dict[str, np.ndarray]:
    chosen = np.argsort(-(taste + noise * random.normal(size=taste.shape)))[:, :k]
    return {"user": np.repeat(np.arange(users), k), "item": chosen.ravel()}


with recgauge.Client.local() as gauge:
    print("Synthetic data: these numbers describe no real recommender.\n")
    print(gauge.evaluate(test=top(2, 5), recommendations=top(3, 10), metrics=["ndcg@10", "recall@10", "mrr@10"]))
