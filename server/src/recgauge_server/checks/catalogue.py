"""Finds every check, and runs those that bear on a view."""

import functools
import importlib
import pkgutil
from collections.abc import Mapping
from types import ModuleType
from typing import Any, NamedTuple

from recgauge_server.checks.check import Check, Gather, GatherWithRun, Inspect, Step
from recgauge_server.inputs.systems import System
from recgauge_server.metrics.run import ScoringRun
from recgauge_server.results.findings import Checks, NotRun

TOPICS = ("input", "split", "metric", "perturbation", "comparison", "experiment", "interleaving", "policies")
"""The subpackages of `checks`, in the order in which their findings are reported."""


class StatsKey(NamedTuple):
    """Says which step of which check some stats belong to, and which system they are about, if any."""

    code: str
    step: int
    system: System | None
    turn: int = 0
    """Which training run the stats are of. Runs share their test rows, so each is judged by itself."""


Gathered = dict[StatsKey, Any]


def topic(name: str) -> ModuleType:
    return importlib.import_module(f"{__package__}.{name}")


@functools.cache
def checks_in(name: str) -> list[Check]:
    """The checks of one topic: those that it lists as `FIRST`, and then the rest by name.

    A module that defines no `CHECK` holds something that several of them share.
    """
    names = [module.name for module in pkgutil.iter_modules(topic(name).__path__)]
    first = getattr(topic(name), "FIRST", ())
    modules = [topic(f"{name}.{module}") for module in dict.fromkeys([*first, *names])]
    return [module.CHECK for module in modules if hasattr(module, "CHECK")]


@functools.cache
def catalogue() -> Mapping[str, Check]:
    """Every check, by its code."""
    return {check.code: check for name in TOPICS for check in checks_in(name)}


def _steps_on(view: type) -> list[tuple[Check, int, Step]]:
    return [
        (check, number, step)
        for check in catalogue().values()
        for number, step in enumerate(check.steps)
        if step.view is view
    ]


def inspect(checks: Checks, view: object, subject: str = "") -> None:
    """Run every `Inspect` step that looks at this kind of view. `subject` is the default for their findings."""
    for check, _, step in _steps_on(type(view)):
        if isinstance(step, Inspect):
            checks.add(check.code, check.title, step.judge(view), subject)


def gather(view: object, system: System | None = None) -> Gathered:
    """The stats of every gathering step that looks at this kind of view."""
    return {
        StatsKey(check.code, number, system): step.gather(view)
        for check, number, step in _steps_on(type(view))
        if not isinstance(step, Inspect)
    }


def cannot_gather(view: type, needs: str, system: System | None = None) -> Gathered:
    """What stands in for `gather` where the view cannot be made, so that its checks are listed as not run."""
    steps = [(check, number) for check, number, _ in _steps_on(view) if not check.is_special]
    return {StatsKey(check.code, number, system): NotRun(needs) for check, number in steps}


def judge_gathered(checks: Checks, gathered: Mapping[StatsKey, Any], run: ScoringRun | None = None) -> None:
    """Judge the stats of all the folds and parts, once they have been added up."""
    for key, stats in gathered.items():
        check = catalogue()[key.code]
        step, result = check.steps[key.step], stats
        if stats is not None and not isinstance(stats, NotRun):
            if isinstance(step, Gather):
                result = step.judge(stats)
            else:
                assert isinstance(step, GatherWithRun) and run is not None
                result = step.judge(stats, run)
        checks.add(check.code, check.title, result, key.system.label if key.system else "", once=key.turn > 0)
