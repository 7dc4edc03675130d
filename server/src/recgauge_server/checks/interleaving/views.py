"""The things that the checks of an interleaving test look at, besides its log."""

from dataclasses import dataclass

from recgauge_server.results.differences import Difference


@dataclass(frozen=True)
class CreditedOutcome:
    """One outcome of an interleaving test."""

    difference: Difference
    confidence: float
    rows_without_outcome: int
