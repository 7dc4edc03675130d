"""The estimators' values and intervals, against Open Bandit Pipeline and against the formulas written out."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.server.policies.worlds import by_formula, shop, with_terms

LOG, LOGGER, POLICY, PREDICTIONS = shop()
ROWS = with_terms(LOG, POLICY, PREDICTIONS)


def compare(gauge, log=LOG, policy=POLICY, **options):
    return gauge.compare_policies(log, policies={"new": policy}, **{"metrics": "click", **options})


def values(result):
    return {name: each.value for name, each in result.estimators["new"]["click"].items()}


@pytest.mark.parametrize("log", ["random_men.csv", "bts_men.csv"])
def test_the_open_bandit_estimates_are_matched_from_the_files_as_they_are(gauge, data, log):
    folder = data / "open-bandit"
    (expected,) = [each for name, each in json.loads((folder / "expected.json").read_text()).items() if log in name]
    thompson, uniform = folder / "bts_men_policy.csv", {"item": np.arange(34), "probability": np.full(34, 1 / 34)}
    policy = thompson if log == "random_men.csv" else uniform
    result = compare(gauge, folder / log, policy, predictions=thompson, estimator="snips")
    weights, snips = result.diagnostics["new"], result.systems["new"]["click"]
    assert [snips.low, snips.high] == pytest.approx(expected.pop("snips_interval_by_methods_md"), abs=1e-9)
    found = values(result) | {"mean_weight": weights.mean_weight, "effective_rows": weights.effective_rows}
    assert found == pytest.approx(expected, abs=1e-9)


def test_five_estimators_follow_their_formulas_and_predictions_make_sndr_the_default(gauge):
    result = compare(gauge, predictions=PREDICTIONS)
    assert values(result) == pytest.approx(by_formula(ROWS))
    assert result.differences[0].value == pytest.approx(by_formula(ROWS)["sndr"] - LOG.click.mean())
    assert result.diagnostics["new"].largest_weight == pytest.approx(ROWS.w.max())
    assert compare(gauge).options["estimator"] == "snips"


def test_a_policys_own_predicted_rewards_serve_if_no_others_are_sent(gauge):
    policy = POLICY.merge(PREDICTIONS).rename(columns={"prediction": "predicted_reward"})
    assert values(compare(gauge, policy=policy)) == pytest.approx(by_formula(ROWS))


@pytest.mark.parametrize("unit", ["user", "household"])
def test_a_difference_has_the_padded_jackknife_interval_over_clusters(gauge, unit):
    result = compare(gauge, predictions=PREDICTIONS, cluster_by=unit if unit != "user" else None)
    without = [ROWS[ROWS[unit] != each] for each in set(ROWS[unit])]
    error = np.std([by_formula(rows)["sndr"] - rows.click.mean() for rows in without]) * np.sqrt(len(without) - 1)
    centre = np.average(ROWS.click - ROWS.q, weights=ROWS.w)
    moves = [ROWS.w * (b - ROWS.q - centre) / ROWS.w.sum() - (b - ROWS.click.mean()) / len(ROWS) for b in (0, 1)]
    rises = np.concatenate(moves).clip(min=0)
    up, found = (rises**3).sum() / (rises**2).sum(), result.differences[0]
    margin = stats.t.ppf(0.975, found.degrees_of_freedom) * error
    assert (found.standard_error, found.users) == (pytest.approx(error), len(without))
    assert found.high == pytest.approx(found.value + up + np.hypot(margin, 1.959964 * up))
    assert result.systems["new"]["click"].users == 60


def test_position_based_weighs_by_exposure_and_is_per_request(gauge):
    def exposure(table):
        return (table.probability * table.position.map({1: 1, 2: 0.4})).groupby([table.user, table.item]).sum()

    rows = LOG.merge((exposure(POLICY) / exposure(LOGGER)).rename("w").reset_index())
    result = compare(gauge, logger=LOGGER, predictions=PREDICTIONS, position_bias=[1, 0.4])
    expected = (rows.w * rows.click).sum() / LOG.request.nunique()
    assert values(result) == pytest.approx(by_formula(ROWS) | {"position_based": expected})
    assert result.differences[0].value == pytest.approx(expected - 2 * LOG.click.mean())


def test_clipping_caps_the_weights_and_says_how_much_it_removed(gauge):
    result, clipped = compare(gauge, clip=4, estimator="ips"), ROWS.w.clip(upper=4)
    assert result.systems["new"]["click"].value == pytest.approx((clipped * ROWS.click).mean())
    assert result.diagnostics["new"].clipped_share == pytest.approx(1 - clipped.sum() / ROWS.w.sum())
    assert [each.severity for each in result.findings if each.code == "weight_clipped"] == ["note"]
    assert compare(gauge, clip=1).differences[0].verdict == "withheld"


@pytest.mark.parametrize("top", [0, 1])
def test_plain_lists_in_every_form_are_a_probability_of_one_on_a_match(gauge, top):
    users = LOG.user.unique()
    lists = pd.DataFrame({"user": users.repeat(3), "item": [42, 13, 907] * 60, "rank": [1, 2, 3] * 60})
    matches = LOG.merge(lists.rename(columns={"rank": "position"}))
    forms = {
        "ranks": lists[::-1],
        "scores": lists.assign(score=-lists["rank"]).drop(columns="rank")[::-1],
        "rows": lists.drop(columns="rank"),
        "positions": lists.assign(position=lists["rank"] - 1 + top).drop(columns="rank"),
        "dict": {int(user): [42, 13, 907] for user in users},
        "cells": pd.DataFrame({"user": users, "items": [[42, 13, 907]] * 60}),
        "everyone": {"item": ["42", "13"], "rank": [1, 2]},
    }
    log = LOG.assign(position=LOG.position - 1 + top)
    result = gauge.compare_policies(log, policies=forms, metrics="click", estimator="ips")
    expected = (matches.click / matches.propensity).sum() / len(LOG)
    assert [result.systems[name]["click"].value for name in forms] == pytest.approx([expected] * len(forms))


def test_a_segment_is_valued_as_a_log_of_its_own(gauge):
    result = compare(gauge, segment_by="device")
    views = result.differences[0].views
    assert "stands out" not in str(result)
    assert [view.name for view in views] == ["desk", "phone"]
    for view in views:
        alone = compare(gauge, LOG[LOG.device == view.name]).differences[0]
        assert (view.value, view.low, view.high) == pytest.approx((alone.value, alone.low, alone.high))


def test_the_logger_as_a_policy_does_not_differ_from_itself(gauge):
    same = LOGGER.astype({"probability": "float32"})
    found = compare(gauge, policy=same, estimator="ips").differences[0]
    assert (found.value, found.p_value) == (pytest.approx(0, abs=1e-7), 1)


def test_the_loggers_table_gives_the_propensities_that_the_log_lacks(gauge):
    result = compare(gauge, LOG.drop(columns="propensity"), logger=LOGGER)
    assert values(result)["ips"] == pytest.approx(by_formula(ROWS)["ips"])


@pytest.mark.slow
@pytest.mark.parametrize("has_users", [True, False])
def test_a_log_by_location_gives_the_same_reply(gauge, by_location, has_users):
    log, options = LOG, {"logger": LOGGER, "predictions": PREDICTIONS, "position_bias": [1, 0.4]}
    policy = POLICY
    if not has_users:
        log, policy, options = LOG.drop(columns=["user", "request"]), {"item": [42, 13]}, {"clip": 9}
    options |= {"policies": {"new": policy}, "metrics": ["click", "revenue"], "segment_by": "device"}
    whole, batched = gauge.compare_policies(log, **options), by_location("compare_policies", {"log": log}, **options)
    assert len(log) > 3000
    pd.testing.assert_frame_equal(batched.to_frame(), whole.to_frame(), rtol=1e-9)
    assert vars(batched.diagnostics["new"]) == pytest.approx(vars(whole.diagnostics["new"]))
    assert batched.reply.provenance.tables == whole.reply.provenance.tables
