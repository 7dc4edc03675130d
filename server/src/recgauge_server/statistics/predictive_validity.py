"""How well an offline metric's differences foretold the online differences of the same experiments.

Both are measured with noise. Below, x is an offline difference and y an online one, with standard errors sx and sy.
"""

import math
from dataclasses import dataclass

import numpy as np
import scipy  # It loads `optimize` on first use, so that a server starts quickly.
from scipy import special

from recgauge_plugin import Floats
from recgauge_server.statistics.intervals import Estimate

LEAST_RELIABILITY = 0.3
_POINTS_OF_THE_GRID = 400


@dataclass(frozen=True)
class NoisyDifferences:
    """A difference for each experiment, with its standard error."""

    values: Floats
    errors: Floats

    @property
    def varies(self) -> bool:
        """Whether the values differ by more than rounding could make them."""
        return bool(self.values.std() > 1e-12 * np.abs(self.values).max())

    @property
    def reliability(self) -> float:
        """The share of the values' variance that is not noise: 1 - mean(error²) / var(value), and at least 0."""
        if not self.varies:
            return 0.0
        variance = float(self.values.var(ddof=1))
        return max(0.0, variance - float(np.mean(self.errors**2))) / variance


def sign_agreement(offline: Floats, online: Floats, confidence: float) -> Estimate:
    """The share of the experiments whose two differences had the same sign, with the mid-p interval.

    An online difference of 0 had no sign to foretell, and is left out. An offline difference of 0 is a miss.
    """
    trials = int(np.count_nonzero(online))
    if not trials:
        return Estimate(None, reason="every online difference is 0")
    hits = int(np.count_nonzero(np.sign(offline) * np.sign(online) > 0))
    low, high = _least_share(hits, trials, confidence), 1 - _least_share(trials - hits, trials, confidence)
    return Estimate(hits / trials, low, high, "mid_p")


def _least_share(hits: int, trials: int, confidence: float) -> float:
    """The mid-p lower bound: the share at which fewer hits, plus half the chance of as many, leave one tail over.

    Jeffreys' interval is a little shorter, but with ten trials it holds some shares only 87% of the time.
    """
    if not hits:
        return 0.0

    def excess(share: float) -> float:
        return float(special.bdtr([hits - 1, hits], trials, share).mean()) - (1 + confidence) / 2

    return float(scipy.optimize.brentq(excess, 0, 1))


def commoner_sign(online: Floats) -> float | None:
    """The sign agreement of always guessing the sign that the online differences had more often."""
    gains, losses = int(np.count_nonzero(online > 0)), int(np.count_nonzero(online < 0))
    return max(gains, losses) / (gains + losses) if gains + losses else None


def corrected_correlation(offline: NoisyDifferences, online: NoisyDifferences, confidence: float) -> Estimate:
    """The correlation of the true differences: Pearson's r and its Fisher bounds, over sqrt(Rx Ry), and clipped."""
    for name, differences in (("offline", offline), ("online", online)):
        if differences.reliability < LEAST_RELIABILITY:
            return Estimate(None, reason=f"the {name} differences vary too little beyond their noise")
    observed = np.clip(np.corrcoef(offline.values, online.values)[0, 1], -1 + 1e-12, 1 - 1e-12)
    reach = special.ndtri((1 + confidence) / 2) / math.sqrt(len(online.values) - 3)
    uncorrected = np.tanh(np.arctanh(observed) + np.array([0, -reach, reach]))
    value, low, high = np.clip(uncorrected / math.sqrt(offline.reliability * online.reliability), -1, 1).tolist()
    if low == high:
        return Estimate(value, reason="the differences agree more closely than their standard errors allow")
    return Estimate(value, low, high, "corrected_fisher")


@dataclass(frozen=True)
class Forecast:
    """What a candidate's true online difference may be: a mixture of normal distributions."""

    weights: Floats
    means: Floats
    deviations: Floats

    def chance_below(self, difference: float) -> float:
        return float(np.clip(self.weights @ special.ndtr((difference - self.means) / self.deviations), 0, 1))

    def quantile(self, share: float) -> float:
        own = self.means + special.ndtri(share) * self.deviations  # The mixture's lies among those of its parts.
        margin = float(self.deviations.min())
        ends = (own.min() - margin, own.max() + margin)
        return float(
            scipy.optimize.brentq(lambda at: self.chance_below(at) - share, *ends, xtol=1e-9 * margin, maxiter=500)
        )

    def estimate(self, confidence: float) -> Estimate:
        """The median, and the central interval."""
        median, low, high = map(self.quantile, (0.5, (1 - confidence) / 2, (1 + confidence) / 2))
        return Estimate(median, low, high, "meta_regression")


def forecast(offline: NoisyDifferences, online: NoisyDifferences, difference: float, error: float) -> Forecast:
    """The forecast for a candidate with this offline difference and standard error. The offline values must vary.

    True online differences scatter about a line, y = a + bx, with a standard deviation τ. A few experiments say little
    about τ, so the forecasts for all its values are mixed by their likelihood, with flat priors on a, b and τ.
    """
    # In these units x and y are of about size 1, so that no square or weight overflows.
    x_unit, y_unit = float(offline.values.std()), max(float(online.values.std()), float(online.errors.max()))
    x, x0 = offline.values / x_unit, difference / x_unit
    y, sy = online.values / y_unit, online.errors / y_unit
    extra_noise = max(0.0, error**2 - float(np.mean(offline.errors**2))) / x_unit**2

    tau = np.geomspace(max(sy.min() / 1000, 1e-9), 1000, _POINTS_OF_THE_GRID)
    u = 1 / (sy**2 + tau[:, None] ** 2)  # Shaped (grid, experiments).
    total = u.sum(axis=1)
    x_mean, y_mean = u @ x / total, u @ y / total
    dx, dy = x - x_mean[:, None], y - y_mean[:, None]
    sxx = (u * dx**2).sum(axis=1)
    slope = (u * dx * dy).sum(axis=1) / sxx
    misfit = (u * (dy - slope[:, None] * dx) ** 2).sum(axis=1)

    variance = tau**2 + 1 / total + (x0 - x_mean) ** 2 / sxx + (slope**2 + 1 / sxx) * extra_noise
    log_likelihood = (np.log(u).sum(axis=1) - np.log(total * sxx) - misfit) / 2
    weights = special.softmax(log_likelihood + np.log(tau))  # A step of this grid is as wide as its τ.
    return Forecast(weights, y_unit * (y_mean + slope * (x0 - x_mean)), y_unit * np.sqrt(variance))
