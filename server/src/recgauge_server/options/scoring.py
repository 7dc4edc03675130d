"""The options of Evaluate and of an offline Compare."""

import enum
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from recgauge_server.errors import CallError, Reason, refuse
from recgauge_server.options.comparing import checked_confidence

_HIGHEST_POWER = 2


class WeightSource(enum.StrEnum):
    """Where the weights of the test rows come from. Its value is the option or table that asks for it."""

    WEIGHTS = "weight_by"
    PROPENSITIES = "propensity_by"
    POPULARITY = "popularity_power"
    RANDOM_SAMPLE = "random_sample"

    @property
    def gives_propensities(self) -> bool:
        """Whether a weight is one over the chance of being observed, so that other rows went unobserved."""
        return self is not WeightSource.WEIGHTS


@dataclass(frozen=True)
class Axes:
    """The two metrics of a trade-off, and the cut-offs at which to take them."""

    x: str = ""
    y: str = ""
    cutoffs: Sequence[int] = ()

    @property
    def texts(self) -> list[tuple[str, str]]:
        """The two metrics of each point."""
        if not self.x or not self.y or (self.cutoffs and "@" in self.x + self.y):
            problem = "A trade-off needs two metrics. With cutoffs, write them without @k."
            raise CallError(Reason.INVALID_REQUEST, problem)
        return [(f"{self.x}@{k}", f"{self.y}@{k}") for k in sorted(set(self.cutoffs))] or [(self.x, self.y)]


@dataclass(frozen=True)
class ScoringOptions:
    """How to score. Each field is filled from the field of the same name in the request or in its `SharedOptions`.

    The record is passed down whole, so a new option is a field here and a line where it takes effect.
    """

    metrics: Sequence[str] = ()
    columns: Mapping[str, str] = field(default_factory=dict)
    convention: str = ""
    confidence: float = 0.95
    segment_by: Sequence[str] = ()
    per_user: bool = False
    sampled_negatives: bool = False
    baselines: bool = False
    repeats_normal: bool = False
    trade_off: Axes | None = None
    cutoffs: Sequence[int] = ()
    list_by: str = ""
    cluster_by: str = ""
    replicate_by: str = ""
    weight_by: str = ""
    propensity_by: str = ""
    popularity_power: float | None = None
    keep_lists: bool = False
    padding: Sequence[str] = ()
    is_impression_log: bool = False
    """Whether the lists' own labels stand in for `test`. That follows from the tables, and is no field of a request."""
    has_random_sample: bool = False
    """Whether the table `random_sample` was sent, which also follows from the tables."""

    def __post_init__(self) -> None:
        checked_confidence(self.confidence)
        if len(sources := self._sources_of_weights) > 1:
            refuse(f"{sources[0]} and {sources[1]} each say how much a row counts. Give only one of them.")
        if self.popularity_power is not None and not 0 <= self.popularity_power <= _HIGHEST_POWER:
            refuse(f"popularity_power must be from 0 to {_HIGHEST_POWER}, such as 0.5.")

    @property
    def _sources_of_weights(self) -> list[WeightSource]:
        given = {
            WeightSource.WEIGHTS: bool(self.weight_by),
            WeightSource.PROPENSITIES: bool(self.propensity_by),
            WeightSource.POPULARITY: self.popularity_power is not None,
            WeightSource.RANDOM_SAMPLE: self.has_random_sample,
        }
        return [source for source, is_given in given.items() if is_given]

    @property
    def weight_source(self) -> WeightSource | None:
        """Where the weights of the test rows come from; None if the rows are not weighted."""
        return next(iter(self._sources_of_weights), None)
