import numpy as np
import pytest

from tests.server.checks.experiment_logs import by_group, finding, run, users_log

CONTROL, THRESHOLD = "control_assumed", "one_threshold_many_units"
USERS = np.arange(60) * 7919


def offline(gauge, names, columns=None, **options):
    """Compares systems by their own scores. `columns` gives each metric's mean."""
    random, columns = np.random.default_rng(1), columns or {"y": 1}
    scores = {
        name: {"user": USERS} | {metric: mean * random.uniform(0.5, 1.5, 60) for metric, mean in columns.items()}
        for name in names
    }
    return gauge.compare(scores=scores, metrics=list(columns), **options)


def one_log(gauge, names, **options):
    return run(gauge, users_log(2, groups=names), **options)


def several_logs(gauge, names, **options):
    logs = by_group(users_log(3, groups=names))
    return run(gauge, {name: logs[name] for name in names}, **options)


def aggregates(gauge, names, **options):
    table = {"group": names, "count": [500] * len(names), "mean": [1] * len(names), "variance": [1] * len(names)}
    return run(gauge, None, aggregates=table, **options)


@pytest.mark.parametrize(
    ("design", "names", "likeliest"),
    [
        (one_log, ["candidate", "prod"], "prod"),
        (one_log, ["Carousel", "Grid", "Holdout"], "Holdout"),
        (one_log, ["NewRanker", "OldRanker"], "OldRanker"),
        (several_logs, ["on", "off"], "off"),
        (aggregates, ["challenger", "incumbent"], "incumbent"),
        (offline, ["sasrec", "baseline_v2"], "baseline_v2"),
        (offline, ["new model", "als"], "als"),
    ],
)
def test_names_that_suggest_another_control_are_warned_of_until_one_is_named(gauge, design, names, likeliest):
    found = finding(design(gauge, names), CONTROL)
    assert found.severity == "warning"
    assert f'control="{likeliest}"' in found.message
    for control in (likeliest, names[0]):
        result = design(gauge, names, control=control)
        assert (CONTROL in result.passed, result.differences[0].control) == (True, control)


@pytest.mark.parametrize(
    ("design", "names"),
    [
        (one_log, ["A", "B"]),
        (one_log, [0, 1]),
        (one_log, ["candidate", "control", "holdout"]),
        (one_log, ["variant_a", "variant_b"]),
        (several_logs, ["old", "new"]),
        (offline, ["newsletter", "golden"]),
        (offline, ["bert_large", "bert_base"]),
        (offline, ["prod", "candidate"]),
    ],
)
def test_names_that_agree_with_the_default_or_say_nothing_are_not_warned_of(gauge, design, names):
    assert finding(design(gauge, names), CONTROL) is None


def test_a_built_in_baseline_is_not_suggested_as_the_control(gauge):
    test, train = ({"user": USERS, "item": (USERS + shift) % 7} for shift in (0, 1))
    result = gauge.compare(test=test, train=train, recommendations={"new": test}, metrics="mrr@1", baselines=True)
    assert CONTROL in result.passed


def scaled_log(gauge, columns, **options):
    log, random = users_log(4), np.random.default_rng(5)
    outcomes = {metric: mean * random.uniform(0.5, 1.5, 600) for metric, mean in columns.items()}
    return run(gauge, log | outcomes, list(columns), **options)


def scaled_aggregates(gauge, columns, **options):
    means = np.repeat(list(columns.values()), 2)
    table = {"group": ["A", "B"] * len(columns), "metric": np.repeat(list(columns), 2), "mean": means}
    return run(gauge, None, list(columns), aggregates=table | {"count": [900] * len(means), "sd": means}, **options)


def scaled_scores(gauge, columns, **options):
    return offline(gauge, ["a", "b"], columns, **options)


@pytest.mark.parametrize(
    ("design", "columns"),
    [
        (scaled_log, {"ctr": 0.05, "revenue": 30}),
        (scaled_log, {"pages": 6, "seconds": 400, "items": 9}),
        (scaled_aggregates, {"opened": 0.6, "refunded": 0.002}),
        (scaled_scores, {"ndcg": 0.2, "novelty": 9}),
    ],
)
def test_one_threshold_for_very_different_scales_is_warned_of_until_each_has_its_own(gauge, design, columns):
    found = finding(design(gauge, columns, threshold=0.01), THRESHOLD)
    assert found.severity == "warning"
    assert all(f'"{pick(columns, key=columns.get)}"' in found.message for pick in (min, max))
    assert THRESHOLD in design(gauge, columns, threshold={name: mean / 20 for name, mean in columns.items()}).passed


@pytest.mark.parametrize(
    ("design", "columns"), [(scaled_scores, {"hit_rate": 0.6, "precision": 0.03}), (scaled_log, {"a": 40, "b": 90})]
)
def test_one_threshold_for_like_scales_passes(gauge, design, columns):
    assert THRESHOLD in design(gauge, columns, threshold=0.01).passed


def test_an_outcome_that_averages_zero_has_the_scale_of_its_spread(gauge):
    log = users_log(6)
    assert THRESHOLD in run(gauge, log | {"change": log["y"] - 10}, ["y", "change"], threshold=0.5).passed
