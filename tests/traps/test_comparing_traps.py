"""Comparisons that must be neither refused nor left open."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import recgauge
from tests.servers import running_server


def attempts():
    """Learners' attempts at questions, with each row's number among those of its pair, and two models' predictions."""
    random = np.random.default_rng(3)
    pairs = [(user, item) for user in random.choice(9000, 40) for item in random.choice(700, random.integers(1, 6))]
    rows = random.permutation([pair for pair in pairs for _ in range(random.integers(1, 5))])
    attempt = np.array([(rows[:at] == row).all(axis=1).sum() for at, row in enumerate(rows)])
    log = {"user": rows[:, 0], "item": rows[:, 1], "rating": random.integers(0, 2, len(rows))}
    return log, attempt, random.random(len(rows)), random.random(len(rows))


@pytest.mark.parametrize("with_test", [False, True])
@pytest.mark.parametrize("old_skips", [None, 1])
def test_predictions_with_their_own_rating_and_repeated_pairs(gauge, with_test, old_skips):
    log, attempt, old, new = attempts()
    old, new = np.where(attempt == old_skips, np.nan, old), np.where(attempt == 0, np.nan, new)
    by_item = np.argsort(log["item"], kind="stable")
    predictions = {
        "old": {**log, "prediction": old},
        "new": {name: values[by_item] for name, values in {**log, "prediction": new}.items()},
    }
    result = gauge.compare(predictions=predictions, test=log if with_test else None, metrics="mae")
    both = ~np.isnan(old + new)
    for name, predicted in (("old", old), ("new", new)):
        assert result.systems[name]["mae"].value == pytest.approx(np.abs(predicted - log["rating"])[both].mean())


@pytest.mark.slow
def test_repeated_pairs_are_matched_by_location(tmp_path):
    log, attempt, old, new = attempts()
    for name, predicted in (("old", old), ("new", np.where(attempt, new, np.nan))):
        pq.write_table(pa.table({**log, "prediction": predicted}), tmp_path / name, row_group_size=30)
    flags = (f"--data-root={tmp_path}", "--partition-rows=60")
    with running_server(*flags) as server, recgauge.Client(server.address) as gauge:
        located = {name: recgauge.Location(tmp_path / name) for name in ("old", "new")}
        result = gauge.compare(predictions=located, metrics="mae")
    assert result.systems["old"]["mae"].value == pytest.approx(np.abs(old - log["rating"])[attempt > 0].mean())


def test_repeated_pairs_are_matched_when_each_model_skips_another_copy(gauge):
    log = {"user": list("uuuvv"), "item": list("aaabc"), "rating": [1, 1, 1, 0, 1]}
    old, new = [np.nan, 0.1, 0.5, 0.5, 0.5], [0.9, np.nan, 0.75, 0.25, 0.75]
    predictions = {"old": {**log, "prediction": old}, "new": {**log, "prediction": new}}
    assert gauge.compare(predictions=predictions, metrics="mae").differences[0].value == pytest.approx(0.25 - 0.5)


def test_repeated_pairs_are_matched_with_the_baselines_too(gauge):
    log, attempt, old, new = attempts()
    predictions = {"old": {**log, "prediction": old}, "new": {**log, "prediction": np.where(attempt, new, np.nan)}}
    train = {"user": log["user"][:4], "item": [901, 902, 903, 904], "rating": [1, 1, 1, 0]}
    result = gauge.compare(predictions=predictions, train=train, baselines=True, metrics="mae")
    expected = np.abs(0.75 - log["rating"])[attempt > 0].mean()
    assert result.systems["global_mean"]["mae"].value == pytest.approx(expected)


def test_copies_that_cannot_be_told_apart_are_refused_with_a_cure(gauge):
    log, attempt, old, new = attempts()
    later = {name: values[attempt > 0] for name, values in {**log, "prediction": new}.items()}
    with pytest.raises(recgauge.InvalidInput, match="with NaN where a model has no prediction"):
        gauge.compare(predictions={"old": {**log, "prediction": old}, "new": later}, metrics="mae")


@pytest.mark.parametrize("method", ["closed_form", "paired_t", "randomisation"])
@pytest.mark.parametrize("metric", ["mae", "rmse(average=user)"])
def test_identical_predictions_with_mae_and_a_threshold_are_equivalent(gauge, metric, method):
    log, _, predicted, _ = attempts()
    same = {name: {**log, "prediction": predicted} for name in ("old", "new")}
    (found,) = gauge.compare(predictions=same, metrics=metric, threshold=0.001, method=method).differences
    assert found.verdict == "equivalent"
    assert found.sentence.endswith("no user differs.")
    assert gauge.compare(predictions=same, metrics=metric, method=method).differences[0].verdict == "inconclusive"


def test_two_systems_that_miss_nearly_everyone_are_not_shown_to_be_equivalent(gauge):
    users = list(range(100, 130))
    test = {"user": users, "item": [1] * 30}
    lists = {name: {"user": users, "item": [1] + [miss] * 29} for name, miss in (("old", 2), ("new", 3))}
    (found,) = gauge.compare(test=test, recommendations=lists, metrics="dcg@1", threshold=0.001).differences
    assert (found.value, found.verdict) == (0, "inconclusive")


@pytest.mark.slow
def test_a_location_for_each_group_of_an_experiment(tmp_path):
    paths = {"A": tmp_path / "a.parquet", "B": tmp_path / "b.parquet"}
    pq.write_table(pa.table({"user": [11, 52, 52, 37], "spend": [1.0, 2.0, 3.0, 0.0]}), paths["A"])
    pq.write_table(pa.table({"user": [48, 95, 60], "spend": [4.0, 9.0, 2.0]}), paths["B"])
    located = {group: recgauge.Location(path) for group, path in paths.items()}
    with running_server(f"--data-root={tmp_path}") as server, recgauge.Client(server.address) as gauge:
        by_path, *others = (
            gauge.compare_experiment(log, metrics="spend", control="A", assignment="random").differences[0]
            for log in (paths, located, {**paths, "B": located["B"]})
        )
    assert by_path.value == pytest.approx(15 / 3 - 6 / 3)
    assert [each.display for each in others] == [by_path.display] * 2


@pytest.mark.parametrize("column", ["count", "mean", "variance"])
@pytest.mark.parametrize("fault", ["NaN", "", "inf", "pending"])
def test_aggregates_with_a_nan_in_a_metric_that_was_not_asked_for(gauge, tmp_path, column, fault):
    faulty = ",".join({"count": "900", "mean": "3", "variance": "2", column: fault}.values())
    rows = ["group,metric,count,mean,variance", "A,dwell,900,3,2", "A,clicks,900,1.5,4", f"B,dwell,{faulty}"]
    (tmp_path / "sums.csv").write_text("\n".join([*rows, "B,clicks,910,2.0,4"]))
    given = {"aggregates": tmp_path / "sums.csv", "assignment": "random", "control": "A"}
    assert gauge.compare_experiment(metrics="clicks", **given).differences[0].value == pytest.approx(0.5)
    with pytest.raises(recgauge.InvalidInput) as refusal:
        gauge.compare_experiment(metrics="dwell", **given)
    assert (refusal.value.column, refusal.value.row) == (column, 3)
