"""Bad weights are errors, a metric never ignores weights in silence, and weak ones withhold verdicts."""

import numpy as np
import pandas as pd
import pytest

import recgauge
from recgauge.v1.metric_pb2 import CUTOFF_NONE
from tests.server.weights.test_values import LISTS, TEST, held_out
from tests.server.weights.world import output, rated

NEEDED = {"threshold": 0.75}
ROWS = {"user": [1, 1, 2, 2], "item": list("abab"), "rating": [1, 0, 0, 1], "prediction": [0.9, 0.2, 0.4, 0.3]}


def codes(result):
    return {finding.code: finding.severity for finding in result.findings}


@pytest.mark.parametrize(
    ("option", "value", "words"),
    [
        ("propensity_by", 0, "is not a propensity"),
        ("propensity_by", 1.5, "name it with weight_by"),
        ("propensity_by", None, "none is assumed"),
        ("propensity_by", 1e-300, "too small"),
        ("weight_by", -1, "is negative"),
        ("weight_by", None, "Give every row a weight"),
        ("weight_by", np.inf, "infinite"),
    ],
)
def test_a_bad_value_is_an_error_that_names_its_row(gauge, option, value, words):
    column = {"p": [0.5, 0.5, value, 0.5]}
    for tables in ({"predictions": ROWS | column}, {"test": TEST | column, "recommendations": LISTS}):
        with pytest.raises(recgauge.InvalidInput, match=f'column "p", row 3: .*{words}'):
            gauge.evaluate(**tables, **{option: "p"})


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"metrics": "ndcg@2", "propensity_by": "p"}, "Ask for dcg@2, precision@2 or pooled_recall@2"),
        ({"metrics": "recall@2", "weight_by": "p"}, "weights that differ within a list"),
        ({"metrics": "precision(denominator=relevant)@2", "propensity_by": "p"}, "Use denominator=k"),
        ({"metrics": "user_coverage", "weight_by": "p"}, "in a call without weight_by"),
        ({"metrics": "gauc", "propensity_by": "p"}, r"gauc\(average=global\)"),
        ({"weight_by": "p", "propensity_by": "p"}, "only one"),
        ({"weight_by": "pp"}, "weight_by names it"),
        ({"popularity_power": 0.5}, "train: the option popularity_power"),
        ({"popularity_power": float("nan")}, "from 0 to 2"),
    ],
)
def test_what_cannot_be_weighted_is_refused_with_a_cure(gauge, options, words):
    with pytest.raises(recgauge.InvalidInput, match=words):
        gauge.evaluate(test=TEST, recommendations=LISTS, **options)


@pytest.mark.parametrize(
    ("sample", "options", "words"),
    [
        ({"rating": [1, 1]}, {}, 'test, column "rating", row 2: the rating 0 is not in random_sample'),
        ({"rating": [1, 0, 2]}, {}, 'random_sample, column "rating", row 3: the rating 2 is never in test'),
        ({"rating": [1, 0], "user": [7, 7]}, {}, "more users"),
        ({"rating": list(range(30))}, {}, "Round them"),
        ({"rating": [1, 0]}, {"weight_by": "rating"}, "only one"),
        ({"rating": [1, 0]}, {"metrics": "dcg@2"}, "For lists, use propensity_by"),
        ({"rating": [1, 0]}, {"method": "randomisation"}, "Leave out method"),
    ],
)
def test_a_random_sample_that_cannot_serve_is_refused(gauge, sample, options, words):
    with pytest.raises(recgauge.InvalidInput, match=words):
        gauge.compare(test=ROWS, predictions={"old": ROWS, "new": ROWS}, random_sample=sample, **options)


def test_scores_and_experiments_take_no_weights(gauge):
    with pytest.raises(recgauge.InvalidInput, match="scores have none"):
        gauge.evaluate(scores={"user": [1, 2], "fun": [1, 2], "w": [1, 2]}, metrics="fun", weight_by="w")
    for option in ({"weight_by": "w"}, {"propensity_by": "w"}, {"popularity_power": 0}):
        with pytest.raises(recgauge.InvalidInput, match="is an option of a comparison on one test set"):
            gauge.compare_experiment({"group": ["A", "B"], "x": [1, 2], "w": [1, 1]}, metrics="x", **option)


def test_systems_that_carry_their_own_weights_must_agree_on_them(gauge):
    predictions = {"old": ROWS | {"w": [1, 2, 3, 4]}, "new": ROWS | {"w": [1, 2, 4, 3]}}
    with pytest.raises(recgauge.InvalidInput, match='predictions "new", column "w": it differs'):
        gauge.compare(predictions=predictions, metrics="mae", weight_by="w")


def test_predictions_that_carry_their_own_weights_must_agree_with_test(gauge):
    weights = np.array([0.1, 0.1, 0.1, 0.7])
    options = {"test": pd.DataFrame(ROWS).drop(columns="prediction").assign(w=weights)[::-1], "weight_by": "w"}
    agreeing = gauge.evaluate(predictions=ROWS | {"w": weights.astype(np.float32)}, metrics="mae", **options)
    assert agreeing["mae"].value == pytest.approx(0.1 * (0.1 + 0.2 + 0.4) + 0.7 * 0.7)
    with pytest.raises(recgauge.InvalidInput, match=r'predictions, column "w", row 4: .* is not the value that test'):
        gauge.evaluate(predictions=ROWS | {"w": [0.1] * 4}, metrics="mae", **options)


