"""Aggregates that come as users and conversions, or as dated snapshots."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import recgauge
from tests.server.experiments.logs import fired

RATES = {"group": ["A", "B"], "users": [5000, 5100], "conversions": [250, 320]}


def snapshots(rates_of_b, users=20_000):
    """Running totals of a test that gets so many users a day in each group, where A converts 10%."""
    rows = [
        (f"2026-03-{day + 1:02}", group, users * (day + 1), round(users * sum(rates[: day + 1])))
        for group, rates in {"A": [0.1] * len(rates_of_b), "B": rates_of_b}.items()
        for day in range(len(rates))
    ]
    return pd.DataFrame(rows, columns=["date", "group", "users", "conversions"]).sample(frac=1, random_state=0)


def test_users_and_conversions_give_the_t_test_of_the_zeros_and_ones(run):
    a, b = (np.arange(users) < ones for users, ones in zip(RATES["users"], RATES["conversions"], strict=True))
    expected = stats.ttest_ind(1.0 * b, 1.0 * a, equal_var=False)
    (difference,) = run(metrics=None, aggregates=RATES).differences
    assert (difference.metric, difference.p_value) == ("conversions", approx(expected.pvalue))
    assert (difference.low, difference.high) == approx(tuple(expected.confidence_interval()))


@pytest.mark.parametrize("conversions", [5101, -1, 0.06])
def test_conversions_that_cannot_count_users_are_refused(run, conversions):
    with pytest.raises(recgauge.InvalidInput, match=r"row 2.*from 0 to the group's users"):
        run(aggregates=RATES | {"conversions": [250, conversions]})


def test_each_snapshot_is_the_always_valid_look_of_its_date_and_the_last_decides(run):
    table = snapshots([0.12, 0.11, 0.1, 0.12])
    (difference,) = run(aggregates=table).differences
    assert difference.sentence == run(aggregates=table[table.date == "2026-03-04"]).differences[0].sentence
    assert [point.date for point in difference.over_time.cumulative] == sorted(set(table.date))
    for point in difference.over_time.cumulative:
        (look,) = run(aggregates=table[table.date == point.date], always_valid=True, planned_users=160_000).differences
        assert (point.value, point.low, point.high) == approx((look.value, look.low, look.high))


def test_an_effect_that_later_users_lack_is_found(run):
    result = run(aggregates=snapshots([0.13, 0.13, 0.11, 0.1, 0.1, 0.1]))
    test = result.differences[0].over_time.fading
    assert fired(result)["effect_fades"] == "warning"
    assert (test.early.value, test.late.value, test.early_period) == (approx(0.03), approx(0.0025), "up to 2026-03-02")
    assert "effect_fades" in run(aggregates=snapshots([0.13] * 6)).passed


def test_snapshots_of_the_same_users_have_a_band_but_no_test_of_fading(run):
    result = run(aggregates=snapshots([0.12] * 3).assign(users=90_000))
    assert len(result.differences[0].over_time.cumulative) == 3
    assert "too few users came" in result.not_run["effect_fades"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda table: table.assign(users=np.where(table.date == "2026-03-03", 30_000, table.users)), "running totals"),
        (lambda table: table.assign(conversions=1000 - table.date.str[-1].astype(int)), "998 conversions on"),
        (lambda table: table.drop(4), '"B" has 0 rows for "y" on 2026-03-02'),
        (lambda table: pd.concat([table, table[:1]]), "has 2 rows"),
        (lambda table: table.assign(date=table.date.str[-1].astype(int)), "Write each as 2026-03-01"),
    ],
)
def test_rows_that_are_no_snapshots_are_refused(run, change, words):
    with pytest.raises(recgauge.InvalidInput, match=words):
        run(aggregates=change(snapshots([0.1] * 3)))


def test_a_date_beside_one_row_for_each_group_is_not_read(run):
    assert run(aggregates=RATES | {"date": ["soon", "later"]}).differences[0].over_time is None
