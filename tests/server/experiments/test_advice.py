"""Advice fits the data, and an option of the other design is named as such."""

import grpc
import numpy as np
import pytest

import recgauge
from recgauge.v1 import compare_pb2
from tests.server.checks.experiment_logs import finding
from tests.server.experiments.logs import log_of

RANDOM = np.random.default_rng(8)
AMOUNTS = RANDOM.lognormal(3, 1, (2, 2000))
REVENUE = AMOUNTS * (RANDOM.random((2, 2000)) < 0.08)


def advice(run, values, metric="y"):
    return finding(run(log_of(A=values[0], B=values[1]), metric), "skewed_outcome").message.partition("ask for ")[2]


def test_a_median_is_advised_only_if_it_is_not_zero(run):
    assert advice(run, AMOUNTS) == "median(y) or log1p(y)."
    assert advice(run, [AMOUNTS[0], REVENUE[1]]).startswith("mean(y,cap_at=")
    cap = float(f"{np.quantile(REVENUE[REVENUE > 0], 0.95):.2g}")
    assert advice(run, REVENUE) == f"mean(y,cap_at={cap}) or log1p(y)."


def test_a_logarithm_is_advised_only_if_every_outcome_has_one(run):
    assert advice(run, AMOUNTS - 5) == "median(y)."
    assert advice(run, -REVENUE) == "mann_whitney(y)."


def test_the_advice_keeps_the_rule_for_a_users_rows(run):
    assert advice(run, AMOUNTS, "mean(y, per_user=max)") == "median(y,per_user=max) or log1p(y,per_user=max)."


def test_the_advice_keeps_cuped_where_the_metric_takes_it(run):
    def advised(values):
        log = {"user": np.arange(4000), "group": np.repeat(["A", "B"], 2000), "y": values.ravel()}
        result = run({**log, "x": np.arange(4000) % 5}, "mean(y, cuped=x)")
        return finding(result, "skewed_outcome").message.partition("ask for ")[2]

    cap = float(f"{np.quantile(REVENUE[REVENUE > 0], 0.95):.2g}")
    assert advised(AMOUNTS) == "median(y) or log1p(y,cuped=x)."
    assert advised(REVENUE) == f"mean(y,cap_at={cap},cuped=x) or log1p(y,cuped=x)."


def test_the_main_caveat_names_the_metric_once(run):
    assert "Main caveat. y is far from normal" in str(run(log_of(A=AMOUNTS[0], B=AMOUNTS[1]), "y"))


@pytest.mark.parametrize("option", [{"list_by": "request"}, {"resamples": 500}, {"test": "test.csv"}])
def test_the_client_names_an_offline_option(run, option):
    with pytest.raises(recgauge.InvalidInput, match=f"{next(iter(option))} is an option of a comparison on one test"):
        run(log_of(A=[1, 2], B=[3, 5]), **option)


def test_an_offline_method_is_named_as_such(run):
    with pytest.raises(recgauge.InvalidInput, match="randomisation is a method of a comparison on one test set"):
        run(log_of(A=[1, 2], B=[3, 5]), method="randomisation")


def test_the_command_names_an_offline_flag(cli):
    ended = cli("compare", "--experiment", "log.csv", "--assignment", "random", "-m", "y", "--list-by", "request")
    assert ended.returncode == 2
    assert "--list-by is an option of a comparison on one test set" in ended.stderr


def test_the_service_names_an_offline_field(stub):
    request = compare_pb2.CompareRequest(experiment={"assignment": "random"}, shared={"replicate_by": "seed"})
    with pytest.raises(grpc.RpcError, match="replicate_by is an option of a comparison on one test set"):
        stub.Compare(request)
