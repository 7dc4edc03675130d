"""A result of every kind, made from simulated data."""

import numpy as np

import recgauge

NAMES = ["<script>alert(1)</script>", "=1+1", "[red]", "a_b%", r"$\frac{$ & |*x*|"]


def data(gauge, users=400, **options):
    return gauge.simulate(users=users, items=120, k=20, **options)


def experiment_log(groups=("control", "new"), users=600):
    random = np.random.default_rng(0)
    group = np.arange(users) % len(groups)
    return {
        "user": np.arange(users),
        "group": np.array(groups)[group],
        "bought": (random.random(users) < 0.2 + 0.02 * group).astype(int),
        "minutes": random.gamma(2, 5 + 1.5 * group),
    }


def evaluation(gauge):
    made = data(gauge)
    return gauge.evaluate(
        test=made.test,
        train=made.train,
        users=made.users,
        recommendations=made.recommendations["strong"],
        metrics=[f"{name}@{k}" for name in ("ndcg", "recall") for k in (1, 5, 20)],
        segment_by="activity",
        baselines=True,
    )


def probabilities(gauge):
    made = data(gauge, outcome="binary")
    predictions = made.predictions["strong"]
    predictions = {**predictions, "confidence": np.abs(predictions["prediction"] - 0.5)}
    return gauge.evaluate(
        test=made.test, predictions=predictions, metrics=["auc", "calibration_error", "risk_coverage"]
    )


def changes(gauge):
    made = data(gauge)
    strong, weak = (made.recommendations[name] for name in ("strong", "weak"))
    metrics = ["ndcg@10", "hit_rate@10", "rank_stability@10"]
    return gauge.evaluate(test=made.test, recommendations=strong, perturbed_recommendations=weak, metrics=metrics)


def comparison(gauge):
    made = data(gauge, models={"current": 0.7, "tuned": 0.72, "two-tower": 0.95})
    return gauge.compare(
        test=made.test,
        train=made.train,
        users=made.users,
        items=made.items,
        recommendations=made.recommendations,
        metrics=["ndcg@10", "gini@10"],
        threshold=0.01,
        segment_by="activity",
        trade_off=("precision", "diversity"),
        cutoffs=[5, 20],
    )


def decision(gauge):
    """Three runs of each system, a primary metric of which less is better, and guardrails of both kinds."""
    made = data(gauge)
    exact = made.predictions["strong"]

    def runs(noise, seed):
        random = np.random.default_rng(seed)
        noises = (random.normal(0, noise * random.uniform(0.8, 1.2), len(exact["user"])) for _ in range(3))
        return recgauge.Runs([{**exact, "prediction": exact["prediction"] + each} for each in noises])

    systems = {"current": runs(0.8, 1), "tuned": runs(0.1, 2), "rushed": runs(1.6, 3)}
    return gauge.compare(test=made.test, predictions=systems, primary="rmse", guardrails={"mae": "2%", "pearson": 0.01})


def experiment(gauge):
    return gauge.compare_experiment(experiment_log(), metrics=["bought", "minutes"], assignment="random")


def plan(gauge):
    return gauge.plan_experiment(rate=0.1, relative_difference=0.05)


def split(gauge):
    return gauge.split(data(gauge).interactions, "rolling", folds=3)


def perturbation(gauge):
    return gauge.perturb(data(gauge, users=5).train, "average", target_items=[3], profiles=2, fillers=3)


def stress_test(gauge):
    def popular(train, users):
        best = np.argsort(-np.bincount(train["item"].astype(int)), kind="stable")[:10]
        return {
            "user": np.repeat(users, 10),
            "item": np.tile(best, len(users)),
            "rank": np.tile(range(1, 11), len(users)),
        }

    made = data(gauge)
    metrics = ["ndcg@10", "rank_stability@10"]
    return gauge.stress_test(
        popular, made.train, test=made.test, kind="drop", strengths=[0, 0.5, 0.95], metrics=metrics
    )


