"""Records what ranx returns."""

import ranx
from recording import CUTOFFS, case, save, table

NAMES = {name: name for name in ("precision", "recall", "f1", "hit_rate", "mrr", "map", "dcg", "ndcg")}
NAMES |= {"dcg(gain=exponential)": "dcg_burges", "ndcg(gain=exponential)": "ndcg_burges"}


def read(kind, name):
    frame = table(name).astype({"user": str, "item": str})
    if kind is ranx.Run:
        frame = frame.astype({"score": float})
    return kind.from_df(frame, q_id_col="user", doc_id_col="item")


names = {f"{ours}@{k}": f"{theirs}@{k}" for ours, theirs in NAMES.items() for k in CUTOFFS}
names |= {"r_precision": "r-precision", "rbp": "rbp.9", "precision": "precision", "map": "map", "ndcg": "ndcg"}
names |= {f"{name}(relevant=2)@10": f"{name}@10-l2" for name in ("recall", "map", "ndcg")}
found = ranx.evaluate(read(ranx.Qrels, "qrels"), read(ranx.Run, "lists"), list(names.values()), make_comparable=True)
values = {ours: found[theirs] for ours, theirs in names.items()}
save("ranx", "ranx", [case(values, test="qrels", recommendations="lists")])
