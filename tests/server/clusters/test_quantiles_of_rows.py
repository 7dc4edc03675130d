"""`quantile(x, p, over=rows)`, through the server."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import special, stats

import recgauge
from tests.server.checks.experiment_logs import finding, run
from tests.server.clusters.test_clusters import RIDES, groups_of, jackknife
from tests.server.clusters.worlds import requests

P95 = "quantile(ms, 0.95, over=rows)"
LOG = requests(np.random.default_rng(1), effect=1.5)


def test_it_is_the_quantile_of_the_rows_with_woodruffs_bounds_by_user(gauge):
    result = run(gauge, LOG, P95, lower_is_better="ms")
    for name, own in groups_of(LOG).items():
        found, quantile = result.systems[name][P95], own.ms.quantile(0.95)
        assert (found.value, found.users, found.rows) == (approx(quantile), own.user.nunique(), len(own))
        error = jackknife(own.assign(under=own.ms <= quantile), "user", lambda kept: kept.under.mean())
        step = stats.t.ppf(0.975, found.degrees_of_freedom) * error / (0.95 * 0.05)
        shares = [(own.ms <= end).mean() for end in (found.low, found.high)]
        assert shares == approx(special.expit(special.logit(0.95) + np.array([-step, step])), abs=2 / len(own))
    (difference,) = result.differences
    assert (difference.verdict, difference.test, difference.users) == ("worse", "woodruff", 400)
    assert difference.chance_to_win < 0.025 and not result.findings


def test_it_can_be_a_guardrail(gauge):
    assert run(gauge, LOG, None, guardrails={P95: "5%"}, lower_is_better="ms").decision.action == "reject"


def test_with_clusters_the_errors_are_by_cluster(gauge):
    (difference,) = run(gauge, RIDES, "median(y, over=rows)", cluster_by="period").differences
    a, b = (own.y.median() for own in groups_of(RIDES).values())
    assert (difference.value, difference.users) == (approx(b - a), 56)


def test_rows_without_a_value_and_users_in_both_groups_are_left_out(gauge):
    frame = pd.DataFrame(LOG)
    frame.loc[::7, "ms"] = np.nan
    frame.loc[1, "group"] = "A" if frame.group[1] == "B" else "B"
    kept = frame[(frame.user != frame.user[1]) & (frame.group == "A")]
    found = run(gauge, frame, P95, missing="drop").systems["A"][P95]
    assert (found.value, found.rows) == (approx(kept.ms.quantile(0.95)), kept.ms.count())
    assert found.rows + found.rows_skipped == (frame.group == "A").sum()


def test_without_users_each_row_stands_alone(gauge):
    alone = {name: LOG[name] for name in ("group", "ms")}
    one, other = run(gauge, alone, [P95, "quantile(ms, 0.95)"]).differences
    assert (one.low, one.high, one.p_value) == (other.low, other.high, other.p_value)


def test_a_quantile_of_totals_of_latency_is_told_of_it(gauge):
    advised = "quantile(ms,0.95,over=rows)"
    assert advised in finding(run(gauge, LOG, "quantile(ms, 0.95)"), "rows_summed").message
    assert not run(gauge, LOG, advised).findings


@pytest.mark.parametrize(
    ("metric", "words"),
    [
        ("median(ms, over=events)", "over is users or rows"),
        ("median(ms, over=rows, per_user=max)", "leave out per_user"),
        ("mean(ms, over=rows)", r"write ratio\(x\)"),
    ],
)
def test_a_misuse_is_refused(gauge, metric, words):
    with pytest.raises(recgauge.InvalidInput, match=words):
        run(gauge, LOG, metric)
