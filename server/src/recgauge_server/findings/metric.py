"""Checks that a metric suits the data, and that its value can be believed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recgauge_plugin import Caution, Floats
from recgauge_server.errors import listed
from recgauge_server.evaluation.measure import Measured
from recgauge_server.findings.checks import Checks, Problem, Severity, percent
from recgauge_server.inputs.kinds import RANKED_LISTS
from recgauge_server.inputs.scene import Scene
from recgauge_server.plugins.asked import Asked
from recgauge_server.statistics.intervals import Estimate
from recgauge_server.statistics.roc import RocArea
from recgauge_server.statistics.rounding import significant

FEW_USERS = 30
FEW_EVENTS = 10
FEW_DEGREES = 5
_OFF_GRID = 0.05
_RARE_CLASS = 0.10
_ENOUGH_TO_DOUBT = 100
_PERFECT_AREA = 0.99
_PERFECT_ERROR = 0.10


@dataclass(frozen=True)
class _Outcomes:
    """The scored rows of every fold."""

    scenes: Sequence[Scene]

    def _joined(self, parts: list[Floats]) -> Floats:
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    @cached_property
    def actual(self) -> Floats:
        return self._joined([scene.pairs.actual for scene in self.scenes])

    @cached_property
    def predicted(self) -> Floats:
        return self._joined([scene.pairs.predicted for scene in self.scenes])

    @property
    def is_binary(self) -> bool:
        return all(scene.pairs.is_binary for scene in self.scenes)


def check_prediction_metrics(
    checks: Checks, scenes: Sequence[Scene], measured: Sequence[Measured], subject: str = ""
) -> None:
    outcomes = _Outcomes(scenes)
    for caution, (code, check) in _CAUTIONS.items():
        for asked in (each.asked for each in measured if caution in each.asked.offered.metric.cautions):
            if len(outcomes.actual):
                checks.record(code, check(outcomes, asked), subject or asked.text)
            else:
                checks.lacks("a scored row", code)
    if len(outcomes.actual) >= _ENOUGH_TO_DOUBT:
        checks.record("too_good_to_be_true", _too_good(outcomes, measured), subject)
    else:
        checks.lacks(f"{_ENOUGH_TO_DOUBT} scored rows", "too_good_to_be_true")


def _improper_score(outcomes: _Outcomes, asked: Asked) -> Problem | None:
    if not outcomes.is_binary or not ((outcomes.predicted > 0) & (outcomes.predicted < 1)).any():
        return None
    return Problem(
        Severity.WARNING,
        f"{asked.offered.name} rewards rounding a probability to 0 or 1, so the true probability of a 0/1 "
        "outcome does not score best. Use RMSE or log-likelihood.",
    )


def _hard_to_interpret(outcomes: _Outcomes, asked: Asked) -> Problem | None:
    if not outcomes.is_binary:
        return None
    return Problem(
        Severity.NOTE,
        f"On a 0/1 outcome, {asked.offered.name} depends on how common the outcome is, and even true "
        "probabilities score far below 1. Use AUC for order, and log-likelihood for the probabilities.",
        {"positive_share": float(outcomes.actual.mean())},
    )


def _off_grid(outcomes: _Outcomes, asked: Asked) -> Problem | None:
    grid = outcomes.scenes[0].pairs.rating_values
    # A whole number is a possible rating on any whole or half-star scale, even if nobody gave it.
    on_grid = np.isin(outcomes.predicted, grid) | (outcomes.predicted == np.round(outcomes.predicted))
    share = 1 - float(on_grid.mean())
    if (~on_grid).sum() <= _OFF_GRID * len(on_grid):
        return None
    return Problem(
        Severity.WARNING,
        f"{percent(share)} of the predictions are not possible ratings, and {asked.offered.name} counts a near "
        "miss like a wild one, so it favours guessing the commonest rating over being close. Use RMSE.",
        {"share": share},
    )


def _skewed_classes(outcomes: _Outcomes, asked: Asked) -> Problem | None:
    positive = asked.options.get("positive")
    positives = int((outcomes.actual >= (positive if isinstance(positive, float) else 1)).sum())
    rarer = min(positives, len(outcomes.actual) - positives) / len(outcomes.actual)
    if rarer >= _RARE_CLASS:
        return None
    return Problem(
        Severity.WARNING,
        f"The rarer class is {percent(rarer)} of the rows, so always answering the other has an accuracy of "
        f"{percent(1 - rarer)}. Judge {asked.offered.name} against that, or use AUC or log-likelihood.",
        {"rarer_share": rarer, "majority_baseline": 1 - rarer},
    )


_CAUTIONS: Mapping[Caution, tuple[str, Callable[[_Outcomes, Asked], Problem | None]]] = {
    Caution.IMPROPER_FOR_PROBABILITIES: ("improper_score", _improper_score),
    Caution.HARD_TO_READ_FOR_BINARY: ("hard_to_interpret", _hard_to_interpret),
    Caution.NEEDS_RATING_GRID: ("exact_match_on_floats", _off_grid),
    Caution.THRESHOLDED: ("skewed_classes", _skewed_classes),
}


def _too_good(outcomes: _Outcomes, measured: Sequence[Measured]) -> Problem | None:
    cure = "Real models rarely do so well: look for test rows in training, or a feature that holds the outcome."
    for each in measured:
        if isinstance(each.sample.statistic, RocArea) and (area := each.sample.fit.value) > _PERFECT_AREA:
            return Problem(Severity.WARNING, f"AUC is {area:.4f}. {cure}", {"auc": area})
    deviation = float(outcomes.actual.std())
    error = float(np.sqrt(np.square(outcomes.actual - outcomes.predicted).mean()))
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


def too_little_data(results: Sequence[tuple[Measured, Estimate]]) -> Problem | None:
    """Reports the first shortage that any result has, and every result that has it."""
    users = {each.asked.text: len(each.sample.fit.users) for each, _ in results}
    hits = {
        each.asked.text: int(np.count_nonzero(each.sample.fit.scores))
        for each, _ in results
        if each.asked.offered.first_input is RANKED_LISTS and each.sample.fit.scores is not None
    }
    degrees = {each.asked.text: result.freedom for each, result in results if result.freedom is not None}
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