def named(gauge, names=NAMES):
    """Systems and segments with these names."""
    made = data(gauge, users=100, models={f"m{at}": 0.9 - 0.7 * at / len(names) for at in range(len(names))})
    return gauge.compare(
        test=made.test,
        users={"user": made.users["user"], names[0]: np.resize(names, 100)},
        recommendations=dict(zip(names, made.recommendations.values(), strict=True)),
        metrics=["ndcg@5", "ndcg@10"],
        segment_by=names[0],
    )


def long_names(gauge):
    return named(gauge, ["W" * 60, "協調フィルタリング" * 6, "نموذج التوصية الجديد", "Рекомендации " * 4 + "v2"])


def alike_names(gauge):
    return named(gauge, [f"two_tower_64d_inbatch_negatives_temperature_0.05_run_seed_{seed}" for seed in (1, 2)])


def bestsellers(gauge):
    """Of 20,000 items, one system shows 5 and the other 1,000."""
    user, slot = np.repeat(np.arange(200), 5), np.arange(1000)
    lists = {"top five": slot % 5, "spread": slot}
    return gauge.compare(
        recommendations={name: {"user": user, "item": item, "rank": slot % 5} for name, item in lists.items()},
        items={"item": np.arange(20_000)},
        metrics="gini@5",
    )


def undefined(gauge):
    """One user gives no intervals, and one class no AUC."""
    predictions = {"user": ["u", "u"], "item": ["a", "b"], "rating": [1, 1], "prediction": [0.5, 0.75]}
    return gauge.evaluate(predictions=predictions, metrics=["auc", "mae", "calibration_error"])


def many_metrics(gauge):
    made = data(gauge, users=50)
    metrics = [f"{name}@{k}" for name in ("ndcg", "recall", "map", "mrr") for k in range(1, 51)]
    return gauge.evaluate(test=made.test, recommendations=made.recommendations["strong"], metrics=metrics)


def many_systems(gauge):
    made = data(gauge, users=50, models={f"model {at}": at / 50 for at in range(50)})
    return gauge.compare(test=made.test, recommendations=made.recommendations, trade_off=("ndcg@10", "mrr@10"))


def many_segments(gauge):
    made = data(gauge, users=3000)
    users = {"user": made.users["user"], "town": [f"town {at % 500}" for at in range(3000)]}
    lists = made.recommendations["strong"]
    return gauge.evaluate(test=made.test, recommendations=lists, users=users, segment_by="town", metrics="ndcg@10")


SIX_METRICS = ["ndcg@10", "recall@10", "precision@10", "mrr@10", "catalog_coverage@10", "novelty@10"]
# Options for those models, and the answer that the first screen must then give. The next must be there too.
FIRST_SCREENS = [
    ({}, 'None is clearly best on ndcg@10: "popular" leads with 0.0334 [0.0309, 0.0361]'),
    ({"primary": "mrr@10"}, 'Ship "als": it is better than "popular" on mrr@10'),
    ({"primary": "ndcg@10", "guardrails": {"recall@10": 0.01, "novelty@10": "2%"}}, 'It is too early to ship "als"'),
]
SURENESS_AND_CAVEAT = ["Brackets hold 95% intervals", "between runs was not measured", "2,376 users had no list (38%"]


def movietweetings(gauge, data, **options):
    """The three real models on six metrics. `data` is the folder of real data sets."""
    folder = data / "movietweetings"
    lists = {name: folder / f"recommendations_{name}.csv" for name in ("popular", "als", "knn")}
    tables = {"test": folder / "test.csv", "train": folder / "train.csv"}
    return gauge.compare(**tables, recommendations=lists, metrics=SIX_METRICS, **options)


USUAL = [evaluation, probabilities, changes, comparison, decision, experiment, plan, split, perturbation, stress_test]
AWKWARD = [named, long_names, alike_names, bestsellers, undefined, many_metrics, many_systems, many_segments]
