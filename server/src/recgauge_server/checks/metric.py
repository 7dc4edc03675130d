"""Checks that a metric's value can be believed."""

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from recgauge_server.checks.facts import Facts
from recgauge_server.errors import listed
from recgauge_server.inputs.kinds import RANKED_LISTS
from recgauge_server.metrics.measure import Measurement
from recgauge_server.results.findings import Checks, Problem, Severity
from recgauge_server.statistics.intervals import Estimate
from recgauge_server.statistics.roc import RocArea
from recgauge_server.statistics.rounding import significant

FEW_USERS = 30
FEW_EVENTS = 10
FEW_DEGREES = 5
_ENOUGH_TO_DOUBT = 100
_PERFECT_AREA = 0.99
_PERFECT_ERROR = 0.10


def check_plausibility(checks: Checks, facts: Facts, measured: Iterable[Measurement], subject: str) -> None:
    if facts.sums["rows"] >= _ENOUGH_TO_DOUBT:
        checks.record("too_good_to_be_true", _too_good(facts, measured), subject)
    else:
        checks.lacks(f"{_ENOUGH_TO_DOUBT} scored rows", "too_good_to_be_true")


def _too_good(facts: Facts, measured: Iterable[Measurement]) -> Problem | None:
    cure = "Real models rarely do so well: look for test rows in training, or a feature that holds the outcome."
    for each in measured:
        if isinstance(each.sample.statistic, RocArea) and (area := each.sample.fit.value) > _PERFECT_AREA:
            return Problem(Severity.WARNING, f"AUC is {area:.4f}. {cure}", {"auc": area})
    means = {name: facts.sums[name] / facts.sums["rows"] for name in ("outcomes", "squared_outcomes", "squared_errors")}
    deviation = math.sqrt(max(means["squared_outcomes"] - means["outcomes"] ** 2, 0))
    error = math.sqrt(means["squared_errors"])
    if error >= _PERFECT_ERROR * deviation:
        return None
    message = f"RMSE is {significant(error, 2)}, where the outcome's own deviation is {significant(deviation, 2)}."
    return Problem(Severity.WARNING, f"{message} {cure}", {"rmse": error, "deviation": deviation})


def sampled_negatives(declared: bool) -> Problem | None:
    if not declared:
        return None
    return Problem(
        Severity.WARNING,
        "The model ranked a sample of candidates, which inflates every list metric and can reverse the order "
        "of two models. Rank the whole catalog.",
    )


def too_little_data(results: Sequence[tuple[Measurement, Estimate]]) -> Problem | None:
    """Reports the first shortage that any result has, and every result that has it."""
    users = {each.metric.text: len(each.sample.fit.users) for each, _ in results}
    hits = {
        each.metric.text: int(np.count_nonzero(each.sample.fit.scores))
        for each, _ in results
        if each.metric.registered.first_input is RANKED_LISTS and each.sample.fit.scores is not None
    }
    degrees = {
        each.metric.text: result.degrees_of_freedom for each, result in results if result.degrees_of_freedom is not None
    }
    return shortage(users, hits, degrees, "a hit")


def shortage(
    users: Mapping[str, float], events: Mapping[str, float], degrees: Mapping[str, float], event: str
) -> Problem | None:
    """Each mapping goes from the name of a result to its count."""
    for counts, least, figure, words in (
        (users, FEW_USERS, "users", "users"),
        (events, FEW_EVENTS, f"users_with_{event.replace(' ', '_')}", f"users with {event}"),
        (degrees, FEW_DEGREES, "degrees_of_freedom", "degrees of freedom, as a few users dominate"),
    ):
        if short := {name: count for name, count in counts.items() if count < least}:
            return Problem(
                Severity.NOTE,
                f"{listed(short, 4)} {'rests' if len(short) == 1 else 'rest'} on fewer than {least} {words}. "
                "Any interval is rough; evaluate more users.",
                {figure: min(short.values())},
            )
    return None
