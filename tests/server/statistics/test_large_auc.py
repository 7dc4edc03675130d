"""At a size that takes the packed sort and several threads, AUC agrees with mid-ranks from SciPy."""

import numpy as np
import pytest
from scipy import stats

from recgauge_server.arrays import parallel
from recgauge_server.statistics.roc import RocArea
from recgauge_server.statistics.sample import Sample

RANDOM = np.random.default_rng(0)
USER = np.arange(2000, dtype=np.int32).repeat(RANDOM.integers(1, 70, 2000))
ROWS = len(USER)
CHANCE = RANDOM.random(ROWS)
LABEL = RANDOM.random(ROWS) < CHANCE
STEPS = (CHANCE * 5000).astype(np.int64)
SCORES = {
    "distinct": CHANCE,
    "of both signs": np.append([-0.0, 0.0] * 50, stats.norm.ppf(CHANCE[100:])),
    "single precision": CHANCE.astype(np.float32),
    "five values": STEPS // 1000,
    "all tied": np.full(ROWS, 0.5),
    "nearly all tied": np.maximum(CHANCE, 0.9),
    "apart in the last bits only": np.append([-1e99, 1e99], 1 + STEPS[2:] * 2.0**-52),
    "close in many places": np.append(1e-300, 1 + STEPS[1:] / 8192 + RANDOM.integers(3, size=ROWS - 1) * 2.0**-52),
    "the widest whole numbers": np.append([-(2**63), 2**63 - 1], 2**63 - 1 - 5000 + STEPS[2:]),
}


def area(label, score):
    if label.all() or not label.any():
        return np.nan
    positives = label.sum()
    return (stats.rankdata(score)[label].sum() - positives * (positives + 1) / 2) / positives / (~label).sum()


def influences(label, score):
    """Each user's summed deviations of DeLong's placements, over the rows of that class that the others have."""
    dense = np.unique(score, return_inverse=True)[1]
    ranks, total = stats.rankdata(dense), 0.0
    for own in (label, ~label):
        share_below = (ranks[own] - stats.rankdata(dense[own])) / (~own).sum()
        placements = share_below if own is label else 1 - share_below
        deviations = np.bincount(USER[own], placements - placements.mean(), USER[-1] + 1)
        total += deviations / (own.sum() - np.bincount(USER, own))
    return total


def fit(label, score):
    return Sample(USER, None, [label, score], RocArea(), "global", (0, 1)).fit


@pytest.mark.parametrize("cores", [1, 2, 4])
@pytest.mark.parametrize("name", SCORES)
def test_the_area_and_each_users_influence_are_those_of_mid_ranks(name, cores, monkeypatch):
    monkeypatch.setattr(parallel, "CORES", cores)
    assert len(parallel.shares(ROWS)) == cores
    found = fit(LABEL, SCORES[name])
    assert found.value == pytest.approx(area(LABEL, np.unique(SCORES[name], return_inverse=True)[1]), abs=1e-13)
    np.testing.assert_allclose(found.influence, influences(LABEL, SCORES[name]), atol=1e-13, rtol=0)


@pytest.mark.parametrize("label", [False, True])
def test_one_class_has_no_area_and_no_curve(label):
    columns = [np.full(ROWS, label), CHANCE]
    assert np.isnan(fit(*columns).value)
    assert RocArea().curves(columns) == []


@pytest.mark.parametrize("name", ["distinct", "of both signs", "five values", "nearly all tied"])
def test_every_point_of_the_curve_is_that_of_a_threshold(name):
    score = SCORES[name]
    (curve,) = RocArea().curves([LABEL, score])
    place = np.unique(-score, return_inverse=True)[1]
    x, y = (np.append(0, np.bincount(place, own).cumsum()) / own.sum() for own in (~LABEL, LABEL))
    assert set(zip(curve.x, curve.y, strict=True)) <= set(zip(x, y, strict=True))
    assert len(curve.x) == min(len(x), 200) or name == "nearly all tied"
    assert (curve.x[0], curve.y[0], curve.x[-1], curve.y[-1]) == (0, 0, 1, 1)


@pytest.mark.slow
def test_every_average_and_whole_weights_through_a_server(gauge):
    order = RANDOM.permutation(ROWS)
    user, label, score = USER[order] * 7919 % 100_003, LABEL[order], CHANCE[order].round(3)
    item, weight = RANDOM.integers(50, size=ROWS), RANDOM.integers(1, 4, ROWS)
    table = {"user": user, "item": item, "label": label, "prediction": score}

    def within(groups):
        return np.array([area(label[groups == each], score[groups == each]) for each in np.unique(groups)])

    of_users, sizes = within(user), np.unique(user, return_counts=True)[1]
    expected = {
        "auc": area(label, score),
        "auc(average=user)": np.nanmean(of_users),
        "auc(average=item)": within(item).mean(),
        "gauc": np.nansum(of_users * sizes) / sizes[~np.isnan(of_users)].sum(),
    }
    result = gauge.evaluate(predictions=table, metrics=list(expected))
    assert [each.value for each in result.values()] == pytest.approx(list(expected.values()), abs=1e-12)
    weighted = gauge.evaluate(predictions={**table, "w": weight}, metrics="auc", weight_by="w")
    assert weighted["auc"].value == pytest.approx(area(label.repeat(weight), score.repeat(weight)), abs=1e-12)


def test_the_check_for_leaks_adds_up_every_row_of_a_large_call(gauge):
    rating = 1e9 + STEPS
    prediction = rating + RANDOM.normal(size=ROWS) * np.linspace(0, 50, ROWS)
    result = gauge.evaluate(predictions={"user": USER, "rating": rating, "prediction": prediction}, metrics="rmse")
    (finding,) = [each for each in result.findings if each.code == "too_good_to_be_true"]
    expected = {"rmse": np.square(prediction - rating).mean() ** 0.5, "deviation": rating.std()}
    assert dict(finding.figures) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("name", SCORES)
def test_the_curve_drawn_with_the_area_is_the_one_from_sorting_each_class(name):
    classes = [np.sort(SCORES[name][own]) for own in (~LABEL, LABEL)]
    thresholds = np.unique(np.concatenate([own[:: len(own) // 10_000 + 1] for own in classes]))[::-1]
    x, y = (np.append(0, len(own) - np.searchsorted(own, thresholds)) / len(own) for own in classes)
    kept = np.unique(np.searchsorted(x + y, np.linspace(0, 2, 200))) if len(x) > 200 else slice(None)
    (curve,) = fit(LABEL, SCORES[name]).curves
    assert (curve.x.tolist(), curve.y.tolist()) == (x[kept].tolist(), y[kept].tolist())
