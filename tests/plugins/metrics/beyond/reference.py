"""The metrics beyond accuracy, slowly and straight from their definitions. Tables are lists of rows."""

from collections import Counter
from itertools import combinations
from math import ceil, inf, log2, sqrt
from statistics import fmean

from tests.plugins.metrics.beyond.world import TARGETS

CHOICES = {
    "diversity": [
        {"distance": distance, "source": source, "one_item": one_item}
        for distance in ("cosine", "jaccard", "hamming")
        for source, one_item in (("categories", "skip"), ("vectors", "zero"), ("cooccurrence", "skip"))
    ],
    "catalog_coverage": [{"outside": "count"}],
    "entropy": [{"outside": "count"}],
    "novelty": [{"count": "rows"}, {"unseen": "zero"}, {"count": "rows", "mean_over": "slots"}],
    "average_popularity": [{"count": "rows"}],
    "rank_serendipity": [{"count": "rows"}],
    "long_tail_share": [{"head": 0.5}],
    "miscalibration": [{"smoothing": 0.3}],
    "utility": [{"discount": "log2"}, {"discount": "reciprocal", "value_from": "test"}],
    "rank_stability": [{"p": 0.5}],
    "interval_score": [{"level": 0.5}],
    "risk_coverage": [{"loss": "squared"}],
    "prediction_shift": [{"absolute": True}],
}


def by_user(rows):
    items = {}
    for row in rows:
        items.setdefault(row["user"], []).append(row["item"])
    return items


