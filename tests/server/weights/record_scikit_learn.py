"""Writes scikit_learn.json. With scikit-learn installed, run `python -m tests.server.weights.record_scikit_learn`."""

import json
from pathlib import Path

import sklearn
from sklearn import metrics

from tests.server.weights.world import listed, rated


def of_predictions():
    table = rated()
    truth, chance, weights = table["clicked"], table["new"], {"sample_weight": table["weight"]}
    return {
        "mae": metrics.mean_absolute_error(truth, chance, **weights),
        "mse": metrics.mean_squared_error(truth, chance, **weights),
        "rmse": metrics.root_mean_squared_error(truth, chance, **weights),
        "log_loss": metrics.log_loss(truth, chance, **weights),
        "brier": metrics.brier_score_loss(truth, chance, **weights),
        "auc": metrics.roc_auc_score(truth, chance, **weights),
        "accuracy": metrics.accuracy_score(truth, chance >= 0.5, **weights),
        "binary_precision": metrics.precision_score(truth, chance >= 0.5, **weights),
        "binary_recall": metrics.recall_score(truth, chance >= 0.5, **weights),
        "binary_f1": metrics.f1_score(truth, chance >= 0.5, **weights),
    }


def of_lists():
    table = listed()
    grades, scores, weights = (
        table.pivot(index="user", columns="item", values=name) for name in ("relevance", "new", "weight")
    )
    options = {"k": 5, "sample_weight": weights.iloc[:, 0]}
    return {
        "dcg(gain=linear)@5": metrics.dcg_score(grades, scores, **options),
        "ndcg(gain=linear)@5": metrics.ndcg_score(grades, scores, **options),
    }


if __name__ == "__main__":
    record = {"version": sklearn.__version__, "predictions": of_predictions(), "lists": of_lists()}
    Path(__file__).with_name("scikit_learn.json").write_text(json.dumps(record, indent=2) + "\n")
