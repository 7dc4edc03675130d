"""Training runs, against the two-way analysis of variance that defines their share of an interval."""

import numpy as np
import pandas as pd
import pytest

import recgauge

RANDOM = np.random.default_rng(0)
USERS = RANDOM.choice(10**9, 60, replace=False)
TEST = pd.DataFrame({"user": USERS, "item": 7, "rating": 0.0})


def errors(offsets):
    """Each run's absolute error for each user, shaped (runs, users)."""
    return 5 + np.array(offsets)[:, None] + RANDOM.random(60) + RANDOM.random((len(offsets), 60))


def runs_of(errors):
    return [pd.DataFrame({"user": USERS, "item": 7, "prediction": own}) for own in errors]


def components(errors):
    runs, users = errors.shape
    residuals = errors - errors.mean(0) - errors.mean(1)[:, None] + errors.mean()
    residual = np.square(residuals).sum() / ((users - 1) * (runs - 1)) / (users * runs)
    return errors.mean(0).var(ddof=1) / users, errors.mean(1).var(ddof=1) / runs - residual


def test_the_error_adds_the_runs_variance_to_the_users(gauge):
    own = errors([0, 0.3, -0.2, 0.5])
    result = gauge.evaluate(test=TEST, predictions=recgauge.Runs(runs_of(own)), metrics="mae")
    of_users, of_runs = components(own)
    assert result["mae"].value == pytest.approx(own.mean())
    assert result["mae"].standard_error == pytest.approx(np.sqrt(of_users + of_runs))
    assert result["mae"].share_from_runs == pytest.approx(of_runs / (of_users + of_runs))
    assert (result["mae"].users, result["mae"].rows) == (60, 60)
    assert "too_few_runs" in result.passed


def test_a_column_of_seeds_gives_what_a_table_for_each_run_does(gauge):
    runs = runs_of(errors([0, 0.3, -0.2]))
    stacked = pd.concat([run.assign(seed=seed) for seed, run in zip((3, 41, 7), runs, strict=True)]).sample(frac=1)
    one = gauge.evaluate(test=TEST, predictions=stacked, replicate_by="seed", metrics="rmse")["rmse"]
    other = gauge.evaluate(test=TEST, predictions=recgauge.Runs(runs), metrics="rmse")["rmse"]
    assert (one.value, one.low, one.high) == pytest.approx((other.value, other.low, other.high))


def test_a_difference_adds_the_runs_of_each_system_that_has_several(gauge):
    old, new = errors([0]), errors([0.4, 0, -0.3])
    systems = {"old": runs_of(old)[0], "new": recgauge.Runs(runs_of(new))}
    result = gauge.compare(test=TEST, predictions=systems, metrics="mae")
    of_users, of_runs = components(new - old)[0], components(new)[1]
    assert result.differences[0].standard_error == pytest.approx(np.sqrt(of_users + of_runs))
    assert [each.subject for each in result.findings if each.code == "too_few_runs"] == ["old"]


def test_runs_for_different_users_are_refused(gauge):
    first, second = runs_of(errors([0, 0]))
    with pytest.raises(recgauge.InvalidInput, match=f'run 1 serves "{USERS[0]}" where run 2 does not'):
        gauge.evaluate(test=TEST, predictions=recgauge.Runs([first, second[1:]]), metrics="mae")


def test_a_single_run_cannot_pass_for_several(gauge):
    (only,) = runs_of(errors([0]))
    with pytest.raises(recgauge.InvalidInput, match="has only one"):
        gauge.evaluate(test=TEST, predictions=recgauge.Runs([only]), metrics="mae")
    with pytest.raises(recgauge.InvalidInput, match="has only one value"):
        gauge.evaluate(test=TEST, predictions=only.assign(seed=1), replicate_by="seed", metrics="mae")
    copies = gauge.evaluate(test=TEST, predictions=recgauge.Runs([only] * 3), metrics="mae")
    assert any("may be copies of one" in each.message for each in copies.findings)