class Reference:
    """A metric is the method of its name. A dict holds each user's value, None where it is undefined."""

    def __init__(self, tables, k):
        self.tables, self.k = tables, k
        self.cut = {user: items[:k] for user, items in by_user(tables["recommendations"]).items()}
        self.lists = {user: list(dict.fromkeys(items)) for user, items in self.cut.items()}
        self.seen = {user: set(items) for user, items in by_user(tables["train"]).items()}
        # With several lists per user, each list poses as a user here, and has a history of its own.
        self.history = {user: set(items) for user, items in by_user(tables.get("history", tables["train"])).items()}
        self.relevant = by_user(tables["test"])
        self.popularity = Counter(item for items in self.seen.values() for item in items)
        self.row_counts = Counter(row["item"] for row in tables["train"])
        self.items = {row["item"]: row for row in tables["items"]}
        self.exposure = [sum(item in items for items in self.lists.values()) for item in self.items]
        ratings = {(row["user"], row["item"]): row["rating"] for row in tables["test"]}
        self.pairs = [row | {"rating": ratings[row["user"], row["item"]]} for row in tables["predictions"]]

    def _mean_over_lists(self, value):
        return {user: fmean(value(user, item) for item in items) for user, items in self.lists.items()}

    def _hits(self, user):
        return [
            (self.cut[user].index(item) + 1, item) for item in self.lists.get(user, ()) if item in self.relevant[user]
        ]

    def prediction_coverage(self):
        return len(self.pairs) / len(self.tables["test"])

    def user_coverage(self):
        return {user: float(user in self.lists) for user in self.relevant}

    def _times_shown(self, outside):
        shown = Counter(item for items in self.lists.values() for item in items)
        return [count for item, count in shown.items() if item in self.items or outside == "count"]

    def catalog_coverage(self, outside="skip"):
        return min(len(self._times_shown(outside)) / len(self.items), 1)

    def gini(self):
        return sum(abs(a - b) for a, b in combinations(self.exposure, 2)) / len(self.items) / sum(self.exposure)

    def entropy(self, outside="skip"):
        counts = self._times_shown(outside)
        return -sum(count / sum(counts) * log2(count / sum(counts)) for count in counts)

    def long_tail_share(self, head=0.2):
        most_popular = sorted((self.popularity[item] for item in self.items), reverse=True)[
            : ceil(head * len(self.items))
        ]
        return self._mean_over_lists(lambda user, item: self.popularity[item] < max(min(most_popular), 1))

    def novelty(self, count="users", unseen="once", mean_over="lists"):
        def bits(user, item):
            if item not in self.popularity and unseen == "zero":
                return 0
            if count == "rows":
                return -log2((self.row_counts[item] or 1) / len(self.tables["train"]))
            return -log2((self.popularity[item] or 1) / len(self.seen))

        if mean_over == "slots":
            return fmean(bits(user, item) for user, items in self.lists.items() for item in items)
        return self._mean_over_lists(bits)

    def average_popularity(self, count="users"):
        counts = self.popularity if count == "users" else self.row_counts
        return self._mean_over_lists(lambda user, item: counts[item])

    def _recall_among(self, are_repeats):
        values = {}
        for user, items in self.relevant.items():
            wanted = {item for item in items if (item in self.history.get(user, ())) == are_repeats}
            values[user] = fmean(item in self.lists.get(user, ()) for item in wanted) if wanted else None
        return values

    def repeat_recall(self):
        return self._recall_among(are_repeats=True)

    def explore_recall(self):
        return self._recall_among(are_repeats=False)

    def repeat_share(self):
        return self._mean_over_lists(lambda user, item: item in self.history.get(user, ()))

    def explore_share(self):
        return self._mean_over_lists(lambda user, item: item not in self.history.get(user, ()))

    def _is_unexpected(self, user, item):
        unseen = {each: count for each, count in self.popularity.items() if each not in self.history.get(user, ())}
        ahead = sum(count > unseen[item] for count in unseen.values()) if item in unseen else inf
        return ahead >= (self.k or len(self.cut[user]))

    def unexpectedness(self):
        return self._mean_over_lists(self._is_unexpected)

    def serendipity(self):
        return {
            user: sum(self._is_unexpected(user, item) / (self.k or len(self.cut[user])) for _, item in self._hits(user))
            for user in self.relevant
        }

    def rank_serendipity(self, count="users"):
        counts = self.popularity if count == "users" else self.row_counts
        size, levels = len(self.items), sorted(set(counts.values()), reverse=True)

        def surprise(rank, item):
            primitive = (size - levels.index(counts[item])) / size if item in self.popularity else 0
            return max((size + 1 - rank) / size - primitive, 0)

        users = self.relevant.keys() & self.lists.keys()
        return {user: sum(surprise(*hit) for hit in self._hits(user)) / len(self.cut[user]) for user in users}

    def _genres(self, item):
        return self.items[item]["genres"] if item in self.items else []

    def _vector(self, item, source):
        if source == "vectors":
            vector = [self.items.get(item, {}).get(column) for column in ("length", "age")]
            return None if None in vector else vector
        if source == "categories":
            every = sorted({genre for each in self.items for genre in self._genres(each)})
            vector = [genre in self._genres(item) for genre in every]
        else:
            vector = [item in items for items in self.seen.values()]
        return vector if any(vector) else None

    def diversity(self, distance="cosine", source="categories", one_item="skip"):
        def between(a, b):
            both = list(zip(a, b, strict=True))
            if distance == "hamming":
                return sum(x != y for x, y in both)
            if distance == "jaccard":
                return 1 - sum(map(min, both)) / sum(map(max, both))
            return 1 - sum(x * y for x, y in both) / sqrt(sum(x * x for x in a) * sum(y * y for y in b))

        def of(items):
            if len(items) == 1 and one_item == "zero":
                return 0
            vectors = [v for item in items if (v := self._vector(item, source)) and (any(v) or distance == "hamming")]
            return fmean(between(*pair) for pair in combinations(vectors, 2)) if len(vectors) > 1 else None

        return {user: of(items) for user, items in self.lists.items()}

    def category_coverage(self):
        return {user: len(self._mix(items)) or None for user, items in self.lists.items()}

    def personalization(self):
        shared = fmean(len(set(a) & set(b)) for a, b in combinations(self.lists.values(), 2))
        return 1 - shared / fmean(map(len, self.lists.values()))

    def _mix(self, items):
        weights = Counter()
        for item in items:
            weights.update({genre: 1 / len(self._genres(item)) for genre in self._genres(item)})
        return Counter({genre: weight / weights.total() for genre, weight in weights.items()})

    def miscalibration(self, smoothing=0.01):
        def divergence(p, q):
            if p and q:
                return sum(
                    p[genre] * log2(p[genre] / ((1 - smoothing) * q[genre] + smoothing * p[genre])) for genre in p
                )
            return None

        return {
            user: divergence(self._mix(self.history.get(user, ())), self._mix(self.lists[user])) for user in self.lists
        }

    def utility(self, discount="none", value_from="items"):
        margins = {(row["user"], row["item"]): row["margin"] for row in self.tables["test"]}

        def worth(user, rank, item):
            value = margins[user, item] if value_from == "test" else self.items.get(item, {}).get("price") or 0
            return value / {"none": 1, "log2": log2(rank + 1), "reciprocal": rank}[discount]

        return {user: sum(worth(user, *hit) for hit in self._hits(user)) for user in self.relevant}

    def interval_coverage(self):
        return fmean(row["low"] <= row["rating"] <= row["high"] for row in self.pairs)

    def interval_width(self):
        return fmean(row["high"] - row["low"] for row in self.pairs)

    def interval_score(self, level=0.95):
        misses = fmean(max(row["low"] - row["rating"], row["rating"] - row["high"], 0) for row in self.pairs)
        return self.interval_width() + 2 / (1 - level) * misses

    def risk_coverage(self, loss="absolute"):
        def mean_loss(confidence):
            tied = (row for row in self.pairs if row["confidence"] == confidence)
            return fmean(abs(row["prediction"] - row["rating"]) ** (2 if loss == "squared" else 1) for row in tied)

        losses = [mean_loss(each) for each in sorted((row["confidence"] for row in self.pairs), reverse=True)]
        return fmean(fmean(losses[: kept + 1]) for kept in range(len(losses)))

    def prediction_shift(self, absolute=False):
        before = {(row["user"], row["item"]): row["prediction"] for row in self.pairs if row["item"] in TARGETS}
        rows = self.tables["perturbed_predictions"]
        shifts = [row["prediction"] - before[key] for row in rows if (key := (row["user"], row["item"])) in before]
        return fmean(map(abs, shifts) if absolute else shifts)

    def target_hit_ratio(self):
        return {user: float(any(item in TARGETS for item in items)) for user, items in self.lists.items()}

    def rank_stability(self, p=0.9):
        def overlap(one, other):
            short, long = sorted((one, other), key=len)
            if not short:
                return 0

            def shared(depth):
                return len(set(short[:depth]) & set(long[:depth]))

            def agreement(depth):
                depth = min(depth, len(long))
                return (shared(depth) + max(depth - len(short), 0) * shared(len(short)) / len(short)) / depth

            return (1 - p) * sum(p ** (depth - 1) * agreement(depth) for depth in range(1, 400))

        after = by_user(self.tables["perturbed_recommendations"])
        return {
            user: overlap(self.lists[user], list(dict.fromkeys(after.get(user, [])[: self.k]))) for user in self.lists
        }


METRICS = [name for name in vars(Reference) if not name.startswith("_")]
WITHOUT_CUTOFF = {name for name in METRICS if name.startswith(("prediction_", "interval_", "user_", "risk_"))}


def expected(tables, name, k, options):
    """The value, and each user's own if it is their mean."""
    result = getattr(Reference(tables, k), name)(**options)
    if not isinstance(result, dict):
        return result, None
    per_user = {str(user): value for user, value in result.items() if value is not None}
    return (fmean(per_user.values()) if per_user else None), per_user
