"""Records what Microsoft Recommenders returns."""

from recommenders.evaluation import python_evaluation as evaluation
from recording import CUTOFFS, case, save, table

COLUMNS = {"user": "userID", "item": "itemID", "score": "prediction"}
OF_HITS = {
    "precision": evaluation.precision_at_k,
    "recall": evaluation.recall_at_k,
    "ndcg": evaluation.ndcg_at_k,
    "map": evaluation.map_at_k,
    "map(denominator=relevant)": evaluation.map,
    "r_precision": evaluation.r_precision_at_k,
}
BEYOND_ACCURACY = {
    "novelty": evaluation.novelty,
    "catalog_coverage": evaluation.catalog_coverage,
    "entropy": evaluation.distributional_coverage,
    "diversity": evaluation.diversity,
    "serendipity": evaluation.serendipity,
}


def renamed(name):
    return table(name).rename(columns=COLUMNS)


def of_hits(name):
    test, lists = renamed("test"), renamed(name)[list(COLUMNS.values())]
    values = {f"{ours}@{k}": theirs(test, lists, k=k) for ours, theirs in OF_HITS.items() for k in CUTOFFS}
    return case(values, test="test", recommendations=name)


def beyond_accuracy(k):
    train, lists = renamed("train"), renamed("lists").query(f"rank <= {k}")
    values = {f"{ours}@{k}": theirs(train, lists) for ours, theirs in BEYOND_ACCURACY.items()}
    return case(values, train="train", test="test", recommendations="lists")


def of_predictions(name, functions):
    rows = renamed(name)
    actual, predicted = rows.drop(columns="prediction"), rows.drop(columns="rating")
    return case({ours: theirs(actual, predicted) for ours, theirs in functions.items()}, predictions=name)


cases = [
    of_hits("lists"),
    of_hits("tied_lists"),
    *map(beyond_accuracy, CUTOFFS),
    of_predictions("predictions", {"rmse": evaluation.rmse, "mae": evaluation.mae}),
    of_predictions("probabilities", {"auc": evaluation.auc, "log_loss": evaluation.logloss}),
]
save("recommenders", "recommenders", cases)
