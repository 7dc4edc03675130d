"""Every list metric, one user and one slot at a time. Tables are lists of rows, and rows are dicts."""

from dataclasses import dataclass
from fractions import Fraction
from math import log2
from statistics import fmean, harmonic_mean

from tests.plugins.metrics.expectation import Expected

_RANX = {
    "map.denominator": "relevant",
    "gain": "linear",
    "gain_from": "relevance",
    "no_relevant": "zero",
    "ties": "input",
}
_TREC_EVAL = _RANX | {"order": "score", "ties": "id_descending", "gains_of": "all"}
CONVENTIONS = {
    "recbole": {},
    "replay": {"ties": "id_descending_numeric"},
    "rectools": {"map.denominator": "relevant", "ndcg.denominator": "k"},
    "ranx": _RANX,
    "trec_eval": _TREC_EVAL,
    "pytrec_eval": _TREC_EVAL | {"no_list": "skip"},
    "recommenders": {"no_list": "skip", "ndcg.no_list": "zero", "ties": "input"},
    "lenskit": {
        "precision.denominator": "length",
        "recall.denominator": "min_k_relevant",
        "map.denominator": "min_length_relevant",
        "discount": "log2_clipped",
        "rbp.p": 0.85,
        "precision.no_list": "skip",
        "map.no_list": "skip",
        "precision.no_relevant": "zero_untested",
    },
}


@dataclass
class User:
    slots: list
    """The list after the cut. A later copy of an item is None."""
    relevant: dict
    """For each relevant item, its `relevance` and `rating` where the test set has them."""
    k: int | None

    @property
    def hits(self):
        return [(rank, item) for rank, item in enumerate(self.slots, 1) if item in self.relevant]

    def count(self, denominator):
        n, r = len(self.slots), len(self.relevant)
        return {
            "k": self.k or n,
            "length": n,
            "relevant": r,
            "min_k_relevant": min(self.k or r, r),
            "min_length_relevant": min(n, r),
        }[denominator]


def over(part, whole):
    return part / whole if whole else 0.0


def grade(judged):
    return judged.get("relevance", judged.get("rating", 1))


def gain_of(judged, gain, gain_from):
    g = max(grade(judged) if gain_from == "grade" else judged.get("relevance", 1), 0)
    return {"binary": 1, "linear": g, "exponential": 2**g - 1}[gain]


def discounted(gain, rank, discount):
    return gain / {"log2": log2(rank + 1), "log2_clipped": log2(max(rank, 2))}[discount]


def precision(user, denominator="k"):
    return over(len(user.hits), user.count(denominator))


def recall(user, denominator="relevant"):
    return over(len(user.hits), user.count(denominator))


def f1(user):
    return harmonic_mean([precision(user), recall(user)])


def pooled_recall(user):
    """The hits and the relevant items."""
    return len(user.hits), len(user.relevant)


def r_precision(user):
    return sum(item in user.relevant for item in user.slots[: len(user.relevant)]) / len(user.relevant)


def hit_rate(user):
    return 1.0 if user.hits else 0.0


def mrr(user):
    return 1 / user.hits[0][0] if user.hits else 0.0


def average_precision(user, denominator="min_k_relevant"):
    return over(sum(found / rank for found, (rank, _) in enumerate(user.hits, 1)), user.count(denominator))


def dcg(user, gain="binary", gain_from="grade", discount="log2"):
    return sum(discounted(gain_of(user.relevant[item], gain, gain_from), rank, discount) for rank, item in user.hits)


def ndcg(user, gain="binary", gain_from="grade", discount="log2", denominator="min_k_relevant"):
    gains = sorted((gain_of(judged, gain, gain_from) for judged in user.relevant.values()), reverse=True)
    length = user.count(denominator)
    gains = (gains + [gains[-1]] * length)[:length]
    ideal = sum(discounted(g, rank, discount) for rank, g in enumerate(gains, 1))
    return over(dcg(user, gain, gain_from, discount), ideal)


def rbp(user, p=0.9):
    return (1 - p) * sum(p ** (rank - 1) for rank, _ in user.hits)


def percentile_rank(user):
    last = max(len(user.slots) - 1, 1)
    return fmean(user.slots.index(item) / last if item in user.slots else 1 for item in user.relevant)


def catalog_auc(user):
    others = [rank for rank, item in enumerate(user.slots, 1) if item not in user.relevant]
    above = [fmean(rank < other for other in others) if others else 1 for rank, _ in user.hits]
    return sum(above) / len(user.relevant)


def half_life_utility(user, half_life=5, neutral=0):
    """The utility and the best possible one."""
    worth = {item: max(judged.get("rating", grade(judged)) - neutral, 0) for item, judged in user.relevant.items()}

    def utility(items):
        return sum(worth.get(item, 0) / 2 ** ((rank - 1) / (half_life - 1)) for rank, item in enumerate(items, 1))

    return utility(user.slots), utility(sorted(worth, key=worth.get, reverse=True)[: user.k])


