"""The record of how well offline metrics foretold online results, and what to conclude from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from recgauge_server.errors import quoted
from recgauge_server.results.findings import Checks, counted
from recgauge_server.results.provenance import Provenance
from recgauge_server.statistics.intervals import Estimate


@dataclass(frozen=True)
class PastExperiment:
    """One experiment's differences, on one offline metric and online."""

    experiment: str
    offline: Estimate
    online: Estimate


@dataclass(frozen=True)
class CandidateForecast:
    """A candidate's offline difference on one metric, and the online difference that follows from it."""

    offline: Estimate
    online: Estimate
    chance_to_win: float | None = None


@dataclass(frozen=True)
class ValidatedMetric:
    """One offline metric's record. The message of this name says what each field is."""

    metric: str
    higher_is_better: bool
    sign_agreement: Estimate
    commoner_sign: float | None
    correlation: Estimate
    offline_reliability: float
    online_reliability: float
    experiments: Sequence[PastExperiment]
    candidate: CandidateForecast | None

    @property
    def names(self) -> tuple[str, ...]:
        """The names of its experiments."""
        return tuple(each.experiment for each in self.experiments)


@dataclass(frozen=True)
class MetricValidation:
    """The answer to a history of experiments."""

    metrics: Sequence[ValidatedMetric]
    best: str
    sentence: str
    checks: Checks
    provenance: Provenance
    options: Mapping[str, str]


def conclusion(metrics: Sequence[ValidatedMetric]) -> tuple[str, str]:
    """The best metric, or the empty text if none stands out, and the answer in words."""
    experiments = counted(len({name for each in metrics for name in each.names}), "experiment")
    measured = [each for each in metrics if each.correlation.low is not None]
    if not measured:
        return "", f"These {experiments} cannot show how closely offline gains go with online gains."
    leader = max(measured, key=lambda each: each.correlation.low or 0.0)
    low, name = leader.correlation.low or 0.0, quoted(leader.metric)
    correlation = f"a correlation of {leader.correlation.rounded}"
    if low <= 0:
        unproven = f"Over {experiments}, no offline metric is shown to foretell the online result."
        return "", f"{unproven} {name} has {correlation}."
    sentence = (
        f"Over {counted(len(leader.names), 'experiment')}, gains in {name} went with online gains, with {correlation}."
    )
    rivals = [each for each in metrics if each is not leader]
    if not rivals:
        return "", sentence
    if obstacle := next(filter(None, (_why_not_beaten(each, leader, low) for each in rivals)), ""):
        return "", f"{sentence} No metric is named the best, since {obstacle}."
    return leader.metric, f"{sentence} It is the best of the {len(metrics)} metrics."


def _why_not_beaten(rival: ValidatedMetric, leader: ValidatedMetric, low: float) -> str:
    """Why the leader, whose interval starts at `low`, is not shown to beat this metric. Empty if it is."""
    if rival.names != leader.names:
        return f"{quoted(rival.metric)} was measured on other experiments"
    if rival.correlation.high is None:
        return f"the correlation of {quoted(rival.metric)} has no interval"
    return f"the interval of {quoted(rival.metric)} overlaps that one" if rival.correlation.high >= low else ""
