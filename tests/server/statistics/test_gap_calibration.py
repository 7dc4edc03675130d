"""The test of segments rarely finds a difference between equal ones, and the gap's interval covers the true gap.

The bands are those of test_calibration.py. The shortcuts are held to them too, and must miss.
"""

import dataclasses

import numpy as np
import pytest

from recgauge_server.statistics.all_pairs import AllPairs
from recgauge_server.statistics.sample import Sample
from recgauge_server.statistics.segment_gap import can_take_part, segment_gap
from recgauge_server.statistics.sums import Mean
from recgauge_server.statistics.units import nested_units

pytestmark = pytest.mark.slow

REPLICATIONS = 1000
LEAST, MOST = 0.915, 0.985


def scores(values, first=0, bounds=(0.0, 1.0)):
    """One score for each of the users from `first` on."""
    users = first + np.arange(len(values))
    return Sample(users, None, [values.astype(float)], Mean(skips_undefined=True), "list", bounds)


def hits(sizes, rates):
    """Segments that have no user in common."""
    firsts, rates = np.cumsum([0, *sizes]), np.broadcast_to(rates, len(sizes))
    return lambda random: [scores(random.random(n) < p, at) for n, p, at in zip(sizes, rates, firsts, strict=False)]


def skewed_losses(sizes):
    """Equal segments, whose users have a few rows each and differ widely in their losses."""

    def draw(random):
        for size, first in zip(sizes, np.cumsum([0, *sizes]), strict=False):
            user = np.arange(size).repeat(random.integers(1, 6, size))
            loss = random.lognormal(0, 0.8, size)[user] * random.exponential(1, len(user))
            yield Sample(first + user, None, [loss], Mean(), "global", (0.0, np.inf), is_loss=True)

    return draw


def devices(rates, users=300):
    """Segments of the same users' lists. Users differ in activity, and their luck follows them across devices."""

    def draw(random):
        user = np.arange(users).repeat(np.ceil(random.lognormal(1.8, 0.6, users)).astype(int))
        device = random.integers(len(rates), size=len(user))
        chance = 2 * random.beta(0.5, 0.5, users)[user] * np.array(rates)[device]
        whole = dataclasses.replace(scores(random.random(len(user)) < chance), units=nested_units(user, None))
        return whole.split(device, len(rates))

    return draw


def rivals(random):
    """Two equal slices of the same users, each of whom does well on one at the other's cost."""
    taste = random.random(300)
    return [scores(taste), scores(np.clip(1 - taste + random.normal(0, 0.05, 300), 0, 1))]


def picked_pair(samples):
    """The shortcut: the usual interval for the two segments that turned out best and worst, taken as independent."""
    fits = sorted((sample.fit for sample in samples), key=lambda fit: fit.value)
    margin = 1.96 * np.sqrt(sum(np.square(fit.influence).sum() for fit in (fits[0], fits[-1])))
    return fits[-1].value - fits[0].value + np.array([-margin, margin])


def replicated(draw, truth):
    """The coverage of the gap's interval and of the shortcut, the share of tests that reject, and the width ratio."""
    random, rows = np.random.default_rng(13), []
    for replication in range(REPLICATIONS):
        samples = list(draw(random))
        gap, _ = AllPairs.of([sample for sample in samples if can_take_part(sample.fit)]).gap(0.95)
        rows.append([gap.low, gap.high, *picked_pair(samples)])
        if replication < 25:  # The p-value is slow to find, and the interval tells on which side of 0.05 it lies.
            whole = segment_gap("column", dict(enumerate(samples)), True, 0.95)
            assert whole.estimate == gap
            assert (whole.p_value < 0.05) == (gap.low > 0)
    low, high, naive_low, naive_high = np.array(rows).T
    figures = (
        np.mean((low <= truth) & (truth <= high)),
        np.mean((naive_low <= truth) & (truth <= naive_high)),
        np.mean(low > 0),
        np.mean(high - low) / np.nanmean(naive_high - naive_low),
    )
    print("covers {:.1%}, the shortcut {:.1%}; rejects {:.1%}; {:.2f} times as wide".format(*figures))
    return figures


@pytest.mark.parametrize("draw", [hits([300] * 8, 0.2), rivals], ids=["eight segments", "slices share users"])
def test_equal_segments_are_found_to_differ_as_often_as_the_level_says(draw):
    covered, shortcut, rejected, _ = replicated(draw, 0)
    assert 0.02 <= rejected <= 0.08
    assert LEAST <= covered <= MOST
    assert shortcut < LEAST


def test_equal_segments_of_the_same_users_lists_keep_the_level():
    """Here the shortcut is no control: ignoring the shared luck widens it by as much as the picking needs."""
    _, _, rejected, _ = replicated(devices([0.4] * 4), 0)
    assert 0.02 <= rejected <= 0.08


@pytest.mark.parametrize(
    "draw",
    [hits([2000, 300, 40, 25, 20, 20, 5, 2, 1], 0.05), skewed_losses([1000, 200, 40, 25, 20, 20, 5, 2])],
    ids=["rare hits", "skewed losses"],
)
def test_tiny_segments_raise_no_false_alarms(draw):
    _, shortcut, rejected, _ = replicated(draw, 0)
    assert rejected <= 0.06
    assert shortcut < LEAST


def test_the_gap_between_two_segments_is_covered():
    covered, _, rejected, _ = replicated(hits([400, 250], [0.35, 0.2]), 0.15)
    assert LEAST <= covered <= MOST
    assert rejected > 0.95


def test_the_gap_is_covered_where_many_segments_could_come_out_best_or_worst():
    covered, shortcut, _, width = replicated(hits([300] * 10, [0.2] * 5 + [0.24] * 5), 0.04)
    assert covered >= LEAST
    assert width < 1.5
    assert shortcut < LEAST


def test_the_gap_is_covered_where_segments_share_users():
    covered, _, rejected, width = replicated(devices([0.3, 0.38, 0.45]), 0.15)
    assert LEAST <= covered <= MOST
    assert rejected > 0.95
    assert width < 1, "Shared luck cancels, so the interval is narrower than one that takes segments as independent."
