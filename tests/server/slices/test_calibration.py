"""With no slice planted, a comparison names one less than 5% of the time."""

import pytest

from tests.server.slices.planted import planted

pytestmark = pytest.mark.slow

REPEATS = 100
NOTHING_PLANTED = {
    "equal models": lambda rows: rows.old,
    "the same loss everywhere": lambda rows: rows.old - 0.12,
    "the same share lost everywhere": lambda rows: rows.old * 0.6,
}


@pytest.mark.parametrize("world", NOTHING_PLANTED)
def test_a_slice_is_seldom_named_if_none_was_planted(gauge, world):
    differences = [gauge.compare(**planted(seed, NOTHING_PLANTED[world])).differences[0] for seed in range(REPEATS)]
    named = sum(bool(each.slices) for each in differences) / REPEATS
    naive = sum(any((view.p_value or 1) < 0.05 for view in each.views) for each in differences) / REPEATS
    print(f"{world}: named in {named:.1%}; some segment has p < 0.05 in {naive:.1%}")
    assert all(each.verdict != "withheld" for each in differences)
    assert named < 0.05
    assert naive > 0.2
