"""The chance to win and the expected loss, against SciPy's distributions."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import recgauge

RANDOM = np.random.default_rng(5)
A, B = RANDOM.normal(10, 2, 14), RANDOM.normal(11, 3, 9)
LOG = {"user": RANDOM.choice(10**6, 23, replace=False), "group": ["A"] * 14 + ["B"] * 9, "y": np.append(A, B)}


def compared(gauge, log=LOG, metrics="y", **options):
    return gauge.compare_experiment(log, metrics=metrics, **{"assignment": "random", "method": "welch", **options})


@pytest.mark.parametrize("sign", [1, -1])
def test_they_are_those_of_a_t_distribution_around_the_gain(gauge, sign):
    test, gain = stats.ttest_ind(B, A, equal_var=False), B.mean() - A.mean()
    truth = stats.t(test.df, sign * gain, gain / test.statistic)
    (difference,) = compared(gauge, lower_is_better=["y"] if sign < 0 else None).differences
    assert difference.chance_to_win == approx(truth.sf(0))
    assert difference.expected_loss == approx(truth.expect(lambda gain: -gain, ub=0))


def test_an_offline_comparison_has_them_too(gauge):
    scores = {"old": {"user": range(9), "y": A[:9]}, "new": {"user": range(9), "y": B}}
    (difference,) = gauge.compare(scores=scores, metrics="y", method="paired_t").differences
    assert difference.chance_to_win == approx(stats.ttest_rel(B, A[:9], alternative="less").pvalue)


def test_a_median_has_about_the_chance_that_its_textbook_error_gives(gauge):
    values = stats.norm.ppf((np.arange(4000) + 0.5) / 4000)
    log = {"group": ["A"] * 4000 + ["B"] * 4000, "y": np.append(values, values + 0.03)}
    truth = stats.norm(0.03, np.sqrt(2 * np.pi / 2 / 4000))
    (difference,) = compared(gauge, log, "median(y)").differences
    assert difference.chance_to_win == approx(truth.sf(0), abs=0.01)
    assert difference.expected_loss == approx(truth.expect(lambda gain: -gain, ub=0), rel=0.1)


def test_a_withheld_verdict_and_tied_medians_have_none(gauge):
    tied = {"group": ["A"] * 200 + ["B"] * 200, "y": [3] * 102 + [4] * 98 + [3] * 98 + [4] * 102}
    for result in (compared(gauge, assignment="self_selected"), compared(gauge, tied, "median(y)")):
        assert (result.differences[0].chance_to_win, result.differences[0].expected_loss) == (None, None)
        assert "chance to win" not in str(result)


def test_they_are_shown_with_what_they_rest_on_and_survive_saving(gauge, tmp_path):
    result = compared(gauge)
    (tmp_path / "result.json").write_text(result.to_json())
    result.save_report(tmp_path / "result.html")
    assert recgauge.load(tmp_path / "result.json").differences == result.differences
    for text in (" ".join(str(result).split()), (tmp_path / "result.html").read_text()):
        assert all(words in text for words in ("chance to win", "expected loss", "a flat prior", "looking early"))
