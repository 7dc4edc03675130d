"""The arrays that inputs and evidence are made of."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]


def at_least(values: Floats, threshold: float) -> Flags:
    """`values >= threshold`, also for the threshold itself stored in single precision, where 0.7 is 0.69999999."""
    reached: Flags = values >= threshold
    if abs(threshold) < 2**23 and (single := float(np.float32(threshold))) < threshold and not single.is_integer():
        reached |= values == single
    return reached
