"""Records what trec_eval's measures return, through pytrec_eval, which is built from trec_eval's source."""

import pytrec_eval
from recording import CUTOFFS, case, save, table

WHOLE = {
    "precision": "set_P",
    "recall": "set_recall",
    "f1": "set_F",
    "r_precision": "Rprec",
    "mrr": "recip_rank",
    "map": "map",
    "ndcg": "ndcg",
}
CUT = {"precision": "P", "recall": "recall", "hit_rate": "success", "map": "map_cut", "ndcg": "ndcg_cut"}


def nested(name):
    by_user = {}
    for row in table(name).itertuples():
        by_user.setdefault(str(row.user), {})[str(row.item)] = row.score
    return by_user


def of_lists(name, level, *, over_all_topics):
    """pytrec_eval returns the topics that have a list. `trec_eval -c` divides their sum by all the judged topics."""
    option = "" if level == 1 else f"(relevant={level})"
    names = {f"{ours}{option}": theirs for ours, theirs in WHOLE.items()}
    names |= {f"{ours}{option}@{k}": f"{theirs}_{k}" for ours, theirs in CUT.items() for k in CUTOFFS}
    qrels = nested("qrels")
    topics = pytrec_eval.RelevanceEvaluator(qrels, set(names.values()), level).evaluate(nested(name)).values()
    count = len(qrels) if over_all_topics else len(topics)
    values = {ours: sum(topic[theirs] for topic in topics) / count for ours, theirs in names.items()}
    return case(values, test="qrels", recommendations=name)


for convention in ("trec_eval", "pytrec_eval"):
    runs = [("lists", 1), ("lists", 2), ("tied_lists", 1)]
    cases = [of_lists(name, level, over_all_topics=convention == "trec_eval") for name, level in runs]
    save(convention, "pytrec-eval-terrier", cases)
