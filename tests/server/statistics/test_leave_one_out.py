"""The closed forms agree with really leaving each user out and calculating again."""

import dataclasses

import numpy as np
import pytest

from recgauge_server.statistics import sums
from tests.server.statistics.shapes import SHAPES, clustered_rows, ratio_of_sums, user_values

FIRST_ORDER = ["auc", "spearman"]
EXACT = [name for name in SHAPES if name not in FIRST_ORDER]


def tied_rows(users, items=300):
    """Predictions are coarse, so that there are ties in x, in y and in both."""
    rows = clustered_rows(np.random.default_rng(11), users, items, spread=0.6)
    probability = np.clip(rows.probability.round(1), 0.05, 0.95)
    return dataclasses.replace(rows, predicted=rows.predicted.round(1), probability=probability)


def refits(value_of, rows, users):
    return value_of(rows) - np.array([value_of(rows[rows.user != user]) for user in users])


def values_within(reference, rows, groups):
    return np.array([reference(rows[groups == group]) for group in np.unique(groups)])


@pytest.mark.parametrize("name", SHAPES)
@pytest.mark.parametrize("average", ["global", "user", "item"])
def test_the_value_is_the_mean_over_the_groups_where_it_is_defined(name, average):
    rows, shape = tied_rows(40, items=60), SHAPES[name]
    groups = {"global": np.zeros(len(rows.user)), "user": rows.user, "item": rows.item}[average]
    values = values_within(shape.reference, rows, groups)
    fit = shape.sample(rows, average).fit
    assert fit.value == pytest.approx(np.nanmean(values), abs=1e-12)
    if average != "global":
        assert fit.details[f"{average}s_undefined"] == np.isnan(values).sum()


@pytest.mark.parametrize("name", EXACT)
def test_exact_contributions_equal_refits(name):
    rows, shape = tied_rows(40), SHAPES[name]
    fit = shape.sample(rows).fit
    assert fit.users.tolist() == list(range(40))
    assert fit.influence == pytest.approx(refits(shape.reference, rows, fit.users), abs=1e-9)


@pytest.mark.parametrize("name", FIRST_ORDER)
def test_first_order_contributions_are_within_three_percent_of_refits(name):
    rows, shape = tied_rows(200), SHAPES[name]
    expected = refits(shape.reference, rows, range(200))
    assert np.linalg.norm(shape.sample(rows).fit.influence - expected) < 0.03 * np.linalg.norm(expected)


@pytest.mark.parametrize("name", EXACT)
def test_per_item_contributions_equal_refits_even_when_items_drop_out(name):
    rows, shape = tied_rows(15, items=25), SHAPES[name]
    assert (np.bincount(rows.item) == 1).any()
    fit = shape.sample(rows, "item").fit
    influence = np.zeros(15)
    influence[fit.users] = fit.influence
    expected = refits(lambda kept: np.nanmean(values_within(shape.reference, kept, kept.item)), rows, range(15))
    assert influence == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("name", FIRST_ORDER)
def test_first_order_per_item_contributions_approach_refits_when_items_have_many_rows(name):
    rows, shape = tied_rows(150, items=4), SHAPES[name]
    fit = shape.sample(rows, "item").fit
    expected = refits(lambda kept: np.nanmean(values_within(shape.reference, kept, kept.item)), rows, fit.users)
    assert np.corrcoef(fit.influence, expected)[0, 1] > 0.98
    assert fit.influence.std() == pytest.approx(expected.std(), rel=0.1)


def test_per_user_contributions_equal_refits_and_skip_undefined_users():
    fit = user_values([1, np.nan, 2, 6]).fit
    assert fit.users.tolist() == [0, 2, 3]
    assert fit.influence == pytest.approx([3 - 4, 3 - 3.5, 3 - 1.5])


def test_contributions_to_a_ratio_of_sums_equal_refits():
    fit = ratio_of_sums(np.array([1.0, 0, 3]), np.array([2.0, 3, 5])).fit
    assert fit.influence == pytest.approx([4 / 10 - 3 / 8, 4 / 10 - 4 / 7, 4 / 10 - 1 / 5])


def test_correlation_survives_a_large_common_offset():
    rows, shape = tied_rows(40), SHAPES["pearson"]
    shifted = dataclasses.replace(rows, rating=rows.rating + 1e9)
    assert shape.sample(shifted).fit.influence == pytest.approx(refits(shape.reference, rows, range(40)), abs=1e-9)


def test_binned_contributions_equal_refits_when_made_in_batches(monkeypatch):
    monkeypatch.setattr(sums, "_ENTRIES_AT_ONCE", 35)
    rows, shape = tied_rows(40), SHAPES["calibration_error"]
    assert shape.sample(rows).fit.influence == pytest.approx(refits(shape.reference, rows, range(40)), abs=1e-9)
