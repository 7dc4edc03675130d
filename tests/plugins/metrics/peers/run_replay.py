"""Records what RePlay returns."""

from recording import CUTOFFS, case, save, table
from replay import metrics

COLUMNS = {"query_column": "user", "item_column": "item", "rating_column": "score"}
# With the table that each is measured against.
MEASURES = {
    "precision": (metrics.Precision, "test"),
    "recall": (metrics.Recall, "test"),
    "hit_rate": (metrics.HitRate, "test"),
    "mrr": (metrics.MRR, "test"),
    "map": (metrics.MAP, "test"),
    "ndcg": (metrics.NDCG, "test"),
    "novelty": (metrics.Novelty, "train"),
}


def of_lists(name):
    values = {}
    for ours, (theirs, against) in MEASURES.items():
        for k in CUTOFFS:
            (values[f"{ours}@{k}"],) = theirs(k, **COLUMNS)(table(name), table(against)).values()
    return case(values, train="train", test="test", recommendations=name)


def coverage(k):
    (value,) = metrics.Coverage(k, **COLUMNS)(table("lists"), table("train")).values()
    return case({f"catalog_coverage@{k}": value}, train="train", recommendations="lists")


save("replay", "replay-rec", [of_lists("lists"), of_lists("tied_lists"), *map(coverage, CUTOFFS)])
