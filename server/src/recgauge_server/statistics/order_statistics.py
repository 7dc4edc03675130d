"""Order statistics of several sorted arrays taken together. Those near either end need only the arrays' ends."""

import math
from collections.abc import Sequence

import numpy as np

from recgauge_plugin import Floats


def ranked(ascending: Sequence[Floats], rank: int) -> float:
    """The value at this place, from 0, if all the values were sorted together."""
    above = sum(map(len, ascending)) - 1 - rank
    if rank <= above:
        return float(np.partition(np.concatenate([each[: rank + 1] for each in ascending]), rank)[rank])
    return float(np.partition(np.concatenate([each[-above - 1 :] for each in ascending]), -above - 1)[-above - 1])


def quantile_of_all(ascending: Sequence[Floats], share: float) -> float:
    """The quantile of all the values, interpolated between its two neighbours."""
    place = share * (sum(map(len, ascending)) - 1)
    low, high = ranked(ascending, math.floor(place)), ranked(ascending, math.ceil(place))
    return low + (high - low) * (place % 1)
