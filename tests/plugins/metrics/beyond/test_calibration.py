"""95% intervals of whole-set metrics, from the real server, cover the expected value at this number of users.

Each replication is a segment, so that two calls serve them all. The bands are those of the other calibration tests.
Exposure gets only the lower limit and a cap on width, since the jackknife is conservative for it.
"""

import numpy as np
import pytest

pytestmark = pytest.mark.slow

REPLICATIONS, USERS, K, ITEMS = 1000, 200, 5, 1000
LEAST, MOST = 0.915, 0.985
EVERYONE = np.arange(REPLICATIONS * USERS)


def share_covered(intervals, truth):
    low, high = np.array(intervals, np.float64).T
    share = ((low <= truth) & (truth <= high)).mean()
    print(f"coverage {share:.1%}")
    return share


def by_replication(gauge, table, name, metrics, **others):
    """Each metric's segments. A call takes at most 500."""
    segments = {metric: [] for metric in metrics}
    for users in np.split(EVERYONE, 2):
        rows = np.isin(table["user"], users)
        others |= {name: {column: values[rows] for column, values in table.items()}, "segment_by": "replication"}
        result = gauge.evaluate(**others, users={"user": users, "replication": users // USERS}, metrics=metrics)
        for metric in metrics:
            segments[metric] += result[metric].segments
    return segments


def intervals_of(segments):
    assert len(segments) == REPLICATIONS
    return [(segment.low, segment.high) for segment in segments]


def draw_lists(seed):
    """Shaped (replications, users, K). Each slot draws from a long tail of its own, and some users dig deeper."""
    random = np.random.default_rng(seed)
    depth = random.uniform(0.5, 3, (REPLICATIONS, USERS, 1))
    places = ((ITEMS // K) ** (random.random((REPLICATIONS, USERS, K)) ** depth)).astype(int) - 1
    return places * K + np.arange(K)


def values_of(lists):
    """For each set of lists, by the textbook formulas."""
    counts = np.sort([np.bincount(each.ravel(), minlength=ITEMS) for each in lists])
    shares = counts / (USERS * K)
    return {
        "catalog_coverage": (counts > 0).mean(axis=1),
        "gini": 1 + 1 / ITEMS - 2 * shares.cumsum(axis=1).mean(axis=1),
        "entropy": -(shares * np.log2(np.where(counts, shares, 1))).sum(axis=1),
        "personalization": 1 - (counts * (counts - 1)).sum(axis=1) / (USERS * (USERS - 1) * K),
    }


@pytest.fixture(scope="module")
def truth():
    return values_of(draw_lists(1))


@pytest.fixture(scope="module")
def exposure(gauge, truth):
    lists = {"user": EVERYONE.repeat(K), "item": draw_lists(2).ravel()}
    return by_replication(gauge, lists, "recommendations", list(truth), items={"item": np.arange(ITEMS)})


@pytest.mark.parametrize("name", ["catalog_coverage", "gini", "entropy", "personalization"])
def test_exposure_is_covered_without_being_vague(exposure, truth, name):
    intervals = intervals_of(exposure[name])
    assert share_covered(intervals, truth[name].mean()) >= LEAST
    assert np.diff(intervals).mean() < 1.6 * (2 * 1.96 * truth[name].std())


def test_only_values_that_grow_with_users_say_how_many_they_hold_for(exposure):
    labelled = {name for name, segments in exposure.items() if segments[0].display.endswith("at 200 users")}
    assert labelled == {"catalog_coverage", "gini", "entropy"}


def test_control_the_percentile_bootstrap_misses_the_band(truth):
    random = np.random.default_rng(3)
    resampled = [values_of(lists[random.integers(USERS, size=(100, USERS))]) for lists in draw_lists(2)[:100]]
    for name in ("catalog_coverage", "gini"):
        intervals = [np.quantile(each[name], [0.025, 0.975]) for each in resampled]
        assert share_covered(intervals, truth[name].mean()) < 0.5


@pytest.mark.parametrize("levels", [None, 2])
def test_risk_coverage_is_covered_with_distinct_and_with_tied_confidences(gauge, levels):
    """A user's rows share a scale of error. The error's mean is 1 + doubt, and doubt is uniform."""
    random = np.random.default_rng(4)
    user = EVERYONE.repeat(random.integers(1, 6, len(EVERYONE)))
    doubt = random.random(len(user))
    error = (1 + doubt) * random.gamma(4, 1 / 4, len(EVERYONE))[user] * random.exponential(1, len(user))
    confidence = -doubt if levels is None else -np.floor(doubt * levels)
    # The integral of -ln(u) times the mean error at u: that is 1 + u, or 1.25 and then 1.75.
    truth = 1.25 if levels is None else 1.25 + 0.5 * (0.5 - np.log(2) / 2)
    predictions = {"user": user, "rating": np.zeros(len(user)), "prediction": error, "confidence": confidence}
    result = by_replication(gauge, predictions, "predictions", ["risk_coverage"])
    assert LEAST <= share_covered(intervals_of(result["risk_coverage"]), truth) <= MOST
