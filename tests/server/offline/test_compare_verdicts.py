"""Verdicts, the sentences that state them, and the findings of a comparison."""

import numpy as np
import pytest
from pytest import approx

from tests.server.offline.systems import fired, hits_at, noise, own_scores, rated, shifted


@pytest.mark.parametrize(
    ("shift", "options", "verdict", "words"),
    [
        (0.5, {}, "better", '"new" is better than "old" on score, with a difference of 0.50 [0.30, 0.70].'),
        (-0.5, {}, "worse", '"new" is worse than "old"'),
        (0.5, {"lower_is_better": "score"}, "worse", '"new" is worse than "old"'),
        (-0.5, {"lower_is_better": "score"}, "better", '"new" is better than "old"'),
        (0.5, {"control": "new"}, "worse", '"old" is worse than "new"'),
        (0.18, {}, "inconclusive", "a true one under 0.28 could well be missed"),
        (0.18, {"confidence": 0.9}, "better", "is better"),
        (0.1, {"threshold": 0.4}, "equivalent", "within ±0.4"),
        (0.1, {"threshold": 0.2}, "inconclusive", "cannot tell"),
        (0.5, {"threshold": 0.8}, "equivalent", "within ±0.8"),
        (0.5, {"threshold": 0.4}, "better", "perhaps by less than the 0.4 that matters"),
        (0.5, {"threshold": 0.2}, "better", "[0.30, 0.70]."),
    ],
)
def test_the_verdict_follows_direction_level_and_threshold(gauge, shift, options, verdict, words):
    (found,) = gauge.compare(**shifted(shift), **options, method="paired_t").differences
    assert found.verdict == verdict
    assert words in found.sentence


def test_a_lower_error_is_better_and_counts_as_a_win(gauge):
    user = np.arange(40)
    new = np.array([3.5] * 30 + [4] * 6 + [4.5] * 4)
    (found,) = gauge.compare(
        **rated(user, user, np.full(40, 3), old=np.full(40, 4), new=new), metrics="mae"
    ).differences
    assert (found.value, found.verdict, found.higher_is_better) == (approx(-13 / 40), "better", False)
    assert (found.wins, found.ties, found.losses) == (30, 6, 4)


def test_the_verdict_follows_the_adjusted_p_value(gauge):
    systems = own_scores(old=np.zeros(100), new=0.21 + noise(100, 1), other=noise(100, 2))
    alone, adjusted = (gauge.compare(**systems, adjustment=each) for each in ("none", "holm"))
    assert alone.differences[0].verdict == "better"
    assert "multiple_comparisons" in alone.passed
    assert adjusted.differences[0].verdict == "inconclusive"
    assert "does not confirm for this many comparisons" in adjusted.differences[0].sentence
    assert fired(adjusted)["multiple_comparisons"].figures == {"differences": 1, "comparisons": 2}


def test_a_sentence_owns_up_when_randomisation_and_the_interval_disagree(gauge):
    (few,) = gauge.compare(**own_scores(old=[0, 0, 0], new=[5, 5.1, 5.2]), method="randomisation").differences
    assert (few.low > 0, few.p_value, few.verdict) == (True, 1 / 4, "inconclusive")
    assert few.sentence.endswith("which the test does not confirm.")
    (skewed,) = gauge.compare(**own_scores(old=[0] * 8, new=[1] * 7 + [90]), method="randomisation").differences
    assert (skewed.low < 0, skewed.p_value, skewed.verdict) == (True, 2 / 2**8, "better")
    assert "the interval includes 0" in skewed.sentence


def test_an_interval_that_rounds_past_the_threshold_is_not_shown_as_within_it(gauge):
    (found,) = gauge.compare(**shifted(0.01, 25), threshold=0.45, method="paired_t").differences
    assert (found.verdict, found.display) == ("equivalent", "0.0 [-0.5, 0.5]")
    assert "0.5" not in found.sentence


