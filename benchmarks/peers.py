"""The peers' side, run by their own interpreter: `python peers.py TASK FOLDER REPEATS` prints JSON."""

import json
import resource
import statistics
import sys
import time
from pathlib import Path

import pandas as pd


def ranking(
    recommendations: pd.DataFrame, test: pd.DataFrame, cutoffs: tuple[int, ...] = (10, 100)
) -> dict[str, float]:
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
    wanted = {f"{name}@{k}": kind(k=k) for name, kind in kinds.items() for k in cutoffs}
    return metrics.calc_metrics(wanted, reco=recommendations, interactions=test)


def ranking_by_request(recommendations: pd.DataFrame, test: pd.DataFrame) -> dict[str, float]:
    """RecTools has one list per user, so each request poses as a user."""
    as_users = [
        table.drop(columns="user_id").rename(columns={"request_id": "user_id"}) for table in (recommendations, test)
    ]
    return ranking(*as_users, cutoffs=(5, 10))


def from_vectors(
    user_vectors: pd.DataFrame, item_vectors: pd.DataFrame, train: pd.DataFrame, test: pd.DataFrame
) -> dict[str, float]:
    """Take each user's top 100 with implicit's own `recommend`, and score those lists with RecTools."""
    import numpy as np
    from implicit.cpu.als import AlternatingLeastSquares
    from scipy.sparse import csr_matrix
    from threadpoolctl import threadpool_limits

    users, items = pd.Index(user_vectors["user_id"]), pd.Index(item_vectors["item_id"])
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares()
    model.user_factors = np.ascontiguousarray(user_vectors.drop(columns="user_id"))
    model.item_factors = np.ascontiguousarray(item_vectors.drop(columns="item_id"))
    row, column = users.get_indexer(train["user_id"]), items.get_indexer(train["item_id"])
    known = (row >= 0) & (column >= 0)
    seen = csr_matrix((np.ones(known.sum(), np.float32), (row[known], column[known])), (len(users), len(items)))
    with threadpool_limits(1, "blas"):  # As implicit advises, since it has threads of its own.
        best, _ = model.recommend(np.arange(len(users)), seen, N=100)
    lists = {
        "user_id": users.repeat(100),
        "item_id": items[best.ravel()],
        "rank": np.tile(np.arange(1, 101), len(users)),
    }
    return ranking(pd.DataFrame(lists), test)


def beyond_accuracy(
    recommendations: pd.DataFrame, test: pd.DataFrame, train: pd.DataFrame, items: pd.DataFrame
) -> dict[str, float]:
    from rectools import metrics

    distances = metrics.PairwiseHammingDistanceCalculator(items.set_index("item_id"))
    wanted = {
        "novelty@10": metrics.MeanInvUserFreq(k=10),
        "rank_serendipity@10": metrics.Serendipity(k=10),
        "diversity(distance=hamming)@10": metrics.IntraListDiversity(k=10, distance_calculator=distances),
        "catalog_coverage@10": metrics.CatalogCoverage(k=10, normalize=True),
    }
    return metrics.calc_metrics(wanted, recommendations, test, train, items["item_id"].to_numpy())


def randomisation(old: pd.DataFrame, new: pd.DataFrame) -> dict[str, float]:
    from ranx.statistical_tests import fisher_randomization_test

    return {"p_value": fisher_randomization_test(old["ndcg"].to_numpy(), new["ndcg"].to_numpy(), 10_000, 0.05, 0)[0]}


def leave_last(interactions: pd.DataFrame) -> dict[str, float]:
    """Split with RePlay on polars, the faster of its two local engines, and return the parts' sizes and a checksum."""
    import polars as pl
    from replay.splitters import LastNSplitter

    splitter = LastNSplitter(1, divide_column="user_id", query_column="user_id")
    train, test = splitter.split(pl.from_pandas(interactions).with_row_index("row"))
    return {"train_rows": len(train), "test_rows": len(test), "test_total": test["row"].cast(pl.Int64).sum()}


def predictions(predictions: pd.DataFrame) -> dict[str, float]:
    from sklearn import metrics

    kinds = {"rmse": metrics.root_mean_squared_error, "mae": metrics.mean_absolute_error, "auc": metrics.roc_auc_score}
    return {name: kind(predictions["rating"], predictions["prediction"]) for name, kind in kinds.items()}


