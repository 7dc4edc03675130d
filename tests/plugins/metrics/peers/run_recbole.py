"""Records what RecBole returns. It ranks the whole catalog for every test user, so its lists are always full."""

import tempfile
from pathlib import Path
from types import SimpleNamespace

import torch
from recbole.config import Config
from recbole.data import create_dataset
from recbole.evaluator import Collector, Evaluator
from recording import CUTOFFS, case, save, table

OF_LISTS = {
    "precision": "Precision",
    "recall": "Recall",
    "hit_rate": "Hit",
    "mrr": "MRR",
    "map": "MAP",
    "ndcg": "NDCG",
    "average_popularity": "AveragePopularity",
    "catalog_coverage": "ItemCoverage",
    "gini": "GiniIndex",
    "entropy": "ShannonEntropy",
    "long_tail_share": "TailPercentage",
}


def configuration(names, **settings):
    settings |= {"metrics": list(names.values()), "topk": list(CUTOFFS), "metric_decimal_place": 15}
    return Config("Pop", "shop", config_dict=settings | {"use_gpu": False})


def of_lists(folder):
    (folder / "shop").mkdir()
    for name in ("train", "test"):
        rows = table(name)[["user", "item"]].set_axis(["user_id:token", "item_id:token"], axis=1)
        rows.to_csv(folder / "shop" / f"shop.{name}.inter", sep="\t", index=False)
    table("items").item.rename("item_id:token").to_csv(folder / "shop" / "shop.item", index=False)
    config = configuration(
        OF_LISTS,
        data_path=str(folder),
        benchmark_filename=["train", "test"],
        load_col={"inter": ["user_id", "item_id"], "item": ["item_id"]},
    )
    dataset = create_dataset(config)
    train, _ = dataset.build()
    test, lists = table("test"), table("full_lists")
    row_of = {user: row for row, user in enumerate(test.user.unique())}

    def cells(frame):
        columns = dataset.token2id("item_id", frame.item.astype(str).tolist())
        return torch.tensor(frame.user.map(row_of).tolist()), torch.tensor(columns)

    scores = torch.zeros(len(row_of), dataset.item_num)
    scores[cells(lists)] = torch.tensor(lists.score.tolist(), dtype=scores.dtype)
    collector = Collector(config)
    collector.data_collect(SimpleNamespace(dataset=train))
    collector.eval_batch_collect(scores, None, *cells(test))
    # The collector's own getter fails on its entries that are not tensors.
    found = Evaluator(config).evaluate(collector.data_struct)
    values = {f"{ours}@{k}": found[f"{theirs.lower()}@{k}"] for ours, theirs in OF_LISTS.items() for k in CUTOFFS}
    return case(values, train="train", test="test", recommendations="full_lists", items="items")


def of_predictions(name, names):
    config, rows = configuration(names, eval_args={"mode": "labeled"}), table(name)
    collector = Collector(config)
    collector.eval_collect(torch.tensor(rows.prediction.to_numpy()), torch.tensor(rows.rating.to_numpy(float)))
    found = Evaluator(config).evaluate(collector.get_data_struct())
    return case({ours: found[theirs.lower()] for ours, theirs in names.items()}, predictions=name)


with tempfile.TemporaryDirectory() as temporary:
    cases = [
        of_lists(Path(temporary)),
        of_predictions("predictions", {"rmse": "RMSE", "mae": "MAE"}),
        of_predictions("probabilities", {"auc": "AUC", "log_loss": "LogLoss"}),
    ]
save("recbole", "recbole", cases)