def test_a_severe_finding_withholds_only_the_verdicts_that_it_is_about(gauge):
    systems = hits_at(old=[0, 3] * 20, new=[1] * 40, lost=[1] * 40)
    systems["recommendations"]["lost"]["item"] += 100
    new, lost = gauge.compare(**systems, metrics="mrr@3").differences
    assert (new.verdict, lost.verdict, lost.value) == ("better", "withheld", approx(-1 / 6))
    assert "no_id_overlap" in lost.sentence


def test_a_leak_withholds_every_verdict(gauge):
    systems = hits_at(old=[0, 3] * 20, new=[1] * 40)
    (found,) = gauge.compare(**systems, train=systems["test"], metrics="mrr@3").differences
    assert (found.verdict, found.p_value < 0.001) == ("withheld", True)
    assert "train_test_overlap" in found.sentence


def test_a_real_difference_inside_the_threshold_is_called_trivial(gauge):
    assert fired(gauge.compare(**shifted(0.5), threshold=0.8))["significant_but_trivial"].severity == "note"
    assert "significant_but_trivial" in gauge.compare(**shifted(0.5), threshold=0.4).passed
    assert "significant_but_trivial" in gauge.compare(**shifted(0.1), threshold=0.8).passed
    assert "significant_but_trivial" in gauge.compare(**shifted(0.5)).not_run


def test_few_users_or_few_differences_are_noted_for_any_pair(gauge):
    assert fired(gauge.compare(**shifted(0, 29)))["too_little_data"].figures == {"users": 29}
    assert "too_little_data" in gauge.compare(**shifted(0, 30)).passed
    systems = hits_at(a=[0] * 40, b=[2] * 40, c=[1] * 9 + [0] * 31)
    finding = fired(gauge.compare(**systems, metrics="mrr@3", all_pairs=True))["too_little_data"]
    assert finding.figures == {"users_with_a_difference": 9}


def test_a_declared_sample_of_candidates_is_warned_of_with_own_scores_too(gauge):
    assert "sampled_negatives" in fired(gauge.compare(**shifted(0), sampled_negatives=True))


def busy_and_light_users(gain_of_the_light):
    """On 20 users with 50 rows each, the new system's error is 0.5 lower. 200 users have one row."""
    user = np.concatenate([np.arange(20).repeat(50), np.arange(20, 220)])
    old = 2 + 0.1 * noise(1200, 1)
    new = old - np.where(user < 20, 0.5, gain_of_the_light) + 0.1 * noise(1200, 2)
    users = {"user": np.arange(220), "kind": ["busy"] * 20 + ["light"] * 200}
    systems = rated(user, np.arange(1200) % 50, np.zeros(1200), old=old, new=new)
    return {**systems, "users": users, "segment_by": "kind", "metrics": "mae"}, user, new - old


def test_a_winner_that_changes_with_the_average_or_the_segment_is_flagged(gauge):
    systems, user, change = busy_and_light_users(-0.5)
    result = gauge.compare(**systems)
    by_user = np.bincount(user, change) / np.bincount(user)
    assert {(view.kind, view.name): (view.value, view.users, view.flips) for view in result.differences[0].views} == {
        ("average", "global"): (approx(change.mean()), 220, False),
        ("average", "user"): (approx(by_user.mean()), 220, True),
        ("average", "item"): (approx(change.reshape(-1, 50).mean(axis=0).mean()), 220, False),
        ("segment", "busy"): (approx(change[:1000].mean()), 20, False),
        ("segment", "light"): (approx(change[1000:].mean()), 200, True),
    }
    assert (
        'above "old" with average=user but below it with average=global'
        in fired(result)["averaging_flips_winner"].message
    )
    assert '"kind" is "light"' in fired(result)["segment_flips_winner"].message


def test_a_winner_everywhere_is_not_flagged(gauge):
    result = gauge.compare(**busy_and_light_users(0.2)[0])
    assert {"averaging_flips_winner", "segment_flips_winner"} <= set(result.passed)
    assert not any(view.flips for view in result.differences[0].views)