def two_tables(assignments: pd.DataFrame, events: pd.DataFrame) -> dict[str, float]:
    """Join and add up with polars, and test the log of users with tea-tasting."""
    import polars as pl
    import tea_tasting as tt

    users, log = pl.from_pandas(assignments).rename({"timestamp": "assigned"}), pl.from_pandas(events)
    window, until = pl.duration(days=7), max(users["assigned"].max(), log["timestamp"].max())
    finished = users.lazy().filter(pl.col("assigned") + window <= until)
    counts = pl.col("timestamp") >= pl.col("assigned")
    totals = (
        log.lazy()
        .join(finished.select("user_id", "assigned"), on="user_id")
        .filter(pl.col("timestamp") < pl.col("assigned") + window)
        .select(
            "user_id",
            revenue=pl.col("revenue") * counts,
            before=pl.col("revenue") * ~counts,
            click=(pl.col("event") == "click") & counts,
            view=(pl.col("event") == "view") & counts,
        )
        .group_by("user_id")
        .sum()
    )
    per_user = finished.join(totals, on="user_id", how="left").fill_null(0).collect()
    experiment = tt.Experiment(
        revenue=tt.Mean("revenue"), click_rate=tt.RatioOfMeans("click", "view"), cuped=tt.Mean("revenue", "before")
    )
    result = experiment.analyze(per_user, control="A")
    return {name: each.effect_size for name, each in result.items()} | {
        f"p of {name}": each.pvalue for name, each in result.items()
    }


def experiment(log: pd.DataFrame) -> dict[str, float]:
    import tea_tasting as tt

    metrics = {
        "mean": tt.Mean("revenue"),
        "ratio": tt.RatioOfMeans("orders", "sessions"),
        "cuped": tt.Mean("revenue", "revenue_before"),
    }
    return {name: result.effect_size for name, result in tt.Experiment(metrics).analyze(log).items()}


def off_policy(log: pd.DataFrame, policy: pd.DataFrame) -> dict[str, float]:
    """Open Bandit Pipeline's values, and its bootstrap intervals with its default of 100 resamples."""
    import numpy as np
    from obp import ope

    feedback = {
        "n_rounds": len(log),
        "n_actions": len(policy),
        "action": pd.Index(policy["item_id"]).get_indexer(log["item_id"]),
        "position": None,
        "context": np.zeros((len(log), 1)),  # Required, though these estimators do not read it.
        "reward": log["click"].to_numpy(),
        "pscore": log["propensity"].to_numpy(),
    }
    # It takes both as arrays of (rows, actions, positions).
    chances, predicted = (
        np.tile(policy[name].to_numpy()[None, :, None], (len(log), 1, 1))
        for name in ("probability", "predicted_reward")
    )
    estimators = [
        ope.InverseProbabilityWeighting(estimator_name="ips"),
        ope.SelfNormalizedInverseProbabilityWeighting(estimator_name="snips"),
        ope.DoublyRobust(estimator_name="dr"),
    ]
    evaluation = ope.OffPolicyEvaluation(feedback, estimators)
    evaluation.estimate_intervals(chances, estimated_rewards_by_reg_model=predicted, random_state=0)
    return evaluation.estimate_policy_values(chances, estimated_rewards_by_reg_model=predicted)


TASKS = {
    task.__name__: task
    for task in (
        ranking,
        from_vectors,
        ranking_by_request,
        beyond_accuracy,
        randomisation,
        leave_last,
        predictions,
        experiment,
        two_tables,
        off_policy,
    )
}


def main(task: str, folder: str, repeats: str) -> None:
    run = TASKS[task]
    tables = {path.stem: pd.read_parquet(path) for path in Path(folder).glob("*.parquet")}
    # A first run on a few rows keeps importing and compiling out of the timings.
    run(**{name: table if name == "items" else table.head(2000) for name, table in tables.items()})
    seconds = []
    for _ in range(int(repeats)):
        start = time.perf_counter()
        values = run(**tables)
        seconds.append(time.perf_counter() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print(json.dumps({"values": values, "seconds": statistics.median(seconds), "peak": peak}, default=float))


if __name__ == "__main__":
    main(*sys.argv[1:])
