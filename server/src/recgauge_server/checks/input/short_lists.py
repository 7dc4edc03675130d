"""Checks that the lists reach the cut-off, and that systems are not compared at different lengths."""

from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Integers
from recgauge_server.checks.check import Check, Gather, GatherWithRun
from recgauge_server.checks.stats import CheckStats, Same
from recgauge_server.checks.views import ListsInFold, SystemsInFold
from recgauge_server.errors import quoted
from recgauge_server.inputs.baselines import longest_lists
from recgauge_server.metrics.run import ScoringRun
from recgauge_server.results.findings import PASSED, CheckResult, NotRun, Problem, Severity, counted, percent

_ALIKE = 0.95
"""Lists that are at least this share of the length of others count as equally long."""

_Histogram = dict[int, int]
"""The number of lists of each length."""


@dataclass(frozen=True)
class _Lengths(CheckStats):
    """The lengths of one system's lists, cut at the largest k."""

    k: Same[int | None]
    """The largest cut-off; None if no metric has one."""
    within_k: _Histogram
    as_read: _Histogram
    """The same as `within_k`, unless a metric reads whole lists."""
    of_baselines: _Histogram


def _histogram(lengths: Integers) -> _Histogram:
    counts = np.bincount(lengths)
    return {length: int(counts[length]) for length in np.flatnonzero(counts).tolist()}


def _usual(histogram: _Histogram) -> int:
    """The median length, or the longer of the two in the middle; 0 if there is no list."""
    lengths = sorted(histogram)
    so_far = np.cumsum([histogram[length] for length in lengths])
    return lengths[int(np.argmax(so_far > so_far[-1] / 2))] if lengths else 0


def _lengths(view: ListsInFold) -> _Lengths:
    k = max((metric.k for metric in view.metrics if metric.k), default=None)
    served, depth = view.lists.has_list, view.inputs.depth
    within_k = _histogram(view.lists.lengths(k)[served])
    as_read = within_k if depth == k else _histogram(view.lists.lengths(depth)[served])
    of_baselines = {}
    if k and view.data.options.baselines:
        of_baselines = _histogram(np.minimum(longest_lists(view.data)[served], k))
    return _Lengths(Same(k), within_k, as_read, of_baselines)


def _judge_model(lengths: _Lengths, run: ScoringRun) -> CheckResult:
    if run.job.is_comparison:
        return None  # There the systems are judged together.
    return _judge_one(lengths, None) if lengths.k.value else NotRun("a metric of lists with a cut-off")


def _of_systems(view: SystemsInFold) -> dict[str, _Lengths] | None:
    if not view.lists:
        return None
    return {own.inputs.system.label: _lengths(own) for own in view.lists}


def _judge_systems(systems: dict[str, _Lengths]) -> CheckResult:
    usual = {name: _usual(lengths.as_read) for name, lengths in systems.items()}
    longest = max(usual, key=usual.__getitem__)
    return [
        _unequal(usual[name], usual[longest], f"those of {quoted(longest)}", name)
        if 0 < usual[name] < _ALIKE * usual[longest]
        else _judge_one(lengths, name)
        for name, lengths in systems.items()
    ]


def _judge_one(lengths: _Lengths, subject: str | None) -> CheckResult:
    k, usual = lengths.k.value, _usual(lengths.within_k)
    if not (k and lengths.within_k):
        return PASSED
    if usual < _ALIKE * _usual(lengths.of_baselines):
        return _unequal(usual, _usual(lengths.of_baselines), "the baselines'", subject)
    if usual == k:
        return PASSED
    lists = sum(lengths.within_k.values())
    short = lists - lengths.within_k.get(k, 0)
    return Problem(
        Severity.NOTE,
        f"{percent(short, lists).capitalize()} of the lists are shorter than the cut-off of {k:,}, and usually have "
        f"{counted(usual, 'item')}. An empty slot cannot be a hit: send longer lists, or lower k.",
        {"length": usual, "k": k, "share": short / lists},
        subject,
    )


def _unequal(own: int, other: int, whose: str, subject: str | None) -> Problem:
    lists = f"The lists of {quoted(subject)}" if subject else "The model's lists"
    return Problem(
        Severity.WARNING,
        f"{lists} usually have {counted(own, 'item')} where {whose} have {other:,}, so a difference may come from "
        f"length alone. Send lists of one length, or use a cut-off of at most {own:,}.",
        {"length": own, "other_length": other},
        subject,
    )


CHECK = Check(
    code="short_lists",
    title="The lists are long enough for the cut-off",
    needs="lists, and a cut-off or another system",
    fires_when=(
        "Most lists are shorter than the largest k. It is a warning if, within that k, their median length is under "
        "95% of another system's or of the baselines'"
    ),
    severity="note, or warning",
    steps=[GatherWithRun(ListsInFold, _lengths, _judge_model), Gather(SystemsInFold, _of_systems, _judge_systems)],
)