def test_a_segment_is_compared_as_if_it_had_been_sent_alone(gauge):
    old, new = np.random.default_rng(0).integers(0, 4, (2, 60))
    users = {"user": range(25), "plan": ["paid"] * 25}
    paid, rest = (
        gauge.compare(**hits_at(old=old, new=new), metrics="ndcg@3", users=users, segment_by="plan")
        .differences[0]
        .views
    )
    (alone,) = gauge.compare(**hits_at(old=old[:25], new=new[:25]), metrics="ndcg@3").differences
    assert (paid.value, paid.low, paid.high, paid.p_value) == approx(
        (alone.value, alone.low, alone.high, alone.p_value)
    )
    assert (rest.name, rest.users) == ("", 35)


@pytest.fixture(scope="module")
def world(gauge):
    return gauge.simulate(users=300, items=100, models={"noise": 0, "good": 0.9})


def test_baselines_join_as_systems_on_the_metrics_that_suit_them(gauge, world):
    tables = {"test": world.test, "train": world.train, "metrics": ["ndcg@10", "rmse"], "baselines": True}
    outputs = {"recommendations": world.recommendations["good"], "predictions": world.predictions["good"]}
    result = gauge.compare(**tables, **{kind: {"good": table} for kind, table in outputs.items()})
    found = {(each.system, each.metric): each for each in result.differences}
    assert {("popular", "ndcg@10"), ("global_mean", "rmse")} <= found.keys()
    assert ("popular", "rmse") not in found
    rating, mean = world.test["rating"], world.train["rating"].mean()
    errors = [np.sqrt(np.mean((rating - each) ** 2)) for each in (mean, outputs["predictions"]["prediction"])]
    assert (found["global_mean", "rmse"].value, found["global_mean", "rmse"].verdict) == (
        approx(errors[0] - errors[1]),
        "worse",
    )
    assert "loses_to_baseline" in result.passed


@pytest.mark.parametrize(("kind", "metric"), [("recommendations", "ndcg@10"), ("predictions", "rmse")])
def test_a_model_that_loses_to_the_plainest_baseline_is_warned_of(gauge, world, kind, metric):
    good = getattr(world, kind)["good"]
    bad = {**good, "prediction": 6 - good["prediction"]} if kind == "predictions" else world.recommendations["noise"]
    tables = {"test": world.test, "train": world.train, "metrics": metric}
    result = gauge.compare(**tables, **{kind: {"good": good, "bad": bad}}, baselines=True)
    assert [each.subject for each in result.findings if each.code == "loses_to_baseline"] == ["bad"]
    assert fired(gauge.evaluate(**tables, **{kind: bad}, baselines=True))["loses_to_baseline"].severity == "warning"
    assert "loses_to_baseline" in gauge.evaluate(**tables, **{kind: good}, baselines=True).passed
    assert "loses_to_baseline" in gauge.evaluate(**tables, **{kind: bad}).not_run


def test_a_model_that_wins_on_exact_matches_and_loses_on_rmse_is_told_which_metric_is_wrong(gauge):
    """The mean rating is 3.8. Guessing 5 is right half the time, and 3.8, rounded, one time in six."""
    row = np.arange(120)
    systems = rated(row, row, [5, 5, 5, 4, 3, 1] * 20, close=np.full(120, 3.8), guess=np.full(120, 5))
    result = gauge.compare(**systems, metrics=["exact_match", "rmse"])
    assert [each.verdict for each in result.differences] == ["better", "worse"]
    assert result.differences[0].value == approx(1 / 2 - 1 / 6)
    assert result.agreement == {("exact_match", "rmse"): -1}
    assert "near miss" in fired(result)["exact_match_on_floats"].message
    assert '"guess" beats "close" on exact_match but loses on rmse' in fired(result)["metrics_disagree"].message
    assert "metrics_disagree" in gauge.compare(**systems, metrics=["mse", "rmse"]).passed
