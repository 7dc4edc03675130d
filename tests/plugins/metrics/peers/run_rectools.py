"""Records what RecTools returns."""

from recording import CUTOFFS, case, save, table
from rectools import metrics


def renamed(name):
    return table(name).rename(columns={"user": "user_id", "item": "item_id"})


def of_lists(k):
    items = renamed("items").set_index("item_id")
    distances = metrics.PairwiseHammingDistanceCalculator(items.genres.str.get_dummies())
    measures = {
        "precision": metrics.Precision(k),
        "recall": metrics.Recall(k),
        "f1": metrics.F1Beta(k),
        "hit_rate": metrics.HitRate(k),
        "mrr": metrics.MRR(k),
        "map": metrics.MAP(k),
        "ndcg": metrics.NDCG(k),
        "r_precision": metrics.Precision(k, r_precision=True),
        "novelty": metrics.MeanInvUserFreq(k),
        "average_popularity": metrics.AvgRecPopularity(k),
        "catalog_coverage": metrics.CatalogCoverage(k, normalize=True),
        "rank_serendipity": metrics.Serendipity(k),
        "serendipity": metrics.Serendipity(k),
        "diversity(distance=hamming)": metrics.IntraListDiversity(k, distances),
    }
    measures = {f"{text}@{k}": measure for text, measure in measures.items()}
    values = metrics.calc_metrics(measures, renamed("lists"), renamed("test"), renamed("train"), items.index)
    return case(values, train="train", test="test", recommendations="lists", items="items")


def without_items(k):
    """The catalog is then the items of train, and the lists hold some others."""
    catalog = renamed("train").item_id.unique()
    value = metrics.CatalogCoverage(k, normalize=True).calc(renamed("lists"), catalog)
    return case({f"catalog_coverage@{k}": value}, train="train", recommendations="lists")


save("rectools", "rectools", [*map(of_lists, CUTOFFS), *map(without_items, CUTOFFS)])
