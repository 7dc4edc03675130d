"""The fast paths of large calls agree with the obvious ones."""

import numpy as np
import pytest
from scipy import stats

from recgauge_server.arrays import parallel
from recgauge_server.arrays.grouping import sort_keys, sorted_by

RANDOM = np.random.default_rng(0)
ROWS = 5000


@pytest.mark.parametrize(
    "values",
    [
        RANDOM.normal(size=ROWS),
        RANDOM.integers(5, size=ROWS),
        RANDOM.integers(-(2**63), 2**63 - 1, ROWS),
        np.append([-1e300, 1e300, -0.0, 0.0], 1 + RANDOM.integers(5000, size=ROWS) * 2.0**-52),
        np.append([-(2**63), 2**63 - 1], RANDOM.integers(2**63 - 9000, 2**63 - 1, ROWS)),
    ],
)
def test_the_packed_sort_is_the_stable_sort(values):
    order, keys = sorted_by(sort_keys(values))
    assert order.tolist() == np.argsort(values, kind="stable").tolist()
    assert keys.tolist() == sorted(sort_keys(values).tolist())


def test_shared_steps_keep_their_order_and_raise_the_first_error():
    assert parallel.each(lambda number: number**2, range(50), 10**6) == [number**2 for number in range(50)]
    with pytest.raises(ValueError, match="'a'"):
        parallel.each(int, ["1", "2", "a", "3", "b"], 10**6)


def test_a_call_large_enough_for_both_cores_matches_plain_arithmetic(gauge):
    user = np.arange(4000).repeat(RANDOM.integers(1, 60, 4000))
    score = RANDOM.random(len(user)).round(4)
    label = RANDOM.random(len(user)) < score
    table = {"user": user, "item": RANDOM.integers(900, size=len(user)), "label": label, "prediction": score}
    result = gauge.evaluate(predictions=table, metrics=["mae", "auc", "rmse", "spearman(average=global)"])
    area = stats.mannwhitneyu(score[label], score[~label]).statistic / label.sum() / (~label).sum()
    expected = [
        np.abs(score - label).mean(),
        area,
        np.square(score - label).mean() ** 0.5,
        stats.spearmanr(score, label)[0],
    ]
    assert [each.value for each in result.values()] == pytest.approx(expected, abs=1e-12)

    order = RANDOM.permutation(len(user))
    again = gauge.evaluate(predictions={name: values[order] for name, values in table.items()}, metrics="mae")
    assert again.reply.provenance == result.reply.provenance
