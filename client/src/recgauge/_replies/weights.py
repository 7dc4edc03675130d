"""The diagnostics of a call's weights."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class WeightSummary:
    """How uneven the weights behind one value are. With propensities, a weight is one over the propensity."""

    weighed: str
    """What each weight multiplies: "rows" of predictions, whole "lists", or "hits", which are the relevant items."""
    count: int
    effective_count: float
    """The number of equal weights that would be worth as much: (sum of weights)^2 / (sum of squared weights)."""
    users: int
    effective_users: float
    """The same, of the weights summed by user or cluster."""
    mean: float
    largest: float
