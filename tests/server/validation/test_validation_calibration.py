"""The intervals of a validation hold on fresh histories, where the usual shortcuts do not."""

import functools

import numpy as np
import pytest
from scipy import stats

from recgauge_server.statistics import predictive_validity as validity
from tests.server.validation.histories import Team

pytestmark = pytest.mark.slow

REPLICATIONS = 2000
FEWEST = Team(6, 0.7)
NOISY = Team(40, 0.8, offline_noise=0.6, online_noise=0.6)
TEAMS = [
    FEWEST,
    NOISY,
    Team(10, 0),
    Team(15, 0.5, has_heavy_tails=True),
    Team(15, 0.9, offline_noise=0.5, online_noise=0.7),
    Team(40, 0.3, offline_noise=0.1, online_noise=1),
]


@functools.cache
def coverage(team):
    """How often each interval holds the truth, among the histories for which it is given."""
    random = np.random.default_rng(17)
    many, _ = team.draw(random, extra=200_000)
    true_agreement = np.mean(many["offline"] * many["online"] > 0)
    covers = {name: [] for name in ("sign", "correlation", "forecast", "plain correlation", "plain forecast")}
    for _ in range(REPLICATIONS):
        history, true_online = team.draw(random, extra=1)  # The first experiment is the candidate.
        x, y = (
            validity.NoisyDifferences(history[side][1:], history[f"{side}_se"][1:]) for side in ("offline", "online")
        )
        sign = validity.sign_agreement(x.values, y.values, 0.95)
        covers["sign"].append(sign.low <= true_agreement <= sign.high)
        correlation = validity.corrected_correlation(x, y, 0.95)
        if correlation.value is not None:
            covers["correlation"].append(
                correlation.low is not None and correlation.low <= team.correlation <= correlation.high
            )
        forecast = validity.forecast(x, y, history["offline"][0], history["offline_se"][0])
        covers["forecast"].append(0.025 <= forecast.chance_below(true_online[0]) <= 0.975)

        gap = np.arctanh(np.corrcoef(x.values, y.values)[0, 1]) - np.arctanh(team.correlation)
        covers["plain correlation"].append(abs(gap) <= 1.96 / np.sqrt(team.experiments - 3))
        # A least-squares line that is taken as known, with 1.96 times the spread about it.
        line = np.polyfit(x.values, y.values, 1)
        miss = true_online[0] - np.polyval(line, history["offline"][0])
        covers["plain forecast"].append(abs(miss) <= 1.96 * np.std(y.values - np.polyval(line, x.values), ddof=2))
    return {name: float(np.mean(each)) for name, each in covers.items()}


@pytest.mark.parametrize("team", TEAMS, ids=str)
def test_the_intervals_hold_their_level(team):
    covered = coverage(team)
    assert min(covered["sign"], covered["correlation"], covered["forecast"]) >= 0.92
    if team.experiments >= 40:  # With fewer, the intervals may be cautious.
        assert max(covered["sign"], covered["correlation"], covered["forecast"]) <= 0.98


def test_an_uncorrected_correlation_and_a_line_taken_as_known_fail():
    assert coverage(NOISY)["plain correlation"] < 0.5
    assert coverage(FEWEST)["plain forecast"] < 0.9


def test_with_exact_measurements_the_forecast_is_students_prediction_interval():
    # With a flat prior on τ, the textbook interval has n - 3 degrees of freedom in place of n - 2.
    history, _ = Team(12, 0.7).draw(np.random.default_rng(3))
    x, y, x0 = history["offline"], history["online"], 0.02
    line = stats.linregress(x, y)
    variance = np.sum((y - line.intercept - line.slope * x) ** 2) / 9
    scale = np.sqrt(variance * (1 + 1 / 12 + (x0 - x.mean()) ** 2 / np.sum((x - x.mean()) ** 2)))
    offline, online = validity.NoisyDifferences(x, np.zeros(12)), validity.NoisyDifferences(y, np.full(12, 1e-7))
    found = validity.forecast(offline, online, x0, 0).estimate(0.95)
    expected = stats.t.ppf([0.025, 0.5, 0.975], 9, line.intercept + line.slope * x0, scale)
    assert [found.low, found.value, found.high] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("trials", [6, 7, 10, 15, 20, 40])
def test_the_interval_of_sign_agreement_holds_every_share_where_jeffreys_does_not(trials):
    hits, shares = np.arange(trials + 1)[:, None], np.linspace(0.005, 0.995, 991)

    def least_coverage(low, high):
        return (stats.binom.pmf(hits, trials, shares) * ((low <= shares) & (shares <= high))).sum(axis=0).min()

    found = [
        validity.sign_agreement(np.where(np.arange(trials) < count, 1, -1), np.ones(trials), 0.95) for count in hits
    ]
    assert least_coverage(*np.array([[[each.low], [each.high]] for each in found]).swapaxes(0, 1)) > 0.91
    low, high = stats.beta.interval(0.95, hits + 0.5, trials - hits + 0.5)
    assert least_coverage(np.where(hits == 0, 0, low), np.where(hits == trials, 1, high)) < 0.9
