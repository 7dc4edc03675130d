"""A program written against the released SDK. Never edit it to suit a change in recgauge."""

import asyncio
import json
from math import sqrt

import grpc
import numpy as np
import pytest
from pytest import approx
from tables import LISTS, LOG, OTHER_LISTS, PREDICTIONS, TEST, TRAIN, USERS, lists

import recgauge
from recgauge.v1 import service_pb2_grpc, transfer_pb2

# Forty users each want item a. "old" shows it to 10 of them, and "new" to those and 20 more.
WANTED = {"user": [f"u{user}" for user in range(40)], "item": ["a"] * 40}
SYSTEMS = {
    name: lists(**{f"u{user}": "a" if user < hits else "b" for user in range(40)})
    for name, hits in (("old", 10), ("new", 30))
}


@pytest.fixture
def shows(tmp_path):
    """Says whether a result holds these words when it is printed, exported and drawn."""

    def check(result, words):
        result.save_report(tmp_path / "report.html")
        page = (tmp_path / "report.html").read_text(encoding="utf-8")
        assert json.loads(result.to_json()) == result.to_dict()
        assert len(result.to_csv().splitlines()) > 1
        assert "tabular" in result.to_latex()
        return all(words in text for text in (repr(result), result.to_markdown(), page))

    return check


def test_lists_are_evaluated(gauge, shows):
    metrics = ["mrr@3", "precision@3", "recall@3"]
    result = gauge.evaluate(
        test=TEST, train=TRAIN, users=USERS, recommendations=LISTS, metrics=metrics, segment_by="plan", per_user=True
    )
    assert [result[metric].value for metric in metrics] == approx([1.5 / 4, 1 / 4, 2 / 4])
    mrr = result["mrr@3"]
    assert mrr.low < mrr.value < mrr.high
    assert (mrr.name, mrr.k, mrr.users, mrr.users_zeroed, mrr.higher_is_better) == ("mrr", 3, 4, 1, True)
    assert mrr.per_user == {"ann": 1, "bob": 0.5, "cy": 0, "di": 0}
    assert {each.segment: each.value for each in mrr.segments} == {"paid": 0.75, "free": 0}
    assert {each.code: each.severity for each in result.findings}["users_without_recommendations"] == "warning"
    assert "train_test_overlap" in result.passed
    assert "future_leakage" in result.not_run
    assert shows(result, "precision@3")


def test_predictions_are_evaluated_beside_baselines(gauge, shows):
    result = gauge.evaluate(test=TEST, train=TRAIN, predictions=PREDICTIONS, metrics=["mae", "rmse"], baselines=True)
    assert (result["mae"].value, result["rmse"].value) == approx((4 / 5, sqrt(6 / 5)))
    assert (result["mae"].rows, result["mae"].rows_skipped) == (5, 1)
    # The mean train rating is 3, which misses the five predicted ratings by 2, 0, 1, 1 and 2.
    assert result.baselines["global_mean"]["mae"].value == approx(6 / 5)
    assert shows(result, "rmse")


def test_a_perturbed_output_gives_a_change(gauge, shows):
    result = gauge.evaluate(test=TEST, recommendations=LISTS, perturbed_recommendations=OTHER_LISTS, metrics="mrr@3")
    change = result.changes["mrr@3"]
    assert (change.before.value, change.after.value, change.value) == approx((1.5 / 4, 2.5 / 4, 1 / 4))
    assert shows(result, "mrr@3")


def test_systems_are_compared_offline(gauge, shows):
    result = gauge.compare(test=WANTED, recommendations=SYSTEMS, metrics="hit_rate@1")
    (each,) = result.differences
    assert (each.system, each.control, each.verdict) == ("new", "old", "better")
    assert (each.value, each.wins, each.ties, each.losses) == (approx(0.5), 20, 20, 0)
    assert result.systems["old"]["hit_rate@1"].value == approx(0.25)
    assert shows(result, "hit_rate@1")


def test_a_leak_withholds_the_verdict(gauge, shows):
    result = gauge.compare(test=WANTED, train=WANTED, recommendations=SYSTEMS, metrics="hit_rate@1")
    assert result.differences[0].verdict == "withheld"
    assert {each.code: each.severity for each in result.findings}["train_test_overlap"] == "severe"
    assert shows(result, "withheld")


