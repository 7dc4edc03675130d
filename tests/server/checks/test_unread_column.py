import numpy as np
import pytest

from tests.server.checks.logs import found, judged_every_way, watched

CODE = "unread_column"
LISTS, TEST = watched()
ROWS = len(TEST)
RANDOM = np.random.default_rng(3)

GRADES = {
    "Bewertung": RANDOM.integers(1, 6, ROWS),
    "bought": (RANDOM.random(ROWS) < 0.03).astype(int),
    "thumb": RANDOM.choice([-1, 1], ROWS),
    "finished": RANDOM.random(ROWS) < 0.5,
    "watch_time": RANDOM.lognormal(4, 1, ROWS).round(1),
    "plays": RANDOM.geometric(0.05, ROWS),
    "judgement": RANDOM.choice([0, 1, 2, np.nan], ROWS),
    "match_pct": RANDOM.integers(0, 101, ROWS),
}
WEIGHTS = {
    "p_shown": RANDOM.beta(2, 20, ROWS),
    "exposure": (TEST.item % 17 + 1) / 40,
    "correction": 1 / RANDOM.uniform(0.05, 1, ROWS),
    "sample_weight": TEST.user % 3 + 1,
    "ipw": RANDOM.choice([20, 50], ROWS),
}
INNOCENT = {
    "Unnamed: 0": np.arange(ROWS),
    "line": np.arange(ROWS),
    "order_ref": RANDOM.integers(10**9, size=ROWS),
    "store_id": RANDOM.integers(1, 6, ROWS),
    "branch": RANDOM.integers(1, 200, ROWS),
    "seen": 1.7e9 + RANDOM.random(ROWS) * 1e6,
    "when": np.datetime64("2026-01-01") + RANDOM.integers(90, size=ROWS),
    "weekday": RANDOM.integers(7, size=ROWS),
    "device": RANDOM.choice(["phone", "tv"], ROWS),
    "cost": TEST.item % 23 + 0.99,
    "parcel_weight": TEST.item % 5 + 1,
    "is_member": TEST.user % 2,
    "nth": TEST.groupby("user").cumcount(),
    "implicit": np.ones(ROWS),
}


@pytest.fixture
def judge(gauge, by_location, tmp_path):
    def findings(columns, metrics="precision@5"):
        tables = {"recommendations": LISTS, "test": TEST.assign(**columns)}
        return judged_every_way(gauge, by_location, tmp_path, CODE, tables, metrics=metrics)

    return findings


@pytest.mark.parametrize("name", GRADES)
def test_a_grade_is_named_while_every_row_counts_as_relevant(judge, name):
    (finding,) = judge({name: GRADES[name], "seen": INNOCENT["seen"]})
    assert finding.severity == "warning"
    assert f'but "{name}" went unread, and looks like grades' in finding.message


@pytest.mark.parametrize("name", WEIGHTS)
def test_weights_are_named_whatever_counts_as_relevant(judge, name):
    (finding,) = judge({name: WEIGHTS[name], "relevance": GRADES["thumb"]})
    assert f'but "{name}" went unread, and looks like propensities' in finding.message


def test_ids_times_text_and_what_describes_a_user_or_an_item_pass(judge):
    assert judge(INNOCENT) == []


def test_other_outcomes_pass_once_something_says_what_is_relevant(judge):
    assert judge({**GRADES, "rating": GRADES["Bewertung"]}, "precision(relevant=4)@5") == []


@pytest.mark.parametrize(("outcome", "metric"), [("rating", "ndcg@10"), ("binary", "ndcg(relevant=1)@10")])
def test_a_true_preference_beside_the_rating_passes_and_a_propensity_does_not(gauge, outcome, metric):
    world = gauge.simulate(users=200, items=80, outcome=outcome)
    options = {"recommendations": world.recommendations["weak"], "metrics": metric}
    assert CODE in gauge.evaluate(test=world.test, **options).passed
    seen = (world.test["rating"] + 1 + world.test["item"] % 3) / 50
    (finding, *_) = found(gauge.evaluate(test={**world.test, "p": seen}, **options), CODE)
    assert 'but "p" went unread' in finding.message


def test_a_column_that_a_metric_reads_passes(gauge):
    test = TEST.assign(minutes=GRADES["watch_time"])
    metric = "utility(value_from=test)@5"
    assert CODE in gauge.evaluate(test=test, recommendations=LISTS, metrics=metric, columns={"value": "minutes"}).passed


def test_weights_are_named_beside_predictions_but_a_logs_own_scores_are_not(gauge):
    log = TEST.assign(label=GRADES["bought"], chance=RANDOM.random(ROWS))
    options = {"metrics": "auc", "columns": {"predictions.prediction": "chance"}}
    assert CODE in gauge.evaluate(test=log, predictions=log, **options).passed
    (finding,) = found(gauge.evaluate(predictions=log.assign(p=WEIGHTS["p_shown"]), **options), CODE)
    assert (finding.subject, '"p" went unread' in finding.message) == ("predictions", True)


def test_the_advice_to_name_the_column_gives_the_right_value(gauge):
    tables = {"test": TEST.assign(thumb=GRADES["thumb"]), "recommendations": LISTS}
    (finding,) = found(gauge.evaluate(**tables, metrics="precision@5"), CODE)
    assert 'columns={"test.relevance": NAME}' in finding.message
    cured = gauge.evaluate(**tables, metrics="precision@5", columns={"test.relevance": "thumb"})
    liked = TEST[GRADES["thumb"] > 0]
    assert cured["precision@5"].value == pytest.approx(len(liked.merge(LISTS)) / 5 / liked.user.nunique())
    assert CODE in cured.passed
