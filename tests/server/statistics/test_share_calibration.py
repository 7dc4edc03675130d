"""The intervals of the groups' shares cover the truth, where each user leans to some providers."""

import numpy as np
import pytest

from recgauge_server.statistics.estimating import estimate
from recgauge_server.statistics.group_exposure import Disparity, GroupGini
from recgauge_server.statistics.group_shares import group_shares
from recgauge_server.statistics.sample import Sample

pytestmark = pytest.mark.slow

REPLICATIONS, USERS = 1000, 300
LEAST, MOST = 0.915, 0.985
SHARES = np.array([0.7, 0.297, 0.003])


def test_shares_and_their_excess_are_covered():
    """Slots and relevant items follow the same taste, so each group's true excess is 0. The last group is rare."""
    random, covered = np.random.default_rng(4), []
    statistic = Disparity("provider", "abc", SHARES, 3)
    user, group = np.divmod(np.arange(3 * USERS), 3)
    for _ in range(REPLICATIONS):
        taste = random.dirichlet(2 * SHARES, USERS)
        shown, relevant = random.multinomial(10, taste), random.multinomial(random.geometric(0.3, USERS), taste)
        columns = [group, shown.ravel().astype(float), relevant.ravel().astype(float)]
        listed = group_shares(Sample(user, None, columns, statistic, "global", (0, 1)), 0.95).groups
        covered.append(
            [
                [
                    share.exposure.low <= truth <= share.exposure.high,
                    share.relevance.low <= truth <= share.relevance.high,
                    share.excess.low <= 0 <= share.excess.high,
                    abs(share.exposure.value - truth) <= 1.96 * np.sqrt(truth * (1 - truth) / shown.sum()),
                ]
                for share, truth in zip(listed, SHARES, strict=True)
            ]
        )
    coverage = np.mean(covered, axis=0)
    print(coverage)
    ours, slots_as_independent = coverage[:, :3], coverage[:, 3]
    assert (ours >= LEAST).all()
    assert (ours[:2] <= MOST).all()
    assert (slots_as_independent < LEAST).all()


@pytest.mark.parametrize("statistic", [GroupGini(8), Disparity("provider", "abcdefgh", np.full(8, 1 / 8), 0)])
@pytest.mark.parametrize("skew", [0, 1], ids=["even", "uneven"])
def test_the_value_expected_at_this_number_of_users_is_covered(statistic, skew):
    """With even shares the value is chance alone, and its interval is wider than it needs to be."""
    random, weights = np.random.default_rng(5), 1 / np.arange(1, 9) ** skew
    user, group = np.divmod(np.arange(8 * 200), 8)
    found = []
    for _ in range(REPLICATIONS):
        shown = random.multinomial(10, random.dirichlet(weights, 200)).ravel().astype(float)
        sample = Sample(user, None, [group, shown], statistic, "global", (0, 1)).take(np.flatnonzero(shown))
        result = estimate(sample, 0.95)
        found.append([result.value, result.low, result.high])
    values, low, high = np.array(found).T
    coverage = np.mean((low <= values.mean()) & (values.mean() <= high))
    width = np.mean(high - low) / (2 * 1.96 * values.std())
    print(f"covers {coverage:.1%}, at {width:.2f} times the width needed")
    assert coverage >= LEAST
    assert width < (1.2 if skew else 2)
