"""From a ratings file, through a sweep of ALS with three seeds each, to a decision: `python sweep.py ratings.csv`."""

import sys

import pandas as pd
from implicit.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix

import recgauge


def als(train, factors, seed):
    (user, user_ids), (item, item_ids) = pd.factorize(train["user"]), pd.factorize(train["item"])
    model = AlternatingLeastSquares(factors=factors, regularization=20, alpha=3, random_state=seed)
    model.fit(csr_matrix(([1.0] * len(train), (user, item))), show_progress=False)
    return recgauge.Embeddings(users=model.user_factors, items=model.item_factors, user_ids=user_ids, item_ids=item_ids)


with recgauge.Client.local() as gauge:
    (fold,) = gauge.split(pd.read_csv(sys.argv[1]), "user_stratified").folds
    systems = {
        f"{factors} factors": recgauge.Runs([als(fold.train, factors, seed) for seed in range(3)])
        for factors in (2, 4, 16)
    }
    result = gauge.compare(
        test=fold.test, train=fold.train, recommendations=systems, primary="ndcg@10", guardrails={"recall@20": "2%"}
    )

print(result)
sys.exit(result.decision.action != "ship")
