"""Records what LensKit returns."""

from lenskit import metrics
from lenskit.data import ItemList, ItemListCollection, Vocabulary
from lenskit.metrics.ranking import AveragePrecision
from recording import CUTOFFS, case, save, table


def collection(frame):
    return ItemListCollection.from_df(frame.rename(columns={"user": "user_id", "item": "item_id"}), "user_id")


def with_cold_users(lists, test):
    """The lists as a pipeline returns them, with an empty one for each cold user."""
    outputs = collection(lists)
    for user in sorted(set(test.user) - set(lists.user)):
        outputs.add(ItemList(item_ids=lists.item.to_numpy()[:0], ordered=True), user)
    return outputs


def summary(measures, outputs, test):
    collector = metrics.MeasurementCollector()
    for text, measure in measures.items():
        collector.add_metric(measure, text)
    return collector.measure_run(outputs, collection(test)).summary_metrics


def means(measures, lists, test):
    found = summary(measures, with_cold_users(lists, test), test)
    return {text: found[f"{text}.mean"] for text in measures}


def of_lists(k):
    test, lists = table("test"), table("lists")
    measures = {
        f"precision@{k}": metrics.Precision(k),
        f"recall@{k}": metrics.Recall(k),
        f"hit_rate@{k}": metrics.Hit(k),
        f"mrr@{k}": metrics.RecipRank(k),
        f"dcg@{k}": metrics.DCG(k),
        f"ndcg@{k}": metrics.NDCG(k),
        f"ndcg(gain=linear)@{k}": metrics.NDCG(k, gain="rating"),
        f"rbp@{k}": metrics.RBP(k),
    }
    values = means(measures, lists, test)
    # AveragePrecision raises on a list whose user has no test rows.
    values |= means({f"map@{k}": AveragePrecision(k)}, lists[lists.user.isin(test.user)], test)
    gini = metrics.ListGini(k, items=Vocabulary(table("items").item.to_numpy()))
    values[f"gini@{k}"] = summary({"gini": gini}, collection(lists), test)["gini"]
    return case(values, test="test", recommendations="lists", items="items")


def of_predictions():
    rows = table("predictions")
    outputs = collection(rows[["user", "item", "prediction"]].rename(columns={"prediction": "score"}))
    found = summary({"rmse": metrics.RMSE(), "mae": metrics.MAE()}, outputs, table("test"))
    values = {name: found[f"{name}.global"] for name in ("rmse", "mae")}
    values |= {f"{name}(average=user)": found[f"{name}.mean"] for name in ("rmse", "mae")}
    return case(values, predictions="predictions")


save("lenskit", "lenskit", [*map(of_lists, CUTOFFS), of_predictions()])
