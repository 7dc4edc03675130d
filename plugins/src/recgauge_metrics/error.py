"""How far predicted ratings are from the true ones."""

import math
from typing import Annotated

import numpy as np

from recgauge_plugin import (
    Caution,
    Flags,
    Floats,
    Metric,
    Option,
    RowLosses,
    ScoredPairs,
    Unsuitable,
    hookimpl,
    metric,
)

Lowest = Annotated[float | None, Option("The lowest possible rating. If unset, the lowest in the test set.")]
Highest = Annotated[float | None, Option("The highest possible rating. If unset, the highest in the test set.")]
Step = Annotated[
    float | None,
    Option(
        "The gap between possible ratings. If unset, the first of 1, 0.5, 0.25, 0.1 and 0.01 that fits every rating.",
        above=0,
    ),
]

_NOT_NEGATIVE = (0.0, math.inf)
_USUAL_STEPS = (1.0, 0.5, 0.25, 0.1, 0.01)
# An interval sums the fourth powers of squared errors, which must not overflow.
_LARGEST_ERROR = 1e30


@metric(
    higher_is_better=False,
    bounds=_NOT_NEGATIVE,
    cautions=[Caution.IMPROPER_FOR_PROBABILITIES],
    suggested_for=["ratings"],
)
def mae(pairs: ScoredPairs) -> RowLosses:
    """Mean absolute error of the predictions.

    `mean(|prediction - rating|)`

    Predictions are not clipped to the rating scale.
    """
    return RowLosses(_errors(pairs))


@metric(higher_is_better=False, bounds=_NOT_NEGATIVE)
def mse(pairs: ScoredPairs) -> RowLosses:
    """Mean squared error of the predictions.

    `mean((prediction - rating)^2)`
    """
    return RowLosses(_errors(pairs) ** 2)


@metric(higher_is_better=False, bounds=_NOT_NEGATIVE, suggested_for=["ratings"])
def rmse(pairs: ScoredPairs) -> RowLosses:
    """Root mean squared error of the predictions.

    `sqrt(mean((prediction - rating)^2))`

    With `average=user` or `item`, the root is taken within each user or item, before the mean of those.
    """
    return RowLosses(_errors(pairs) ** 2, np.sqrt)


@metric(higher_is_better=False, bounds=_NOT_NEGATIVE, cautions=[Caution.IMPROPER_FOR_PROBABILITIES])
def nmae(pairs: ScoredPairs, min: Lowest = None, max: Highest = None) -> RowLosses:
    """Mean absolute error as a share of the rating scale.

    `mae / (max - min)`

    The reply states the scale that was used. A rating outside a given scale is refused.
    """
    lowest, highest = _scale(pairs, min, max)
    return RowLosses(_errors(pairs) / (highest - lowest), resolved={"min": lowest, "max": highest})


@metric(higher_is_better=False, bounds=_NOT_NEGATIVE)
def nrmse(pairs: ScoredPairs, min: Lowest = None, max: Highest = None) -> RowLosses:
    """Root mean squared error as a share of the rating scale.

    `rmse / (max - min)`

    The reply states the scale that was used. A rating outside a given scale is refused.
    """
    lowest, highest = _scale(pairs, min, max)
    return RowLosses((_errors(pairs) / (highest - lowest)) ** 2, np.sqrt, resolved={"min": lowest, "max": highest})


@metric(higher_is_better=True, bounds=(0.0, 1.0), cautions=[Caution.NEEDS_RATING_GRID])
def exact_match(pairs: ScoredPairs, step: Step = None) -> RowLosses:
    """Share of predictions that round to the rating.

    `mean(round(prediction / step) = rating / step)`

    A prediction halfway between two ratings rounds up. The reply states the step that was used.
    """
    if step is None:
        step = _usual_step(pairs.rating_values)
    # The distinct ratings are few, so they are checked before the rows are.
    if not _on_grid(pairs.rating_values, step).all():
        off_grid = ~_on_grid(pairs.actual, step)
        if off_grid.any():
            pairs.refuse(off_grid, "rating", f"is not a multiple of {step:g}. Give exact_match the scale's step=...")
    # 0.35 * 10 is 3.5, where 0.35 / 0.1 falls just short of it.
    rounded = np.floor(pairs.predicted * (1 / step) + 0.5)
    return RowLosses(rounded == np.round(pairs.actual / step), resolved={"step": step})


def _errors(pairs: ScoredPairs) -> Floats:
    """Return each row's absolute error, and refuse one so large that its interval would overflow."""
    errors = pairs.predicted - pairs.actual
    np.abs(errors, out=errors)
    if errors.max(initial=0) > _LARGEST_ERROR:
        problem = f"is more than {_LARGEST_ERROR:g} from its rating. Correct the row or drop it."
        pairs.refuse(errors > _LARGEST_ERROR, "prediction", problem)
    return errors


def _scale(pairs: ScoredPairs, lowest: float | None, highest: float | None) -> tuple[float, float]:
    """Return the ends of the rating scale, taking from the test set any end that was not given."""
    lowest = float(pairs.rating_values[0]) if lowest is None else lowest
    highest = float(pairs.rating_values[-1]) if highest is None else highest
    if not lowest < highest:
        raise Unsuitable(f"the scale from {lowest:g} to {highest:g} has no width. Give its ends, as in (min=1,max=5).")
    if (outside := (pairs.actual < lowest) | (pairs.actual > highest)).any():
        pairs.refuse(outside, "rating", f"is outside the scale from {lowest:g} to {highest:g}. Correct min or max.")
    return lowest, highest


def _usual_step(ratings: Floats) -> float:
    """Return the largest usual step that every rating is a multiple of, or the smallest if none fits."""
    for step in _USUAL_STEPS:
        if _on_grid(ratings, step).all():
            return step
    return _USUAL_STEPS[-1]


def _on_grid(ratings: Floats, step: float) -> Flags:
    """Return whether each rating is a multiple of the step, with a tolerance for single precision."""
    steps = ratings / step
    on_grid: Flags = np.abs(steps - np.round(steps)) < 1e-3
    return on_grid


@hookimpl
def recgauge_metrics() -> list[Metric]:
    return [mae, mse, rmse, nmae, nrmse, exact_match]