def lift_index(user):
    """With each slot cut into ten pieces, a tenth of the list is a whole number of pieces."""
    pieces = [item for item in user.slots for _ in range(10)]
    weights = [Fraction(10 - at // len(user.slots), 10) for at, item in enumerate(pieces) if item in user.relevant]
    return fmean(weights) if weights else None


METRICS = {
    "precision": precision,
    "recall": recall,
    "pooled_recall": pooled_recall,
    "f1": f1,
    "r_precision": r_precision,
    "hit_rate": hit_rate,
    "mrr": mrr,
    "map": average_precision,
    "dcg": dcg,
    "ndcg": ndcg,
    "rbp": rbp,
    "half_life_utility": half_life_utility,
    "lift_index": lift_index,
    "percentile_rank": percentile_rank,
    "catalog_auc": catalog_auc,
}
POOLED = ("half_life_utility", "pooled_recall")
"""The metrics that are a ratio of two totals over the users."""


def relevant_items(rows, threshold):
    judged = {}
    for row in rows:
        highest = judged.setdefault(row["item"], {})
        for column in row.keys() & {"relevance", "rating"}:
            highest[column] = max(row[column], highest.get(column, row[column]))
    if threshold is None:
        return {item: values for item, values in judged.items() if values.get("relevance", 1) > 0}
    return {item: values for item, values in judged.items() if grade(values) >= threshold}


def in_order(rows, order, ties):
    """Python's sort is stable, so sorting by the tie rule first leaves it to decide between equals."""
    column = next((name for name in (order, "rank", "score") if rows and name in rows[0]), None)
    if column is None:
        return [row["item"] for row in rows]
    if ties == "shuffle":
        assert len({row[column] for row in rows}) == len(rows), "The reference cannot foretell a shuffle"
    elif ties != "input":
        spell = int if ties == "id_descending_numeric" and all(row["item"].isdigit() for row in rows) else str
        rows = sorted(rows, key=lambda row: spell(row["item"]), reverse=True)
    return [row["item"] for row in sorted(rows, key=lambda row: row["rank"] if column == "rank" else -row["score"])]


def preset(convention, name):
    """The options that a convention gives one metric."""
    options = {}
    for key, value in sorted(CONVENTIONS.get(convention, {}).items(), key=lambda entry: "." in entry[0]):
        only, _, option = key.rpartition(".")
        of_dcg = option in ("gain", "gain_from", "gains_of", "discount")
        if only == name or (not only and (not of_dcg or name in ("dcg", "ndcg"))):
            options[option] = value
    return options


def expected(tables, name, k, options, convention=None):
    options = preset(convention, name) | options
    threshold = options.pop("relevant", None)
    if options.pop("gains_of", "relevant") == "all" and "relevance" in tables["test"][0]:
        threshold = None
    no_list = options.pop("no_list", "skip" if name in ("lift_index", "percentile_rank") else "zero")
    no_relevant = options.pop("no_relevant", "skip")
    order, ties = options.pop("order", "rank"), options.pop("ties", "shuffle")
    exclude_seen = options.pop("exclude_seen", False)

    def rows_of(table, user):
        return [row for row in tables[table] if row["user"] == user]

    users = {row["user"] for row in tables["test"]}
    untested = set()
    if no_relevant == "zero_untested":
        untested = {row["user"] for row in tables["recommendations"]} - users
    users |= untested
    scores, zeroed = {}, 0
    for user in users:
        relevant = relevant_items(rows_of("test", user), threshold)
        listed = in_order(rows_of("recommendations", user), order, ties)
        if (not listed and no_list == "skip") or (not relevant and no_relevant == "skip"):
            continue
        seen = [row["item"] for row in rows_of("train", user)] if exclude_seen else []
        items = [item for item in listed if item not in seen][:k]
        slots = [None if item in items[:at] else item for at, item in enumerate(items)]
        scorable = bool(listed and relevant)
        zeroed += not scorable
        score = METRICS[name](User(slots, relevant, k), **options) if scorable or name in POOLED else 0.0
        if score is not None:
            scores[user] = score

    if name in POOLED:
        possible = sum(best for _, best in scores.values())
        value = sum(utility for utility, _ in scores.values()) / possible if possible else None
        per_user = {user: utility / best for user, (utility, best) in scores.items() if best}
    else:
        value, per_user = fmean(scores.values()) if scores else None, scores
    rows = sum(row["user"] in scores for row in tables["test"])
    counts = {"users": len(scores), "users_skipped": len(users) - len(scores), "users_zeroed": zeroed}
    counts |= {"rows": rows + len(untested & scores.keys())}
    counts |= {"rows_skipped": len(tables["test"]) + len(untested) - counts["rows"]}
    return Expected(value, per_user, counts)
