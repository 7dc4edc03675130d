import re

import numpy as np
import pytest

from tests.server.checks.experiment_logs import by_group, events_log, finding, run, users_log

CAP, IMBALANCE = "cap_erases_outcome", "covariate_imbalance"
LOG, RANDOM = users_log(1, users=2000), np.random.default_rng(2)
SPARSE = (RANDOM.random(2000) < 0.04) * RANDOM.lognormal(3, 0.5, 2000)
EVENTS, OWNER, _ = events_log(3)


@pytest.mark.parametrize(
    ("log", "metric"),
    [
        (LOG | {"gmv": SPARSE}, "mean(gmv, cap=0.95)"),
        (by_group(LOG | {"tips": SPARSE}), "log1p(tips, cap=0.9)"),
        (LOG | {"seats": 1 + np.ceil(SPARSE / 10)}, "log(seats, cap=0.8)"),
        (LOG | {"net": SPARSE - 2.5}, "mean(net, cap=0.5)"),
        (EVENTS | {"refund": RANDOM.random(len(OWNER)) < 0.01}, "mean(refund, cap=0.9)"),
        (LOG | {"gmv": SPARSE}, "mean(gmv, cap_at=0)"),
    ],
)
def test_a_cap_at_the_least_outcome_is_warned_of_and_the_advised_one_works(gauge, log, metric):
    found = finding(run(gauge, log, metric), CAP)
    assert (found.severity, found.subject) == ("warning", metric)
    advised = re.search(r"such as (cap_at=.*)\.$", found.message)[1]
    result = run(gauge, log, re.sub(r"cap(_at)?=[\d.]+", advised, metric))
    assert CAP in result.passed
    assert result.differences[0].p_value is not None


@pytest.mark.parametrize(("values", "cap"), [(SPARSE, 0.99), (LOG["y"], 0.5), (np.zeros(2000), 0.9)])
def test_a_cap_that_erases_nothing_passes(gauge, values, cap):
    assert CAP in run(gauge, LOG | {"y": values}, f"mean(y, cap={cap})").passed


def shifted(header, gap, groups=("A", "B")):
    """A covariate that is `gap` standard deviations higher in the last group, and otherwise alike in all."""
    group = np.repeat(groups, 8000)
    covariate = np.tile(np.random.default_rng(4).normal(size=8000), len(groups)) + np.where(group == groups[-1], gap, 0)
    y = 10 + covariate + np.random.default_rng(5).normal(size=len(group))
    return {"user": np.arange(len(group)) * 31, "group": group, header: covariate, "y": y, "n": np.full(len(group), 2)}


@pytest.mark.parametrize(
    ("log", "header", "metric"),
    [
        (shifted("pre", 0.07), "pre", "mean(y, cuped=pre)"),
        (shifted("visits_7d", -0.06), "visits_7d", "log(y, cuped=visits_7d)"),
        (by_group(shifted("x0", 0.08)), "x0", "ratio(y, n, cuped=x0)"),
        (shifted("History", 0.07, ("A", "B", "C")), "History", "mean(y, cuped=History)"),
    ],
)
def test_any_sure_imbalance_in_a_covariate_of_cuped_is_warned_of(gauge, log, header, metric):
    found = finding(run(gauge, log, metric), IMBALANCE)
    assert (found.severity, found.subject) == ("warning", header)
    assert "Leave out cuped=" in found.message
    without = run(gauge, log, metric.replace(f", cuped={header}", ""), covariates=header)
    assert IMBALANCE in without.passed
    assert without.differences[-1].verdict in ("better", "worse")


@pytest.mark.parametrize("gap", [0, 0.04])
def test_a_covariate_of_cuped_may_differ_by_chance(gauge, gap):
    assert IMBALANCE in run(gauge, shifted("pre", gap), "mean(y, cuped=pre)").passed
