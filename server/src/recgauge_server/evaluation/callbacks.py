"""Guards the functions in a metric's evidence, which the statistics call long after the metric has returned."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from recgauge_plugin import Curve, Floats
from recgauge_server.grouping import frozen
from recgauge_server.plugins.asked import Asked
from recgauge_server.plugins.guard import guarded, plugin_fault

_MOST_CURVE_POINTS = 1000


def unmasked(values: ArrayLike) -> NDArray[Any]:
    """NaN for what is masked, where `np.asarray` would expose whatever lies beneath."""
    return np.where(values.mask, np.nan, values.data) if isinstance(values, np.ma.MaskedArray) else np.asarray(values)


def checked_finish(asked: Asked, finish: Callable[..., Floats]) -> Callable[..., Floats]:
    def checked(*totals: Floats) -> Floats:
        with guarded(asked):
            values = np.asarray(unmasked(finish(*map(frozen, totals))), np.float64)
        if values.shape != totals[0].shape[:1]:
            raise plugin_fault(asked, f"has a function that made the shape {values.shape} of {totals[0].shape}.")
        # A total divided by zero is undefined, whether NumPy makes it NaN or infinite.
        return np.where(np.isinf(values), np.nan, values)

    return checked


def checked_curve(asked: Asked, draw: Callable[..., Curve]) -> Callable[..., Curve]:
    def checked(*totals: Floats) -> Curve:
        with guarded(asked):
            curve = draw(*totals)
            points = np.stack([curve.x, curve.y]).astype(np.float64)
            x, y = points[:, np.isfinite(points).all(axis=0)]
            kept = np.unique(np.linspace(0, len(x) - 1, min(len(x), _MOST_CURVE_POINTS)).astype(int))
            return Curve(str(curve.name), str(curve.x_label), str(curve.y_label), x[kept], y[kept])

    return checked
