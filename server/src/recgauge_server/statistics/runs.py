"""The variation between training runs, and how it widens an interval over users.

For U users and S runs, let A be the variance from users, B = var(the runs' values) / S, and E the residual mean square
over U S. Both A and B contain E, so the whole variance is A + max(B - E, 0).
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from recgauge_plugin import Floats
from recgauge_server.statistics.jackknife import Spread


class RunVariation(NamedTuple):
    """What one system's runs add to the variance of its mean value."""

    runs: int
    between: float
    """B, the variance of the mean of the runs' values."""
    residual: float
    """E, the part of that which comes from a user's luck in a run, and which the users' variance already holds."""

    @property
    def variance(self) -> float:
        return max(self.between - self.residual, 0.0)

    def scaled(self, factor: float) -> "RunVariation":
        """The variation of the value times this factor."""
        return RunVariation(self.runs, self.between * factor**2, self.residual * factor**2)


def run_variation(values: Floats, influences: Floats) -> RunVariation:
    """The variation of these runs' values. `influences` has a row for each run and a column for each user."""
    runs, users = influences.shape
    residuals = influences - influences.mean(axis=0)
    residuals -= residuals.mean(axis=1, keepdims=True)
    residual = float(np.square(residuals).sum()) * (users - 1) / (users * runs * (runs - 1))
    return RunVariation(runs, float(values.var(ddof=1)) / runs, residual)


def with_runs(of_users: Spread, users: int, variations: Sequence[RunVariation]) -> Spread:
    """The standard error from users and runs together, with Satterthwaite's degrees of freedom."""
    variance = of_users.error**2 + sum(each.variance for each in variations)
    if not variations or not variance:
        return of_users
    # Every term is a share of the whole variance, so that no square can overflow or vanish.
    inverse = (of_users.error**2 / variance) ** 2 / of_users.degrees_of_freedom
    for each in variations:
        inverse += ((each.between / variance) ** 2 + (each.residual / variance) ** 2 / (users - 1)) / (each.runs - 1)
    fewest = min(each.runs - 1 for each in variations)
    return Spread(math.sqrt(variance), max(1 / inverse, min(fewest, of_users.degrees_of_freedom)))


def share_from_runs(whole: Spread, variations: Sequence[RunVariation]) -> float | None:
    """The share of the variance that comes from the runs; None if no system has several."""
    if not variations or not whole.error:
        return None
    return min(sum(each.variance for each in variations) / whole.error**2, 1.0)
