"""Adjusts p-values for the number of comparisons that were made."""

import numpy as np

from recgauge_plugin import Floats


def adjusted(p_values: Floats, adjustment: str) -> Floats:
    """The adjusted p-values, in the order given. `adjustment` is "holm", "benjamini_hochberg" or "none"."""
    if adjustment == "none":
        return p_values
    order, count = np.argsort(p_values), len(p_values)
    result = np.empty(count)
    if adjustment == "holm":
        result[order] = np.maximum.accumulate(p_values[order] * np.arange(count, 0, -1))
    else:
        result[order[::-1]] = np.minimum.accumulate(p_values[order[::-1]] * count / np.arange(count, 0, -1))
    return np.minimum(result, 1.0)
