"""Cross-validates the ALS of the `implicit` library on simulated data, beside the baselines."""

import numpy as np
from implicit.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix

import recgauge

USERS, ITEMS, K = 2000, 500, 10


def als(train, users):
    seen = csr_matrix((np.ones(len(train["user"])), (train["user"], train["item"])), shape=(USERS, ITEMS))
    model = AlternatingLeastSquares(factors=8, regularization=20, alpha=3, random_state=0)
    model.fit(seen, show_progress=False)
    items, scores = model.recommend(users, seen[users], N=K)
    return {"user": np.repeat(users, K), "item": items.ravel(), "score": scores.ravel()}


with recgauge.Client.local() as gauge:
    interactions = gauge.simulate(users=USERS, items=ITEMS).interactions
    result = gauge.cross_validate(als, interactions, metrics=["ndcg@10"], folds=5, stratified=True, baselines=True)

print(result)
assert result["ndcg@10"].low > result.baselines["popular"]["ndcg@10"].high
