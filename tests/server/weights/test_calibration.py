"""Intervals hold the truth under heavy weights. A row's chance of being observed follows its outcome."""

import numpy as np
import pytest

from recgauge_server.statistics.estimating import estimate
from recgauge_server.statistics.paired import Paired
from recgauge_server.statistics.roc import RocArea
from recgauge_server.statistics.sample import Sample
from recgauge_server.statistics.sums import Mean, Totals
from recgauge_server.statistics.weights import RandomRatings, Weighed, Weights

pytestmark = pytest.mark.slow

REPLICATIONS, LOWER_BAND = 1000, 0.915
SHARE, NOT_NEGATIVE = (0.0, 1.0), (0.0, np.inf)


def everything(random, users):
    """Every row of these users, observed or not: its user, its outcome, two systems' chances, and its propensity."""
    sizes = 1 + random.lognormal(2.8, 0.7, users).astype(int)
    user = np.repeat(np.arange(users), sizes)
    taste = random.normal(-0.8, 0.7, users)[user] + random.normal(size=len(user))
    liked = taste + random.logistic(size=len(user)) > 0
    old, new = (1 / (1 + np.exp(-taste - random.normal(0.5, noise, len(user)))) for noise in (1.0, 0.6))
    propensity = np.clip(np.where(liked, 0.5, 0.1) * random.lognormal(-0.3, 1.1, len(user)), 0.004, 1)
    return user, liked, old, new, propensity


def samples(user, liked, chance, weight, users):
    """A sample of each shape of evidence, for one system."""
    of_rows, hit = Weights(Weighed.ROWS, weight), chance > 0.8
    total = np.bincount(user, weight * ~liked, users)
    largest = np.zeros(users)
    np.maximum.at(largest, user, weight * ~liked)
    of_hits = Weights(Weighed.HITS, total, np.column_stack([largest] * 3))
    found, everyone = np.bincount(user, weight * ~liked * hit, users), np.arange(users)

    def rows(columns, statistic, bounds):
        return Sample(user, None, columns, statistic, "global", bounds, weights=of_rows)

    return {
        "brier": rows([(chance - liked) ** 2], Mean(), SHARE),
        "rare errors": rows([1.0 * (np.abs(chance - liked) > 0.9)], Mean(), SHARE),
        "rmse": rows([(chance - liked) ** 2], Mean(np.sqrt), NOT_NEGATIVE),
        "log loss": rows([-np.log(np.where(liked, chance, 1 - chance))], Mean(), NOT_NEGATIVE),
        "auc": rows([liked, chance], RocArea(), SHARE),
        "precision": Sample(everyone, None, [found], Mean(skips_undefined=True), "list", NOT_NEGATIVE, weights=of_hits),
        "pooled recall": Sample(everyone, None, [found, total], Totals(np.divide), "global", SHARE, weights=of_hits),
    }


def holds(interval, truth):
    return interval.low is not None and interval.low <= truth <= interval.high


def test_values_and_differences_hold_the_lower_band_where_weighted_rows_as_independent_do_not():
    random, users = np.random.default_rng(17), 400
    user, liked, *chances, _ = everything(random, 30_000)
    old_truth, truth = (
        {name: each.fit.value for name, each in samples(user, liked, chance, np.ones(len(user)), 30_000).items()}
        for chance in chances
    )
    held, widths = {}, {}
    for _ in range(REPLICATIONS):
        user, liked, *chances, propensity = everything(random, users)
        seen = random.random(len(user)) < propensity
        old, new = (samples(user[seen], liked[seen], chance[seen], 1 / propensity[seen], users) for chance in chances)
        for name, sample in new.items():
            own, difference = estimate(sample, 0.95), Paired(old[name], sample).contrast(0.95).estimate
            held.setdefault(name, []).append(holds(own, truth[name]))
            held.setdefault(f"{name} difference", []).append(holds(difference, truth[name] - old_truth[name]))
            widths.setdefault(name, []).append((own.value, own.high - own.low if own.high else 0))
        losses, value = new["brier"].columns[0], new["brier"].fit.value
        held.setdefault("control", []).append(abs(value - truth["brier"]) < 1.96 * losses.std() / np.sqrt(len(losses)))
    coverage = {name: float(np.mean(each)) for name, each in held.items()}
    # Against the width of an interval that knew the true standard error.
    excess = {
        name: np.median(np.array(each)[:, 1]) / (3.92 * np.array(each)[:, 0].std()) for name, each in widths.items()
    }
    assert coverage.pop("control") < 0.8
    assert min(coverage.values()) >= LOWER_BAND, coverage
    assert max(excess.values()) < 2, excess


def test_lists_with_heavy_weights_hold_the_lower_band():
    """Users are kept with a known chance, and those who are rarely kept score higher."""
    random, held = np.random.default_rng(18), []
    for _ in range(REPLICATIONS):
        activity = random.random(4000)
        chance, score = 0.004 + 0.4 * activity**3, random.random(4000) < 0.3 - 0.25 * activity
        kept = np.flatnonzero(random.random(4000) < chance)
        weights = Weights(Weighed.LISTS, 1 / chance[kept])
        sample = Sample(kept, None, [1.0 * score[kept]], Mean(skips_undefined=True), "list", SHARE, weights=weights)
        held.append(holds(estimate(sample, 0.95), 0.175))
    assert np.mean(held) >= LOWER_BAND


def test_the_interval_includes_the_doubt_in_a_random_sample():
    random, stars = np.random.default_rng(19), np.arange(1.0, 6)
    shares, given = np.array([0.3, 0.3, 0.2, 0.1, 0.1]), np.array([0.1, 0.1, 0.2, 0.3, 0.3])
    user, held = np.repeat(np.arange(400), 5), []
    for _ in range(REPLICATIONS):
        ratings, rating = (
            RandomRatings(stars, random.choice(5, 150, p=shares), np.arange(150)),
            random.choice(5, 2000, p=given),
        )
        weight = (ratings.shares / (np.bincount(rating) / 2000))[rating]
        for weights in (Weights(Weighed.ROWS, weight, None, True, ratings, rating), Weights(Weighed.ROWS, weight)):
            old, new = (
                Sample(user, None, [np.abs(stars[rating] - guess)], Mean(), "global", NOT_NEGATIVE, weights=weights)
                for guess in (4, 3)
            )
            held.append(holds(estimate(old, 0.95), shares @ np.abs(stars - 4)))
            held.append(
                holds(Paired(old, new).contrast(0.95).estimate, shares @ (np.abs(stars - 3) - np.abs(stars - 4)))
            )
    with_doubt, as_if_known = np.reshape(held, (-1, 2, 2)).mean(axis=0)
    assert with_doubt.min() >= LOWER_BAND
    assert as_if_known.max() < 0.8
