"""The things that the checks of a comparison of policies look at, besides each policy's `PolicyDiagnostics`."""

from collections.abc import Sequence
from dataclasses import dataclass

from recgauge_server.results.differences import Difference
from recgauge_server.statistics.units import Unit


@dataclass(frozen=True)
class WeighedLog:
    """A log, and how it was used."""

    rows: int
    unit: Unit
    rows_contradicted: int | None
    """The rows whose propensity is not the logger's probability; None unless both were sent."""
    weighs_by_logger: bool
    """Whether the weights come from the logger's table, whatever the log's own propensities are."""
    uses_rewards: bool
    unlogged_share: float | None
    """The share of the attention to the logger's lists that has no rows; None unless `position_based` decides."""


@dataclass(frozen=True)
class PolicyDifferences:
    """The differences between policies, before they are judged."""

    differences: Sequence[Difference]
    confidence: float
