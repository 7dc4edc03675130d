import numpy as np
import pytest

from tests.server.checks.logs import judged_every_way, watched

CODE = "zeros_count_as_relevant"
LISTS, TEST = watched()


def labelled(values, stray=()):
    labels = np.random.default_rng(0).choice(np.array(values, float), len(TEST))
    labels[: len(stray)] = stray
    return {"recommendations": LISTS, "test": TEST.assign(label=labels)}


@pytest.mark.parametrize(
    ("values", "stray"),
    [([0, 1], []), ([-1, 1], []), ([-1, 0, 1], []), ([0, 1], [-100]), ([-1, 1], [-999, -9]), ([0, 1], [255])],
)
def test_negative_outcomes_are_counted_and_the_advice_leaves_them_out(gauge, by_location, tmp_path, values, stray):
    tables = labelled(values, stray)
    test = tables["test"]
    (finding,) = judged_every_way(gauge, by_location, tmp_path, CODE, tables, metrics="precision@5")
    assert finding.figures["rows"] == (test.label < 1).sum()
    assert ("drop those rows" in finding.message) == (stray == [255])
    cured, liked = gauge.evaluate(**tables, metrics="precision(relevant=1)@5"), test[test.label >= 1]
    assert CODE in cured.passed
    assert cured["precision(relevant=1)@5"].value == pytest.approx(len(liked.merge(LISTS)) / 5 / liked.user.nunique())


@pytest.mark.parametrize(
    ("values", "stray"),
    [(range(11), []), (range(-10, 11), []), ([1, 2, 3, 4, 5], [-100]), ([1], []), ([0, 1], [3]), ([0, 1], [9, 12, 40])],
)
def test_a_scale_or_a_count_passes(gauge, by_location, tmp_path, values, stray):
    assert judged_every_way(gauge, by_location, tmp_path, CODE, labelled(values, stray), metrics="precision@5") == []
