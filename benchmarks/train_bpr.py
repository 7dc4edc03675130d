"""Trains one BPR model with several seeds, in the peers' interpreter: `python train_bpr.py DATA FOLDER RUNS`."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from implicit.cpu.bpr import BayesianPersonalizedRanking
from scipy import sparse

K = 10


def main(data: Path, folder: Path, runs: int) -> None:
    """Write each run's top 10 for the test users who are in train, as SEED.parquet."""
    train, test = (pd.read_csv(data / f"{name}.csv", dtype=str) for name in ("train", "test"))
    (user_codes, users), (item_codes, items) = pd.factorize(train["user"]), pd.factorize(train["item"])
    seen = sparse.csr_matrix((np.ones(len(train), np.float32), (user_codes, item_codes)))
    served = np.flatnonzero(users.isin(test["user"]))
    for seed in range(runs):
        model = BayesianPersonalizedRanking(
            factors=16, learning_rate=0.05, iterations=30, num_threads=1, random_state=seed
        )
        model.fit(seen, show_progress=False)
        best, _ = model.recommend(served, seen[served], N=K)
        ranks = np.tile(np.arange(1, K + 1), len(served))
        lists = pd.DataFrame({"user": users[served].repeat(K), "item": items[best.ravel()], "rank": ranks})
        lists.to_parquet(folder / f"{seed}.parquet", index=False)


main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
