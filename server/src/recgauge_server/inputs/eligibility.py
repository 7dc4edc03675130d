"""Who an input covers, and the rules that skip or zero some of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recgauge_plugin import Flags, Integers
from recgauge_server.arrays.grouping import frozen
from recgauge_server.caching import cached_property


@dataclass(frozen=True)
class Eligibility:
    """Which users can be scored, and which are skipped or given 0. Every array has one entry per user."""

    rows: Integers
    """The user's rows. A user with none is not counted at all."""
    usable_rows: Integers
    """The user's rows that can be scored: none, if a rule skips the user."""
    zeroed: Flags
    details: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """Further counts, which the reply gives as totals."""

    @cached_property
    def usable(self) -> Integers:
        """The users who can be scored."""
        return frozen(np.flatnonzero(self.usable_rows > 0))

    @cached_property
    def really_scored(self) -> Flags:
        """Per user: whether the metric itself scores them, with no rule that skips them or gives them 0."""
        return (self.usable_rows > 0) & ~self.zeroed
