"""The interval of a weighted sample's value, and the diagnostics of its weights.

It is the padded jackknife of `importance`. Each side is padded by the larger of two moves: that of a heavy row at a
bound of the metric, and that of one more user as influential as the more influential ones in the sample. The second
needs no bounds, and so also serves for RMSE, for DCG and for differences.
"""

import math

import numpy as np

from recgauge_plugin import Floats
from recgauge_server.statistics.importance import Moves, PaddedValue, Powers
from recgauge_server.statistics.intervals import Estimate, score_range, why_no_spread, why_undefined
from recgauge_server.statistics.jackknife import Spread, spread_of
from recgauge_server.statistics.sample import Sample
from recgauge_server.statistics.weights import WeightSummary, summarise_weights


def padded_estimate(sample: Sample, confidence: float) -> Estimate:
    """The value of a sample in which some users may weigh far more than others, with its interval."""
    fit, (least, most) = sample.fit, sample.bounds
    if math.isnan(fit.value):
        return Estimate(None, reason=why_undefined(fit))
    value = min(max(fit.value, least), most)
    if reason := why_no_spread(fit.influence, sample.units.cluster):
        return Estimate(value, reason=reason)
    over_users, moves = spread_of(fit.influence, value * fit.influence_scale), _moves_to_bounds(sample, value)
    if not (over_users.error or moves.up or moves.down):
        return Estimate(value, reason=f"no variation between {sample.units.cluster}s")
    spread, of_user = with_random_sample(over_users, sample.influence_of_random_sample), _move_of_user(fit.influence)
    padded = PaddedValue(value, spread, max(moves.up, of_user), max(moves.down, of_user))
    return padded.estimate(confidence, sample.bounds)


def padded_margin(spread: Spread, influence: Floats, confidence: float) -> float:
    """Half the width of the interval for a difference of weighted values, given each user's influence on it."""
    move = _move_of_user(influence)
    return PaddedValue(0.0, spread, move, move).estimate(confidence).high or 0.0


def padded_p_value(difference: float, spread: Spread, influence: Floats) -> float:
    """The p-value that goes with that interval."""
    move = _move_of_user(influence)
    return PaddedValue(difference, spread, move, move).p_value


def _move_of_user(influence: Floats) -> float:
    return Powers.of(np.abs(influence - influence.mean())).typical


def _moves_to_bounds(sample: Sample, value: float) -> Moves:
    """How far single rows would move the value if they scored at a bound. There are none unless both are finite."""
    weights, span = sample.each_run()[0].weights, score_range(sample)
    if weights is None or span is None or not weights.values.any():
        return Moves()
    shares = weights.largest / weights.values.sum()
    return Moves.of(shares * (bound - value) for bound in span)


def with_random_sample(spread: Spread, influence: Floats | None) -> Spread:
    """The standard error with that of the random sample added, whose users have this influence on the value."""
    if influence is None:
        return spread
    parts = [spread, spread_of(influence, 0.0)]
    error = math.hypot(*(part.error for part in parts))
    if not error:
        return spread
    # Welch and Satterthwaite's degrees of freedom for a sum of independent variances.
    return Spread(error, 1 / sum((part.error / error) ** 4 / part.degrees_of_freedom for part in parts))


def weight_summary(sample: Sample) -> WeightSummary | None:
    """The diagnostics of the sample's weights, if it has any. Training runs share their rows, so they count once."""
    if sample.weights is None:
        return None
    first = sample.each_run()[0]
    assert first.weights is not None
    return summarise_weights(first.weights, first.units.clusters_of(first.user))
