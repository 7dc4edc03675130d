"""Checks of the rules that every metric must keep."""

import dataclasses
import functools
import math
import typing
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from recgauge_plugin.arrays import Floats
from recgauge_plugin.declaration import Metric, OptionValue
from recgauge_plugin.testing import samples
from recgauge_plugin.testing.engine import Faulty, Figures, Refused, Trial

_ROUNDING = 1e-9


def check_metric(
    metric: Metric,
    *,
    k: int = 5,
    options: Mapping[str, OptionValue] | None = None,
    columns: Mapping[str, Sequence[Any]] | None = None,
) -> None:
    """Raise AssertionError unless the metric keeps the contract on small seeded data.

    It must stay in its bounds for a noisy, a perfect and the worst model; give the same result twice, in any row
    order, with the users in several partitions, and with `finish` given one set of totals at a time; and cope with
    an empty output and a single user. It is tried on ratings and on 0/1 outcomes, and may refuse one of the two.

    Args:
        metric: What `@metric` returned.
        k: The cut-off, if the metric takes one. Lists hold up to 10 items.
        options: Values for its options.
        columns: Further columns, each with the values to draw from: `{"test.minutes": [0, 5, 90]}`.
    """
    if not isinstance(metric, Metric):
        raise TypeError("check_metric takes a function that is declared with @metric(...).")
    trial = Trial(metric, k, options or {})
    why_unchecked = []
    outcomes = typing.get_args(samples.Outcome)
    for outcome in outcomes:
        tables = samples.sample(outcome, "a noisy model", columns or {})
        try:
            with _checking(metric, "valid evidence", f"{outcome} and a noisy model"):
                figures = trial.run(tables)
        except Refused as refusal:
            why_unchecked.append(f"On {outcome}: {refusal}")
            continue
        if figures["value"] is None or not figures["users"]:
            why_unchecked.append(f"On {outcome} it is undefined.")
            continue
        _check_invariance(trial, tables, figures, outcome)
        _check_extremes(trial, tables, outcome, columns or {})
    if len(why_unchecked) == len(outcomes):
        cure = "Pass what it needs in options= or columns=."
        raise AssertionError(
            "\n".join([f"{metric.name} gave no value, so nothing was checked. {cure}", *why_unchecked])
        )


def _check_invariance(trial: Trial, tables: samples.Tables, figures: Figures, outcome: str) -> None:
    """Check that `figures` do not depend on the run, the row order, the partitions or how `finish` is called."""
    with _checking(trial.metric, "determinism", outcome, may_refuse=False):
        cure = "Seed any randomness, keep no state between calls, and copy an input before np.add.at writes to it."
        _expect(figures, trial.run(tables, times=2), 0, cure)
    with _checking(trial.metric, "row order", outcome, may_refuse=False):
        cure = "A user's rows and history come in no set order, so read nothing from their positions."
        _expect(figures, trial.run(samples.shuffled(tables)), _ROUNDING, cure)
    with _checking(trial.metric, "partitions", outcome, may_refuse=False):
        cure = "A user's evidence must not depend on other users' rows or lists. Return sums, and divide in `finish`."
        _expect(figures, trial.run(tables, partitions=3), _ROUNDING, cure)
    with _checking(trial.metric, "finish", outcome, may_refuse=False):
        cure = "`finish` gets many sets of totals at once, so it must not sum or average along their first axis."
        one_at_a_time = dataclasses.replace(trial, metric=_finishing_singly(trial.metric))
        _expect(figures, one_at_a_time.run(tables), _ROUNDING, cure)


def _finishing_singly(metric: Metric) -> Metric:
    """Return a copy of the metric whose `finish` is given one set of totals at a time."""

    def singly(finish: Callable[..., Floats], *totals: Floats) -> Floats:
        entries = zip(*(total[:, None] for total in totals), strict=True)
        return np.concatenate([np.ma.filled(np.asanyarray(finish(*entry), float), np.nan) for entry in entries])

    @functools.wraps(metric.function)
    def function(**arguments: Any) -> Any:
        evidence: Any = metric.function(**arguments)
        finish = getattr(evidence, "finish", None)
        return dataclasses.replace(evidence, finish=functools.partial(singly, finish)) if finish else evidence

    return dataclasses.replace(metric, function=function)


def _check_extremes(
    trial: Trial, tables: samples.Tables, outcome: samples.Outcome, columns: Mapping[str, Sequence[Any]]
) -> None:
    """Run the metric on a perfect model, the worst model, an empty output and a single user.

    It may be undefined on these, or refuse them. The engine itself checks the evidence and the bounds.
    """
    for model in ("a perfect model", "the worst model"):
        with _checking(trial.metric, "bounds", f"{outcome} and {model}"), suppress(Refused):
            trial.run(samples.sample(outcome, model, columns))
    for rule, cut in (("empty input", samples.without_output), ("one user", samples.of_one_user)):
        with _checking(trial.metric, rule, outcome), suppress(Refused):
            trial.run(cut(tables))


def _expect(figures: Figures, again: Figures, tolerance: float, cure: str) -> None:
    """Raise `Faulty` unless the two runs agree within the tolerance."""
    for name, first in figures.items():
        second = again[name]
        if first is None or second is None:
            agree = first == second
        else:
            agree = math.isclose(first, second, rel_tol=tolerance, abs_tol=tolerance)
        if not agree:
            raise Faulty(f"Its `{name}` was {first}, and then {second}. {cure}")


@contextmanager
def _checking(metric: Metric, rule: str, data: str, may_refuse: bool = True) -> Iterator[None]:
    """Turn a fault into an AssertionError that names the rule. A refusal is a fault too, unless `may_refuse`."""
    try:
        yield
    except (Faulty, Refused) as fault:
        if may_refuse and isinstance(fault, Refused):
            raise
        raise AssertionError(f"{metric.name} fails the check of {rule}, on {data}. {fault}") from fault.__cause__
