"""Display strings keep the digits that the interval supports, and never flatter it."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recgauge_server.statistics.rounding import display


@pytest.mark.parametrize(
    ("raw", "shown"),
    [
        ((0.873412, 0.861187, 0.885637), "0.873 [0.861, 0.886]"),
        ((0.21749, 0.15622, 0.27876), "0.22 [0.15, 0.28]"),
        ((8.3417, 7.3711, 9.3123), "8.3 [7.3, 9.4]"),
        ((15234.7, 14410.2, 16059.2), "15200 [14400, 16100]"),
        ((0.0512, 0.0004, 0.102), "0.0512 [0.0004, 0.1020]"),
        pytest.param((0.5, 0.4646, 0.5354), "0.500 [0.464, 0.536]", id="half-width 354 keeps two digits"),
        pytest.param((0.5, 0.4645, 0.5355), "0.50 [0.46, 0.54]", id="half-width 355 keeps one digit"),
        pytest.param((0.5, 0.4, 0.6), "0.50 [0.40, 0.60]", id="exact decimals do not move outward"),
        pytest.param((0.125, 0.07, 0.18), "0.12 [0.07, 0.18]", id="half goes down to even"),
        pytest.param((0.135, 0.08, 0.19), "0.14 [0.08, 0.19]", id="half goes up to even"),
        pytest.param((-0.0512, -0.102, -0.0004), "-0.0512 [-0.1020, -0.0004]", id="stays below zero"),
        pytest.param((-0.001, -0.051, 0.049), "0.00 [-0.06, 0.05]", id="no negative zero"),
        pytest.param((0.0, 0.0, 0.1166), "0.00 [0.00, 0.12]", id="a bound of zero"),
        pytest.param((2.0, 1.0, 20000001.0), "2 [1, 21000000]", id="a tiny value stays inside its interval"),
    ],
)
def test_the_half_width_sets_the_decimal_place(raw, shown):
    assert display(*raw) == shown


@pytest.mark.parametrize(
    ("value", "shown"), [(0.123456, "0.123"), (1.0, "1.00"), (0.99996, "1.00"), (15234.7, "15200"), (-0.0, "0")]
)
def test_without_an_interval_three_digits_and_the_reason_are_shown(value, shown):
    assert display(value, None, None, "one user") == f"{shown} (no interval: one user)"
    assert display(value, value, value) == shown


def test_an_undefined_value_shows_only_its_reason():
    assert display(None, None, None, "one class") == "undefined: one class"


@given(st.lists(st.floats(-1e300, 1e300), min_size=3, max_size=3, unique=True))
def test_the_printed_interval_is_never_narrower_and_excludes_zero_only_if_the_raw_one_does(numbers):
    low, value, high = sorted(numbers)
    texts = re.fullmatch(r"(\S+) \[(\S+), (\S+)\]", display(value, low, high)).groups()
    centre, lower, upper = map(float, texts)
    assert lower <= low and high <= upper
    assert lower <= centre <= upper
    assert (lower > 0, upper < 0) == (low > 0, high < 0)
    assert not any(re.fullmatch(r"-[0.]+", text) for text in texts)
