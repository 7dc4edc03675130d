"""The arrays that inputs and evidence are made of."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]


def at_least(values: Floats, threshold: float) -> Flags:
    """Return `values >= threshold`, allowing for values that were stored in single precision.

    In single precision 0.7 is 0.69999999, which still counts as reaching a threshold of 0.7.
    """
    reached: Flags = values >= threshold
    if abs(threshold) >= 2**23:  # From here on, single precision holds no fractions.
        return reached
    in_single_precision = float(np.float32(threshold))
    if in_single_precision < threshold and not in_single_precision.is_integer():
        reached |= values == in_single_precision
    return reached
