"""Embeddings give what a full sort of every user's scores gives."""

import numpy as np
import pandas as pd
import pytest

import recgauge

METRICS = ["ndcg@10", "map@3", "novelty@5", "gini@10", "mrr", "ndcg", "precision", "r_precision"]


def world(seed, users=40, items=1500, coarse=False):
    """Vectors with scattered ids. Coarse ones tie often, and one user's is all zeros."""
    random = np.random.default_rng(seed)
    user_ids, item_ids = (random.choice(10**9, count, replace=False) for count in (users, items))
    user_vectors, item_vectors = random.normal(size=(users, 7)), random.normal(size=(items, 7))
    if coarse:
        user_vectors, item_vectors = user_vectors.round(), item_vectors.round()
        user_vectors[0] = 0
    scores = user_vectors @ item_vectors.T
    liked = np.argsort(-scores - 2 * random.gumbel(size=scores.shape))[:, :30]
    rows = pd.DataFrame({"user": user_ids.repeat(30), "item": item_ids[liked.ravel()]}).sample(frac=0.7, random_state=0)
    every = pd.DataFrame({"user": user_ids.repeat(items), "item": np.tile(item_ids, users), "score": scores.ravel()})
    vectors = {"users": user_vectors, "items": item_vectors, "user_ids": user_ids, "item_ids": item_ids}
    return {"train": rows[::2], "test": rows[1::2]}, every, vectors


def unseen(every, train):
    marked = every.merge(train, how="left", indicator=True)
    return marked[marked.pop("_merge") == "left_only"]


def figures(result):
    return [number for each in result.values() for number in (each.value, each.low, each.high, each.users)]


@pytest.mark.parametrize("coarse", [False, True])
@pytest.mark.parametrize("convention", [None, "trec_eval"])
def test_embeddings_equal_a_full_sort_without_seen_items(gauge, coarse, convention):
    tables, every, vectors = world(1, coarse=coarse)
    request = {**tables, "metrics": METRICS, "convention": convention}
    expected = gauge.evaluate(**request, recommendations=unseen(every, tables["train"]))
    result = gauge.evaluate(**request, recommendations=recgauge.Embeddings(**vectors))
    assert figures(result) == pytest.approx(figures(expected), rel=1e-12)
