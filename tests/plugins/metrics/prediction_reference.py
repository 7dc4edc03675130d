"""Every metric of predictions, on a list of (rating, prediction). None means undefined."""

from fractions import Fraction
from itertools import combinations
from math import floor, log, sqrt
from statistics import correlation, fmean

from tests.plugins.metrics.expectation import Expected


def ratio(part, whole):
    return part / whole if whole else None


def decimal(number):
    return Fraction(str(number))


def labelled(pairs, positive):
    return [(rating >= (1 if positive is None else positive), prediction) for rating, prediction in pairs]


def mae(pairs):
    return fmean(abs(rating - prediction) for rating, prediction in pairs)


def mse(pairs):
    return fmean((rating - prediction) ** 2 for rating, prediction in pairs)


def rmse(pairs):
    return sqrt(mse(pairs))


def nmae(pairs, min, max):
    return mae(pairs) / (max - min)


def nrmse(pairs, min, max):
    return rmse(pairs) / (max - min)


def exact_match(pairs, step):
    half = decimal(step) / 2
    return fmean(decimal(rating) - half <= decimal(prediction) < decimal(rating) + half for rating, prediction in pairs)


def clipped(probability, epsilon):
    return min(max(decimal(probability), decimal(epsilon)), 1 - decimal(epsilon))


def log_likelihood(pairs, epsilon=1e-15, positive=None):
    return fmean(log(clipped(p, epsilon) if y else 1 - clipped(p, epsilon)) for y, p in labelled(pairs, positive))


def log_loss(pairs, epsilon=1e-15, positive=None):
    return -log_likelihood(pairs, epsilon, positive)


def brier(pairs, epsilon=1e-15, positive=None):
    return fmean((clipped(p, epsilon) - y) ** 2 for y, p in labelled(pairs, positive))


def auc(pairs, positive=None):
    rows = labelled(pairs, positive)
    wins = [1 if p > q else 0.5 if p == q else 0 for y, p in rows if y for z, q in rows if not z]
    return ratio(sum(wins), len(wins))


def list_auc(pairs, positive=None):
    return auc(pairs, positive)


def gauc(pairs, positive=None):
    return auc(pairs, positive)


def calibration_error(pairs, bins=10, positive=None):
    by_bin = {}
    for y, p in labelled(pairs, positive):
        by_bin.setdefault(min(floor(decimal(p) * bins), bins - 1), []).append((y, p))
    return sum(
        len(rows) / len(pairs) * abs(fmean(y for y, _ in rows) - fmean(p for _, p in rows)) for rows in by_bin.values()
    )


def decisions(pairs, threshold, positive):
    return [(y, p >= threshold) for y, p in labelled(pairs, positive)]


def accuracy(pairs, threshold=0.5, positive=None):
    return fmean(y == called for y, called in decisions(pairs, threshold, positive))


def binary_precision(pairs, threshold=0.5, positive=None):
    truths = [y for y, called in decisions(pairs, threshold, positive) if called]
    return ratio(sum(truths), len(truths))


def binary_recall(pairs, threshold=0.5, positive=None):
    calls = [called for y, called in decisions(pairs, threshold, positive) if y]
    return ratio(sum(calls), len(calls))


def binary_f1(pairs, threshold=0.5, positive=None):
    p, r = binary_precision(pairs, threshold, positive), binary_recall(pairs, threshold, positive)
    if p is None and r is None:
        return None
    return 2 * p * r / (p + r) if p and r else 0.0


def pearson(pairs):
    ratings, predictions = zip(*pairs, strict=True)
    return correlation(ratings, predictions) if len(set(ratings)) > 1 and len(set(predictions)) > 1 else None


def spearman(pairs):
    def ranks(values):
        return [sum(other < value for other in values) + (values.count(value) + 1) / 2 for value in values]

    return pearson(list(zip(*map(ranks, zip(*pairs, strict=True)), strict=True)))


def signs(pairs):
    """For every two rows: which has the higher rating, and which the higher prediction."""
    return [((r > s) - (r < s), (p > q) - (p < q)) for (r, p), (s, q) in combinations(pairs, 2)]


def kendall(pairs):
    both = signs(pairs)
    return ratio(sum(a * b for a, b in both), sqrt(sum(a * a for a, _ in both) * sum(b * b for _, b in both)))


def ndpm(pairs):
    costs = [0 if a == b else 0.5 if b == 0 else 1 for a, b in signs(pairs) if a]
    return ratio(sum(costs), len(costs))


ON_ANY_SCALE = [mae, mse, rmse, nmae, nrmse, exact_match, pearson, spearman, kendall, ndpm]
ON_OUTCOMES = [auc, list_auc, gauc, accuracy, binary_precision, binary_recall, binary_f1]
ON_PROBABILITIES = [log_likelihood, log_loss, brier, calibration_error]
METRICS = {function.__name__: function for function in ON_ANY_SCALE + ON_OUTCOMES + ON_PROBABILITIES}
AVERAGES = {"spearman": "user", "kendall": "user", "ndpm": "user", "list_auc": "list", "gauc": "weighted_user"}


def expected(tables, name, options):
    options = dict(options)
    average = options.pop("average", AVERAGES.get(name, "global"))
    predicted = {(row["user"], row["item"]): row["prediction"] for row in tables["predictions"]}
    if "test" in tables:
        wanted = [row | {"prediction": predicted.get((row["user"], row["item"]))} for row in tables["test"]]
    else:
        wanted = tables["predictions"]
    ratings = [row["rating"] for row in wanted]
    if name in ("nmae", "nrmse"):
        options = {"min": min(ratings), "max": max(ratings)} | options
    if name == "exact_match":
        options.setdefault("step", 1 if all(rating % 1 == 0 for rating in ratings) else 0.5)
    rows = [row for row in wanted if row["prediction"] is not None]

    def within(column):
        groups = {}
        for row in rows:
            groups.setdefault(row.get(column), []).append((row["rating"], row["prediction"]))
        values = {key: METRICS[name](pairs, **options) for key, pairs in groups.items()}
        return {key: value for key, value in values.items() if value is not None}

    by = {"weighted_user": "user", "list": "list" if "list" in wanted[0] else "user"}.get(average, average)
    values = within(by)
    scored = rows if average == "global" else [row for row in rows if row[by] in values]
    weights = [sum(row["user"] == user for row in rows) for user in values] if average == "weighted_user" else None
    users = len({row["user"] for row in scored})
    counts = {
        "users": users,
        "users_skipped": len({row["user"] for row in wanted}) - users,
        "rows": len(scored),
        "rows_skipped": len(wanted) - len(scored),
    }
    return Expected(fmean(values.values(), weights) if values else None, within("user"), counts)
