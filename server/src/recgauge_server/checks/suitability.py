"""Checks that a metric of predictions suits the data. A metric declares which of them apply to it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Caution, Flags, at_least
from recgauge_server.checks.facts import Facts
from recgauge_server.inputs.pairs import JoinedPairs
from recgauge_server.metrics.request import MetricRequest
from recgauge_server.results.findings import Checks, Problem, Severity, percent

_OFF_GRID = 0.05
_RARE_CLASS = 0.10


@dataclass(frozen=True)
class _Check:
    code: str
    rows: Callable[[JoinedPairs, MetricRequest], Flags]
    """The rows to count."""
    judge: Callable[[str, float, bool], Problem | None]
    """From the metric's name, the share of those rows, and whether the outcome is 0/1."""


def survey_cautions(facts: Facts, pairs: JoinedPairs, metrics: Sequence[MetricRequest]) -> None:
    for check, metric in _applying(metrics):
        facts.sums[f"{check.code} {metric.text}"] += int(np.count_nonzero(check.rows(pairs, metric)))


def check_cautions(checks: Checks, facts: Facts, metrics: Sequence[MetricRequest], system: str) -> None:
    for check, metric in _applying(metrics):
        if facts.sums["rows"]:
            share = facts.sums[f"{check.code} {metric.text}"] / facts.sums["rows"]
            problem = check.judge(metric.registered.name, share, not facts.sums["not_binary"])
            checks.record(check.code, problem, system or metric.text)
        else:
            checks.lacks("a scored row", check.code)


def _applying(metrics: Sequence[MetricRequest]) -> Iterator[tuple[_Check, MetricRequest]]:
    for caution, check in _CHECKS.items():
        yield from ((check, metric) for metric in metrics if caution in metric.registered.declaration.cautions)


def _undecided(pairs: JoinedPairs, metric: MetricRequest) -> Flags:
    return (pairs.predicted > 0) & (pairs.predicted < 1)


def _positive(pairs: JoinedPairs, metric: MetricRequest) -> Flags:
    positive = metric.options.get("positive")
    return at_least(pairs.actual, positive if isinstance(positive, float) else 1)


def _off_grid(pairs: JoinedPairs, metric: MetricRequest) -> Flags:
    # A whole number is a possible rating on any whole or half-star scale, even if nobody gave it.
    on_grid: Flags = np.isin(pairs.predicted, pairs.rating_values) | (pairs.predicted == np.round(pairs.predicted))
    return ~on_grid


def _improper_score(metric: str, undecided: float, is_binary: bool) -> Problem | None:
    if not is_binary or not undecided:
        return None
    return Problem(
        Severity.WARNING,
        f"{metric} rewards rounding a probability to 0 or 1, so the true probability of a 0/1 outcome does not "
        "score best. Use RMSE or log-likelihood.",
    )


def _hard_to_interpret(metric: str, positive: float, is_binary: bool) -> Problem | None:
    if not is_binary:
        return None
    return Problem(
        Severity.NOTE,
        f"On a 0/1 outcome, {metric} depends on how common the outcome is, and even true probabilities score "
        "far below 1. Use AUC for order, and log-likelihood for the probabilities.",
        {"positive_share": positive},
    )


def _on_floats(metric: str, off_grid: float, is_binary: bool) -> Problem | None:
    if off_grid <= _OFF_GRID:
        return None
    return Problem(
        Severity.WARNING,
        f"{percent(off_grid)} of the predictions are not possible ratings, and {metric} counts a near miss like "
        "a wild one, so it favours guessing the commonest rating over being close. Use RMSE.",
        {"share": off_grid},
    )


def _skewed_classes(metric: str, positive: float, is_binary: bool) -> Problem | None:
    rarer = round(min(positive, 1 - positive), 15)
    if rarer >= _RARE_CLASS:
        return None
    return Problem(
        Severity.WARNING,
        f"The rarer class is {percent(rarer)} of the rows, so always answering the other has an accuracy of "
        f"{percent(1 - rarer)}. Judge {metric} against that, or use AUC or log-likelihood.",
        {"rarer_share": rarer, "majority_baseline": 1 - rarer},
    )


_CHECKS: Mapping[Caution, _Check] = {
    Caution.IMPROPER_FOR_PROBABILITIES: _Check("improper_score", _undecided, _improper_score),
    Caution.HARD_TO_READ_FOR_BINARY: _Check("hard_to_interpret", _positive, _hard_to_interpret),
    Caution.NEEDS_RATING_GRID: _Check("exact_match_on_floats", _off_grid, _on_floats),
    Caution.THRESHOLDED: _Check("skewed_classes", _positive, _skewed_classes),
}