def test_impression_logs_must_agree_on_their_propensities(gauge):
    def compared(chances):
        log = {"user": [1, 1, 2, 2], "request": [7, 7, 8, 8], "item": list("abab"), "clicked": [1, 0, 0, 1]}
        old, new = {"score": [1, 2, 2, 1], "p": [0.5, 1, 1, 0.25]}, {"score": [2, 1, 1, 2], "p": chances}
        options = {"columns": {"relevance": "clicked"}, "propensity_by": "p", "metrics": "dcg@1"}
        return gauge.compare(recommendations={"old": log | old, "new": log | new}, list_by="request", **options)

    assert compared([0.5, 1, 1, 0.25]).systems["new"]["dcg@1"].value == (2 + 4) / 2
    with pytest.raises(recgauge.InvalidInput, match=r'"new", column "p", row 4: .* the first system'):
        compared([0.5, 1, 1, 0.5])


@pytest.mark.parametrize("option", [{"weight_by": "by_user"}, {"weight_by": "chance"}, {"propensity_by": "chance"}])
def test_every_metric_is_refused_or_changed_or_says_that_the_weights_cancel(gauge, option):
    made = gauge.simulate(users=70, items=40, rows_per_user=14, k=4, seed=2)
    test, predicted = pd.DataFrame(made.test), pd.DataFrame(made.predictions["strong"])
    test["rating"] = (test["rating"] >= 4).astype(int)
    chance = (predicted["prediction"] / 5).clip(0.01, 0.99)
    tables = {
        "test": test.assign(by_user=1 + test["user"] % 7, chance=np.random.default_rng(0).uniform(0.1, 1, len(test))),
        "train": pd.concat([pd.DataFrame(made.train), test[::2]]),  # So that some test items are repeats.
        "items": {**made.items, "factors": list(made.items["factors"])},
        "recommendations": made.recommendations["strong"],
        "predictions": predicted.assign(prediction=chance, low=chance - 0.7, high=chance * 1.3, confidence=chance),
    }
    tables, weighted = {name: gauge.upload(table) for name, table in tables.items()}, []
    for info in gauge.list_metrics().metrics:
        needed = ",".join(f"{each.name}={NEEDED[each.name]}" for each in info.options if each.name in NEEDED)
        text = f"{info.name}({needed})" + ("" if info.cutoff == CUTOFF_NONE else "@3")
        try:
            result = gauge.evaluate(**tables, metrics=text, **option)
        except recgauge.InvalidInput as error:
            assert error.reason == "UNSUITABLE_METRIC", text
            continue
        weighted.append(info.name)
        plain = gauge.evaluate(**tables, metrics=text)[text].value
        assert result[text].weights, text
        assert result[text].value != pytest.approx(plain, rel=1e-9) or "weights_cancel" in codes(result), text
    assert {"rmse", "auc", "calibration_error", "dcg", "precision", "pooled_recall"} <= set(weighted)


def test_weights_of_negatives_alone_are_said_not_to_reach_a_metric_of_lists(gauge):
    test = {**TEST, "relevance": [1, 0, 0, 1], "w": [1, 10, 10, 1]}
    assert "weights_cancel" in codes(gauge.evaluate(test=test, recommendations=LISTS, weight_by="w", metrics="dcg@2"))


@pytest.mark.parametrize(("heaviest", "verdict"), [(1, "better"), (1000, "withheld")])
def test_a_tiny_effective_sample_withholds_the_verdict(gauge, heaviest, verdict):
    table = rated()
    table.loc[:4, "weight"] = heaviest
    predictions = {name: output(table, name, "prediction") for name in ("old", "new")}
    compared = gauge.compare(
        test=held_out(table, "weight"), predictions=predictions, metrics="brier", weight_by="weight"
    )
    assert compared.differences[0].verdict == verdict
    assert (codes(compared).get("uneven_weights") == "severe") == (verdict == "withheld")


@pytest.mark.parametrize(("shown", "verdict"), [(["niche"], "withheld"), (["hit", "niche"], "better")])
def test_a_winner_that_depends_on_the_power_of_popularity_is_withheld(gauge, shown, verdict):
    users = np.arange(400)
    test = pd.concat([pd.DataFrame({"user": users[::step], "item": item}) for item, step in (("hit", 1), ("niche", 2))])
    train = {"user": [*range(1000, 1009), 1000], "item": ["hit"] * 9 + ["niche"]}

    def lists(items):
        return {"user": np.repeat(users, len(items)), "item": items * 400, "rank": [*range(1, len(items) + 1)] * 400}

    systems = {"old": lists(["hit"]), "new": lists(shown)}
    compared = gauge.compare(test=test, train=train, recommendations=systems, metrics="dcg@2", popularity_power=0.5)
    assert compared.differences[0].verdict == verdict
    assert ("power_flips_winner" in codes(compared)) == (verdict == "withheld")
    assert "power 0.5" in str(compared)


def test_the_terminal_and_the_report_show_the_diagnostics(gauge, tmp_path):
    result = gauge.evaluate(predictions=ROWS | {"w": [1, 1, 1, 1234]}, metrics="mae", weight_by="w")
    result.save_report(tmp_path / "report.html")
    for shown in (str(result), (tmp_path / "report.html").read_text()):
        assert all(words in shown for words in ("effective users", "1,234", "Each test row counts as much as"))
        assert "are not weighted" in " ".join(shown.split())
