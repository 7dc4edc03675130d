"""Estimates as a flat dict of numbers, for trackers such as MLflow and TensorBoard."""

import re
from collections.abc import Mapping

from recgauge._errors import InvalidInput
from recgauge._replies.estimates import Estimate


def scalars(estimates: Mapping[str, Estimate], prefix: str) -> dict[str, float]:
    """Each value and bound that is defined, under a name of letters, digits, `_`, `-` and `.` after the prefix."""
    found: dict[str, float] = {}
    for metric, estimate in estimates.items():
        stem = prefix + re.sub(r"[^\w.-]+", "_", metric.replace("@", " at ")).strip("_")
        for name, number in ((stem, estimate.value), (f"{stem}_low", estimate.low), (f"{stem}_high", estimate.high)):
            if number is not None and found.setdefault(name, number) != number:
                message = f"Two results would both be called {name!r}. Ask for {metric!r} in a call of its own."
                raise InvalidInput(message, reason="INVALID_REQUEST")
    return found
