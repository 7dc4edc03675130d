"""Ranks the systems by one metric, marks those that may be the best, and values the winner fairly."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from recgauge_server.errors import in_words, quoted
from recgauge_server.options.comparing import CompareSettings
from recgauge_server.results.findings import Finding, Severity
from recgauge_server.results.metric import MetricResult
from recgauge_server.statistics.contrast import Contrast
from recgauge_server.statistics.intervals import Estimate
from recgauge_server.statistics.selection import after_selection

MOST_CHALLENGERS = 5
"""A system is held against only this many of the leaders. That can only keep more systems in the running."""


class RankedMetric(Protocol):
    """What a design knows about the metric that ranks its systems."""

    def contrast(self, control: str, system: str) -> Contrast:
        """`system` minus `control`."""

    def unbiased_best(self, systems: Sequence[str], sign: int) -> float:
        """The value of the best of these systems, free of the luck that made it the best."""

    @property
    def bounds(self) -> tuple[float, float]: ...


@dataclass(frozen=True)
class Standing:
    """One system's row of the leaderboard."""

    system: str
    may_be_best: bool


@dataclass(frozen=True)
class Leaderboard:
    """The systems, best first."""

    metric: str
    rows: Sequence[Standing]
    winner: Estimate | None
    """The first system's value, allowing for its having been chosen. None if a severe finding bars naming a winner."""
    summary: str
    test: str = ""
    """The test by which one system beats another; empty if none could be made."""
    alpha: float = 0.0
    """The one-sided p-value below which a system is beaten."""


def ranking_metric(settings: CompareSettings, directions: Mapping[str, bool | None]) -> str | None:
    """The primary metric or, without one, the first that has a better direction."""
    directed = [metric for metric, higher_is_better in directions.items() if higher_is_better is not None]
    return settings.primary if settings.primary in directed else next(iter(directed), None)


def leaderboard(
    results: Mapping[str, MetricResult], metric: RankedMetric, confidence: float, findings: Sequence[Finding]
) -> Leaderboard | None:
    """The leaderboard of these systems' results on one metric; None if none has a value."""
    first = next(iter(results.values()))
    sign = 1 if first.definition.higher_is_better else -1
    values = {system: result.estimate.value for system, result in results.items() if result.estimate.value is not None}
    ranked = sorted(values, key=lambda system: -sign * values[system])
    if not ranked:
        return None
    unranked = [Standing(system, may_be_best=False) for system in results if system not in values]
    name = first.metric if first.metric.isprintable() else quoted(first.metric)
    about = ("", first.metric, *results)
    barred = [each.code for each in findings if each.problem.severity == Severity.SEVERE and each.subject in about]
    if barred:
        summary = f"No system can be called the best on {name}, because of {' and '.join(dict.fromkeys(barred))}."
        return Leaderboard(first.metric, [Standing(system, True) for system in ranked] + unranked, None, summary)
    # One-sided, and shared among the rivals. With a single rival it is the two-sided test that gives the verdict.
    alpha = (1 - confidence) / max(len(ranked) - 1, 2)
    rows = [
        Standing(
            system,
            not any(beats(leader, system, metric, sign, alpha) for leader in ranked[:place][:MOST_CHALLENGERS]),
        )
        for place, system in enumerate(ranked)
    ]
    best = results[ranked[0]].estimate
    winner = _within(
        after_selection(best, metric.unbiased_best(ranked, sign), len(ranked), sign, confidence), metric.bounds
    )
    tests = (metric.contrast(system, ranked[0]).test for system in ranked[1:])
    test = next(filter(None, tests), "")
    return Leaderboard(first.metric, rows + unranked, winner, _summary(name, rows, best), test, alpha)


def beats(leader: str, system: str, metric: RankedMetric, sign: int, alpha: float) -> bool:
    """Whether the leader is better than the system, by a one-sided test at this level."""
    contrast = metric.contrast(system, leader)
    return contrast.p_value is not None and contrast.p_value / 2 < alpha and sign * (contrast.estimate.value or 0) > 0


def _within(estimate: Estimate, bounds: tuple[float, float]) -> Estimate:
    least, most = bounds
    if estimate.value is None or estimate.low is None or estimate.high is None:
        return estimate
    value, low, high = (min(max(each, least), most) for each in (estimate.value, estimate.low, estimate.high))
    return dataclasses.replace(estimate, value=value, low=low, high=high)


def _summary(metric: str, rows: Sequence[Standing], best: Estimate) -> str:
    leader, rivals = quoted(rows[0].system), [row.system for row in rows[1:] if row.may_be_best]
    if len(rows) == 1:
        return f"Only {leader} has a value of {metric}: {best.display}."
    if rivals:
        lead = f"{leader} leads with {best.display}"
        return f"None is clearly best on {metric}: {lead}, but {in_words(rivals, 3)} may be as good."
    return f"{leader} is clearly the {'better' if len(rows) == 2 else 'best'} on {metric}, with {best.display}."
