"""The peers' side, run by their own interpreter: `python peers.py TASK FOLDER REPEATS` prints JSON."""

import json
import resource
import statistics
import sys
import time
from pathlib import Path

import pandas as pd


def ranking(recommendations: pd.DataFrame, test: pd.DataFrame) -> dict[str, float]:
    from rectools import metrics

    if "rank" not in recommendations:
        ranks = recommendations.groupby("user_id")["score"].rank(method="first", ascending=False)
        recommendations = recommendations.assign(rank=ranks.astype(int))
    kinds = {
        "precision": metrics.Precision,
        "recall": metrics.Recall,
        "ndcg": metrics.NDCG,
        "map": metrics.MAP,
        "mrr": metrics.MRR,
        "hit_rate": metrics.HitRate,
    }
    wanted = {f"{name}@{k}": kind(k=k) for name, kind in kinds.items() for k in (10, 100)}
    return metrics.calc_metrics(wanted, reco=recommendations, interactions=test)


def main(task: str, folder: str, repeats: str) -> None:
    tables = {path.stem: pd.read_parquet(path) for path in Path(folder).glob("*.parquet")}
    seconds = []
    for _ in range(int(repeats)):
        start = time.perf_counter()
        values = globals()[task](**tables)
        seconds.append(time.perf_counter() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print(json.dumps({"values": values, "seconds": statistics.median(seconds), "peak": peak}, default=float))


if __name__ == "__main__":
    main(*sys.argv[1:])