def test_own_scores_are_compared(gauge, shows):
    scores = {name: {"user": [1, 2, 3, 4], "joy": joy} for name, joy in (("old", [1, 2, 3, 4]), ("new", [2, 5, 4, 7]))}
    result = gauge.compare(scores=scores, metrics="joy", method="paired_t")
    (each,) = result.differences
    # The differences 1, 3, 1 and 3 have the variance 4/3, and Student's t with 3 degrees of freedom is 3.182446.
    assert (each.value, each.high) == approx((2, 2 + 3.182446 * sqrt(1 / 3)))
    assert shows(result, "joy")


def test_an_experiment_is_judged_from_its_log(gauge, shows):
    bought = [1] * 20 + [0] * 80 + [1] * 50 + [0] * 50
    log = {"user": list(range(200)), "group": ["A"] * 100 + ["B"] * 100, "bought": bought}
    result = gauge.compare_experiment(log, metrics="bought", control="A", assignment="random")
    (each,) = result.differences
    assert (each.value, each.relative.value, each.verdict) == (approx(0.3), approx(1.5), "better")
    assert "sample_ratio_mismatch" in result.passed
    assert shows(result, "bought")


def test_an_experiment_is_judged_from_a_log_for_each_group(gauge):
    logs = {"A": {"user": [1, 2, 3], "spent": [1, 2, 3]}, "B": {"user": [4, 5, 6], "spent": [2, 4, 6]}}
    (each,) = gauge.compare_experiment(logs, metrics="spent", control="A", assignment="random").differences
    assert (each.system, each.value, each.verdict) == ("B", approx(2), "inconclusive")


def test_an_experiment_is_judged_from_aggregates(gauge, shows):
    table = {"group": ["A", "B"], "metric": ["spent"] * 2, "count": [100, 100], "mean": [10, 8], "variance": [8, 8]}
    result = gauge.compare_experiment(aggregates=table, control="A", assignment="random", method="welch")
    (each,) = result.differences
    assert (each.value, each.standard_error, each.degrees_of_freedom) == approx((-2, sqrt(16 / 100), 198))
    assert each.verdict == "worse"
    assert shows(result, "spent")


def test_an_experiment_is_planned(gauge, shows):
    result = gauge.plan_experiment(standard_deviation=1, difference=0.1)
    # Each group needs 2 * ((1.96 + 0.8416) / 0.1)^2 = 1,570 users, and the t distribution adds a few.
    assert list(result.users_by_group.values()) == approx([1570, 1570], abs=5)
    assert result.users == sum(result.users_by_group.values())
    assert shows(result, f"{result.users:,}")


def test_a_log_is_split_and_its_parts_are_used_by_id(gauge, shows):
    result = gauge.split(LOG, "leave_last", n=1)
    (fold,) = result.folds
    assert (list(fold.train_rows), list(fold.test_rows)) == (list(range(9)), [9, 10, 11])
    assert list(fold.test["item"]) == ["d", "a", "b"]
    scored = gauge.evaluate(
        test=fold.test_id, train=fold.train_id, recommendations=lists(ann="d", bob="a", cy="c"), metrics="hit_rate@1"
    )
    assert scored["hit_rate@1"].value == approx(2 / 3)
    assert shows(result, "leave_last")


def test_a_model_is_cross_validated(gauge):
    def always_two(train, pairs):
        return {"user": pairs["user"], "item": pairs["item"], "prediction": [2] * len(pairs["user"])}

    result = gauge.cross_validate(always_two, LOG, metrics="mae", folds=2)
    assert (result["mae"].value, result["mae"].rows) == (approx((1 + 0 + 1 + 2) / 4), 12)


def test_training_data_is_perturbed(gauge):
    result = gauge.perturb(LOG, "average", target_items=["a"], profiles=2, fillers=1)
    # Each of the two fake users rates the target and one filler.
    assert (len(result.fake_users), len(result.train["user"])) == (2, 12 + 2 * 2)
    assert len(gauge.download(result.train_id)["user"]) == 16
    assert "average" in repr(result)


