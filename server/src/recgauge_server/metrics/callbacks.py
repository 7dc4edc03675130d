"""Guards the functions in a metric's evidence, which the statistics call long after the metric has returned."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from recgauge_plugin import Curve, Floats
from recgauge_server.arrays.grouping import frozen
from recgauge_server.metrics.guard import guarded, plugin_fault
from recgauge_server.metrics.request import MetricRequest

_MOST_CURVE_POINTS = 1000


def unmasked(values: ArrayLike) -> NDArray[Any]:
    """The values as a plain array, with NaN for masked entries, which `np.asarray` would expose."""
    return np.where(values.mask, np.nan, values.data) if isinstance(values, np.ma.MaskedArray) else np.asarray(values)


def sendable(text: object) -> str:
    """The text, checked to be valid UTF-8.

    A faulty one fails here, under the plugin's name, and not when the reply is written.
    """
    return str(text).encode().decode()


@dataclass(eq=False)
class Finish:
    """A metric's function of totals.

    It is also called for values that nobody asked for, such as one user's ratio. An infinity there is undefined,
    and `gave_infinity` tells the reader of the evidence to look whether the value that was asked for has one.
    """

    metric: MetricRequest
    function: Callable[..., Floats]
    keeps_infinity: bool = False
    gave_infinity: bool = False

    def __call__(self, *totals: Floats) -> Floats:
        with guarded(self.metric):
            values = unmasked(self.function(*map(frozen, totals)))
        if values.dtype.kind not in "biuf" or values.shape != totals[0].shape[:1]:
            raise plugin_fault(
                self.metric,
                f"has a function that made {values.dtype} of shape {values.shape} from totals of shape "
                f"{totals[0].shape}, not one number for each entry of their first axis.",
            )
        values = values.astype(np.float64)
        if (infinite := np.isinf(values)).any():
            self.gave_infinity = True
            values[infinite] = np.inf if self.keeps_infinity else np.nan
        return values


def checked_curve(metric: MetricRequest, draw: Callable[..., Curve]) -> Callable[..., Curve]:
    """A guarded form of a metric's function that draws a curve. It keeps up to 1,000 finite points."""

    def checked(*totals: Floats) -> Curve:
        with guarded(metric):
            curve = draw(*totals)
            points = np.stack([curve.x, curve.y]).astype(np.float64)
            x, y = points[:, np.isfinite(points).all(axis=0)]
            kept = np.unique(np.linspace(0, len(x) - 1, min(len(x), _MOST_CURVE_POINTS)).astype(int))
            return Curve(sendable(curve.name), sendable(curve.x_label), sendable(curve.y_label), x[kept], y[kept])

    return checked
