"""With uneven activity and each user's own luck, intervals hold their bands, and lists taken as independent do not."""

import numpy as np
import pytest

from recgauge_server.statistics.estimating import estimate
from recgauge_server.statistics.paired import Paired
from recgauge_server.statistics.roc import RocArea
from recgauge_server.statistics.sample import Sample
from recgauge_server.statistics.sums import Mean
from recgauge_server.statistics.units import BY_USER, nested_units
from tests.server.statistics.test_calibration import DISCOUNTS, LEAST, REPLICATIONS, assert_in_band, coverage

pytestmark = pytest.mark.slow

HIT_RATE = 0.2
GAIN = 0.05


class Requests:
    """Lists of users who live in homes. A home's hit rate is its luck, and its activity is lognormal."""

    def __init__(self, random, homes, has_housemates):
        self.random = random
        members = random.integers(1, 6, homes) if has_housemates else np.ones(homes, int)
        self.home_of_user = np.repeat(np.arange(homes), members)
        lists = np.ceil(random.lognormal(1, 1, len(self.home_of_user))).astype(int)
        self.user = np.repeat(np.arange(len(lists)), lists)
        self.homes, self.home = homes, self.home_of_user[self.user]
        self.units = nested_units(self.user, self.home_of_user if has_housemates else None)

    def ndcg(self, hit_rate):
        luck = self.random.beta(3 * hit_rate, 3 * (1 - hit_rate), self.homes)
        return (self.random.random(len(self.user)) < luck[self.home]) * self.random.choice(DISCOUNTS, len(self.user))

    def sample(self, scores, average="list", units=None, most=1.0):
        entries = np.arange(len(scores))
        return Sample(
            entries, None, [scores], Mean(skips_undefined=True), average, (0.0, most), units=units or self.units
        )


def draws(seed, homes, has_housemates=False):
    random = np.random.default_rng(seed)
    return (Requests(random, homes, has_housemates) for _ in range(REPLICATIONS))


def ends(result):
    return result.low, result.high


def value_coverage(worlds, hit_rate=HIT_RATE, **how):
    intervals = (ends(estimate(world.sample(world.ndcg(hit_rate), **how), 0.95)) for world in worlds)
    return coverage(intervals, hit_rate * DISCOUNTS.mean())


def difference_coverage(worlds, gain, **how):
    """With no gain, one minus this is the share of false winners."""
    pairs = (
        Paired(*(world.sample(world.ndcg(rate), **how) for rate in (HIT_RATE, HIT_RATE + gain))) for world in worlds
    )
    return coverage((ends(pair.contrast(0.95).estimate) for pair in pairs), gain * DISCOUNTS.mean())


@pytest.mark.parametrize(
    ("homes", "has_housemates", "how"),
    [
        (30, False, {}),
        (200, False, {}),
        (2000, False, {}),
        (200, False, {"average": "user"}),
        (200, False, {"most": np.inf}),
        (30, True, {}),
        (200, True, {}),
        (200, True, {"average": "user"}),
    ],
)
def test_values_and_differences_are_covered(homes, has_housemates, how):
    assert_in_band(value_coverage(draws(1, homes, has_housemates), **how), homes)
    for seed, gain in ((2, 0), (3, GAIN)):
        assert_in_band(difference_coverage(draws(seed, homes, has_housemates), gain, **how), homes)


def test_rare_hits_are_covered():
    assert value_coverage(draws(4, 200), hit_rate=0.01) >= LEAST


def test_control_lists_taken_as_independent_miss_the_band():
    assert value_coverage(draws(1, 200), units=BY_USER) < LEAST
    assert difference_coverage(draws(2, 200), 0, units=BY_USER) < LEAST


def test_control_housemates_taken_as_independent_miss_the_band():
    def apart(world):
        world.units = nested_units(world.user, None)
        return world

    assert value_coverage(map(apart, draws(1, 200, True))) < LEAST
    assert difference_coverage(map(apart, draws(2, 200, True)), 0) < LEAST


@pytest.mark.parametrize("average", ["list", "weighted_user"])
def test_auc_within_lists_and_within_users_is_covered(average):
    """The model is right for some users and wrong for as many, so the truth is a half."""

    def interval(world):
        owner = np.repeat(np.arange(len(world.user)), 4)
        label = world.random.random(len(owner)) < 0.3
        score = world.random.normal(size=len(owner)) + label * world.random.normal(size=world.homes)[world.home[owner]]
        return ends(estimate(Sample(owner, None, [label, score], RocArea(), average, (0, 1), units=world.units), 0.95))

    assert_in_band(coverage(map(interval, draws(5, 200)), 0.5), 200)