def test_a_model_is_stress_tested(gauge, shows):
    result = gauge.stress_test(
        lambda train, users: LISTS, TRAIN, test=TEST, kind="drop", strengths=[0, 0.5], metrics="mrr@3"
    )
    assert {strength: each.value for strength, each in result.curve("mrr@3").items()} == {0: 0.375, 0.5: 0.375}
    assert shows(result, "mrr@3")


def test_data_is_simulated(gauge):
    made = gauge.simulate(users=30, items=50, k=4, models={"only": 0.5}, seed=1)
    assert (len(made.users["user"]), len(made.items["item"])) == (30, 50)
    assert len(made.train["user"]) + len(made.test["user"]) == len(made.interactions["user"])
    assert len(made.recommendations["only"]["item"]) == 4 * len(set(made.test["user"]))


def test_a_table_of_several_chunks_comes_back_as_it_was_uploaded(gauge):
    table = {"user": np.arange(400_000), "score": np.arange(400_000) / 4}
    back = gauge.download(gauge.upload(table))
    assert all(np.array_equal(back[name], table[name]) for name in table)


def test_metrics_are_listed(gauge):
    catalog = gauge.list_metrics()
    by_name = {each.name: each for each in catalog.metrics}
    assert (by_name["ndcg"].higher_is_better, list(by_name["ndcg"].needs)) == (True, ["recommendations", "test"])
    # The released client reads the table's name from the words before the comma.
    assert [need.partition(",")[0] for need in by_name["mae"].needs] == ["predictions", "test"]
    assert "rectools" in [each.name for each in catalog.conventions]
    assert catalog.limits["max_folds"] == 1000


def test_the_progress_of_an_unknown_call_is_empty(address):
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        stub = service_pb2_grpc.EvaluationServiceStub(channel)
        assert stub.GetProgress(transfer_pb2.GetProgressRequest(progress_id="0" * 32)).stage == ""


def test_an_error_names_its_place(gauge):
    broken = {**LISTS, "rank": [1, 2, "third", 1, 2, 3, 1, 2, 3]}
    with pytest.raises(recgauge.InvalidInput) as caught:
        gauge.compare(test=TEST, recommendations={"old": LISTS, "new": broken}, metrics="mrr@3")
    error = caught.value
    assert (error.reason, error.table, error.column, error.row) == ("INVALID_VALUE", 'recommendations "new"', "rank", 3)
    assert error.request_id


def test_a_folder_is_passed_by_its_path(gauge, root):
    result = gauge.evaluate(test=root / "test", recommendations=str(root / "lists"), metrics="mrr@3")
    assert result["mrr@3"].value == 0.375


def test_a_file_is_read_with_its_options(gauge, tmp_path):
    (tmp_path / "test.txt").write_text("ann\ta\nbob\tc\n")
    test = recgauge.File(tmp_path / "test.txt", format="tsv", header=["who", "item"])
    result = gauge.evaluate(test=test, recommendations=LISTS, metrics="mrr@3", columns={"test.user": "who"})
    assert result["mrr@3"].value == 0.75


def test_locations_are_evaluated_and_compared(gauge, root, shows):
    test, old, new = (recgauge.Location(root / name) for name in ("test", "lists", "other"))
    result = gauge.evaluate(test=test, recommendations=old, metrics="mrr@3")
    assert result["mrr@3"].value == approx(0.375)
    assert shows(result, "mrr@3")
    compared = gauge.compare(test=test, recommendations={"old": old, "new": new}, metrics="mrr@3")
    assert compared.differences[0].value == approx(0.25)


def test_a_location_is_split_on_the_server(gauge, root):
    (fold,) = gauge.split(recgauge.Location(root / "log"), "temporal", at=10, out=root / "split").folds
    assert isinstance(fold.test_id, recgauge.Location)
    result = gauge.evaluate(test=fold.test_id, recommendations=lists(ann="d", bob="a", cy="c"), metrics="hit_rate@1")
    assert result["hit_rate@1"].value == approx(2 / 3)


def test_the_async_client_evaluates(address):
    async def evaluate():
        async with recgauge.AsyncClient(address, timeout=600) as gauge:
            return await gauge.evaluate(test=TEST, recommendations=LISTS, metrics="mrr@3")

    assert asyncio.run(evaluate())["mrr@3"].value == 0.375
