"""Puts the results of folds together by user, so that a user who is in several still counts once."""

import dataclasses
from dataclasses import dataclass, field

import numpy as np

from recgauge_server.checks.facts import Facts
from recgauge_server.inputs.eligibility import Eligibility
from recgauge_server.inputs.systems import System
from recgauge_server.metrics.measure import Measurement
from recgauge_server.statistics.sample import Sample


@dataclass
class Measurements:
    """Everything that is known about one fold, or several."""

    measured: dict[tuple[System, str], Measurement] = field(default_factory=dict)
    """By system and metric text. A baseline lacks the metrics that it cannot be scored on."""
    facts: dict[tuple[System | None, str], Facts] = field(default_factory=dict)
    """By system and kind of output, or under ("", "split")."""


@dataclass
class Pool:
    _scores: Measurements | None = None
    _samples: dict[tuple[System, str], list[Sample]] = field(default_factory=dict)

    def add(self, part: Measurements) -> None:
        for key, measured in part.measured.items():
            self._samples.setdefault(key, []).append(measured.sample)
        if self._scores is None:
            self._scores = part
            return
        self._scores.measured = {
            key: dataclasses.replace(measured, eligibility=_both(measured.eligibility, part.measured[key].eligibility))
            for key, measured in self._scores.measured.items()
            if key in part.measured
        }
        for name, facts in part.facts.items():
            self._scores.facts.setdefault(name, Facts()).absorb(facts)

    def total(self) -> Measurements:
        assert self._scores
        for key, measured in self._scores.measured.items():
            self._scores.measured[key] = dataclasses.replace(measured, sample=Sample.joined(self._samples.pop(key)))
        return self._scores


def _both(one: Eligibility, other: Eligibility) -> Eligibility:
    """A user is zeroed if that is so wherever they are scored. Flags among the details add up as "or"."""
    scored = [(eligibility.usable_rows > 0) & ~eligibility.zeroed for eligibility in (one, other)]
    details = {name: np.add(values, other.details.get(name, False)) for name, values in one.details.items()}
    zeroed = (one.zeroed | other.zeroed) & ~(scored[0] | scored[1])
    return Eligibility(one.rows + other.rows, one.usable_rows + other.usable_rows, zeroed, {**other.details, **details})
