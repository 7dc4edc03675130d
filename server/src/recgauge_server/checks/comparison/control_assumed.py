"""Checks that the default control is the one that the names suggest. If it is not, "better" means worse."""

import enum

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.checks.views import ComparedSystems
from recgauge_server.checks.words import words_in
from recgauge_server.errors import quoted
from recgauge_server.results.findings import PASSED, CheckResult, Problem, Severity

_CONTROL_WORDS = {
    *("control", "ctrl", "ctl", "baseline", "holdout", "holdback", "placebo", "untreated", "old", "previous"),
    *("prod", "production", "current", "existing", "incumbent", "champion", "legacy", "original"),
}
_CANDIDATE_WORDS = {
    *("treatment", "treated", "variant", "variation", "experiment", "experimental", "exposed", "new", "candidate"),
    *("challenger", "proposed", "canary"),
}
# These are hints only as a whole name: "bert_base" and "als_with_bias" say nothing.
_CONTROL_NAMES = {"off", "disabled", "without", "none", "before", "base", "default", "live", "main", "reference"}
_CANDIDATE_NAMES = {"on", "enabled", "with", "after", "test", "next", "ours"}


class _Hint(enum.IntEnum):
    """What a name suggests. The highest makes the likeliest control."""

    CANDIDATE = enum.auto()
    NOTHING = enum.auto()
    CONTROL = enum.auto()


def _hint(name: str) -> _Hint:
    words = words_in(name)
    whole = " ".join(words)
    is_control = whole in _CONTROL_NAMES or not _CONTROL_WORDS.isdisjoint(words)
    is_candidate = whole in _CANDIDATE_NAMES or not _CANDIDATE_WORDS.isdisjoint(words)
    if is_control == is_candidate:
        return _Hint.NOTHING
    return _Hint.CONTROL if is_control else _Hint.CANDIDATE


def _judge(view: ComparedSystems) -> CheckResult:
    if view.is_control_named:
        return PASSED
    names = list(view.results)
    if all(_hint(name) is _Hint.NOTHING for name in names):
        return None
    taken, likeliest = names[0], max(names, key=_hint)
    if _hint(taken) is _hint(likeliest):
        return PASSED
    message = (
        f"No control was named, so {quoted(taken)} was taken, but the names suggest {quoted(likeliest)}. The "
        f"differences and verdicts may be the wrong way round. Name it: control={quoted(likeliest)}, or --control "
        f"{quoted(likeliest)}."
    )
    return Problem(Severity.WARNING, message)


CHECK = Check(
    code="control_assumed",
    title="The control was named, or is the one that the names suggest",
    needs="`control`, or names that hint at one, in any design",
    fires_when=(
        "No control was named, and the names suggest another than the default, as `old` does beside `new`, or `prod` "
        "beside `candidate`. A [gate](gates.md) fails on it"
    ),
    severity="warning",
    steps=[Inspect(ComparedSystems, _judge)],
)
