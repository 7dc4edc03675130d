"""Whether a model knows when its predictions can be trusted."""

import math
from typing import Annotated, Literal

import numpy as np

from recgauge_plugin import Floats, Metric, Option, RankedLosses, RowLosses, ScoredPairs, hookimpl, metric

Level = Annotated[float, Option("The share of ratings that the model's intervals claim to hold.", above=0, below=1)]
Loss = Annotated[Literal["absolute", "squared"], Option("A row's loss: its error's size, or its square.")]


@metric(higher_is_better=None, bounds=(0.0, 1.0))
def interval_coverage(pairs: ScoredPairs) -> RowLosses:
    """Share of the ratings that lie within the model's `low` and `high`.

    `mean(low <= rating <= high)`

    It should be near the level that the model states, and neither below nor far above it.
    """
    low, high = _ends(pairs)
    return RowLosses((low <= pairs.actual) & (pairs.actual <= high))


@metric(higher_is_better=False, bounds=(0.0, math.inf))
def interval_width(pairs: ScoredPairs) -> RowLosses:
    """Mean width of the model's intervals.

    `mean(high - low)`

    Narrower is better only at equal coverage. `interval_score` weighs the two.
    """
    low, high = _ends(pairs)
    return RowLosses(high - low)


@metric(higher_is_better=False, bounds=(0.0, math.inf))
def interval_score(pairs: ScoredPairs, level: Level = 0.95) -> RowLosses:
    """Width of the model's intervals, with a penalty for each rating that falls outside its interval.

    `mean(high - low + 2 / (1 - level) x the rating's distance from the interval)`

    The true central interval of that level has the best expected score.
    """
    low, high = _ends(pairs)
    missed_by = np.abs(pairs.actual - np.clip(pairs.actual, low, high))
    return RowLosses(high - low + 2 / (1 - level) * missed_by)


@metric(higher_is_better=False, bounds=(0.0, math.inf))
def risk_coverage(pairs: ScoredPairs, loss: Loss = "absolute") -> RankedLosses:
    """Area under the curve of error against the share of predictions kept, highest `confidence` first.

    `mean over j of the mean loss of the j most confident rows`

    Rows of equal confidence share their places, so a confidence that says nothing scores the plain mean loss.
    The curve comes with it.
    """
    errors = np.abs(pairs.predicted - pairs.actual)
    return RankedLosses(errors if loss == "absolute" else errors**2, pairs.column("confidence"))


def _ends(pairs: ScoredPairs) -> tuple[Floats, Floats]:
    """Return each row's `low` and `high`, and refuse a row that has them the wrong way round."""
    low, high = pairs.column("low"), pairs.column("high")
    if (low > high).any():
        pairs.refuse(low > high, "low", "is above the row's high. Swap the two, or correct the row.")
    return low, high


@hookimpl
def recgauge_metrics() -> list[Metric]:
    return [interval_coverage, interval_width, interval_score, risk_coverage]
