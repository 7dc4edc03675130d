"""A sample's value with an interval over users, by the method that suits its shape and bounds."""

import dataclasses
import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from recgauge_plugin import Floats
from recgauge_server.statistics import rounding
from recgauge_server.statistics.clustered import clustered_beta
from recgauge_server.statistics.fit import Fit
from recgauge_server.statistics.jackknife import Spread, linked_interval, spread_of
from recgauge_server.statistics.runs import share_from_runs, with_runs
from recgauge_server.statistics.sample import Sample
from recgauge_server.statistics.statistic import UNBOUNDED
from recgauge_server.statistics.sums import Mean
from recgauge_server.statistics.units import Unit


@dataclass(frozen=True)
class Estimate:
    """A value with its interval and its standard error. Whatever is undefined is None, and `reason` says why."""

    value: float | None
    low: float | None = None
    high: float | None = None
    method: str = ""
    degrees_of_freedom: float | None = None
    error: float | None = None
    """The standard error."""
    reason: str = ""
    at_users: int | None = None
    """The number of users that the value holds for, if it depends on that."""
    counted_in: Unit = Unit.USER
    """What `at_users` counts: lists, if a user may have several."""
    share_from_runs: float | None = None
    """With several training runs: the share of the variance that is due to them. The rest is due to the users."""

    @property
    def rounded(self) -> rounding.Rounded:
        return rounding.rounded(self.value, self.low, self.high)

    @property
    def display(self) -> str:
        """The rounded value and interval as one text, with the reason why either is absent."""
        return rounding.display(self.value, self.low, self.high, self.reason) + (
            f" at {self.at_users:,} {self.counted_in}s" if self.at_users else ""
        )


def why_undefined(fit: Fit) -> str:
    """The reason to give for a fit that has no value."""
    if len(fit.users) or any(fit.details.values()):
        return "the metric is not defined on these rows (they may have one class, or no variation)"
    return "nobody could be scored"


def why_no_spread(influence: Floats, unit: Unit) -> str:
    """Why these contributions give no standard error; empty if they do."""
    if len(influence) < 2:
        return f"fewer than two {unit}s"
    return "" if np.isfinite(influence).all() else f"the value rests on one {unit}"


def score_range(sample: Sample) -> tuple[float, float] | None:
    """The least and the most that a user could really score, if both are finite."""
    least, most = sample.bounds
    if sample.best is not None and len(sample.best) and sample.best.max() > least:
        most = min(most, float(sample.best.max()))
    return (least, most) if math.isfinite(most - least) else None


def usual_estimate(sample: Sample, confidence: float) -> Estimate:
    """Chooses the interval: `padded_beta` for a mean of bounded scores, and the jackknife for anything else."""
    fit = sample.fit
    if math.isnan(fit.value):
        return Estimate(None, reason=why_undefined(fit))
    least, most = sample.bounds
    value = min(max(fit.value, least), most)
    if reason := why_no_spread(fit.influence, sample.units.cluster):
        return Estimate(value, reason=reason)
    spread = spread_of(fit.influence, value * fit.influence_scale)
    if fit.scores is not None and (span := score_range(sample)):
        low, high = padded_beta(fit.scores, span, confidence)
        users = len(fit.users)
        return Estimate(value, min(low, value), max(high, value), "padded_beta", users - 1, spread.error or None)
    if fit.sums is not None and (span := score_range(sample)):
        low, high, degrees = clustered_beta(fit.sums, span, confidence)
        return Estimate(value, min(low, value), max(high, value), "clustered_beta", degrees, spread.error or None)
    if not spread.error:
        return Estimate(value, reason=f"no variation between {sample.units.cluster}s")

    link = UNBOUNDED
    if sample.average == "global":
        if isinstance(sample.statistic, Mean) and sample.statistic.finish:
            return dataclasses.replace(_of_finished_mean(sample, confidence), value=value, error=spread.error)
        link = sample.statistic.link(sample.bounds, sample.is_loss)
        if value in link:
            return Estimate(value, reason="the value is at its bound")
    low, high, scale = linked_interval(value, spread.margin(confidence), link)
    method = f"jackknife_{scale}".rstrip("_")
    return Estimate(value, max(low, least), min(high, most), method, spread.degrees_of_freedom, spread.error)


def widened_for_runs(over_users: Estimate, fit: Fit, bounds: tuple[float, float], confidence: float) -> Estimate:
    """The estimate with the runs' variance added to each side of its interval, which keeps that interval's shape."""
    value = over_users.value
    if value is None or fit.runs is None or why_no_spread(fit.influence, Unit.USER):
        return over_users
    users = len(fit.users)
    of_users = Spread(over_users.error or 0.0, over_users.degrees_of_freedom or users - 1)
    whole = with_runs(of_users, users, [fit.runs])
    if not whole.error:
        return over_users
    old_t, new_t = (Spread(1.0, each.degrees_of_freedom).margin(confidence) for each in (of_users, whole))

    def margin(end: float | None) -> float:
        from_users = 0.0 if end is None else (end - value) / old_t
        return max(old_t, new_t) * math.hypot(from_users, math.sqrt(variance_of_runs))

    variance_of_runs, (least, most) = fit.runs.variance, bounds
    return Estimate(
        value,
        max(value - margin(over_users.low), least),
        min(value + margin(over_users.high), most),
        f"{over_users.method or 'jackknife'}_with_runs",
        whole.degrees_of_freedom,
        whole.error,
        share_from_runs=share_from_runs(whole, [fit.runs]),
    )


def _of_finished_mean(sample: Sample, confidence: float) -> Estimate:
    """The interval of a function of a mean, such as RMSE: the mean's own, with `finish` applied to its ends."""
    assert isinstance(sample.statistic, Mean) and sample.statistic.finish
    bounds = (0.0, math.inf) if sample.columns[0].min() >= 0 else UNBOUNDED
    inner = usual_estimate(dataclasses.replace(sample, statistic=Mean(), bounds=bounds), confidence)
    if inner.low is None or inner.high is None:
        return inner
    ends = np.clip(np.sort(sample.statistic.finish(np.array([inner.low, inner.high]))), *sample.bounds)
    if np.isnan(ends).any():
        return Estimate(None, reason="the metric is not defined across the interval")
    return dataclasses.replace(inner, low=float(ends[0]), high=float(ends[1]))


def padded_beta(scores: Floats, span: tuple[float, float], confidence: float) -> tuple[float, float]:
    """An interval for the mean of scores that lie within `span`.

    It adds half a user at each end of the span, and matches a Beta distribution to the mean. For 0/1 scores this is the
    Jeffreys interval, and with many users it meets the t interval.
    """
    least, most = span
    shares = ((scores - least) / (most - least)).clip(0, 1)
    padded = len(shares) + 1
    mean = (shares.sum() + 0.5) / padded
    variance = ((np.square(shares).sum() + 0.5) / padded - mean * mean) / (padded + 1)
    weight = mean * (1 - mean) / variance - 1
    tail = (1 - confidence) / 2
    low, high = least + (most - least) * special.betaincinv(mean * weight, (1 - mean) * weight, [tail, 1 - tail])
    return float(low), float(high)
