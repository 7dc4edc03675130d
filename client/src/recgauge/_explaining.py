"""What a metric means, and why other libraries give another number for it."""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

from recgauge._errors import InvalidInput
from recgauge._replies.evaluation import MetricResult
from recgauge._results.kinds import Evaluation
from recgauge._show.blocks import Block, Remark, Sheet
from recgauge._show.methods import LIST_SYMBOLS
from recgauge._show.notices import notices
from recgauge.v1.metric_pb2 import CUTOFF_OPTIONAL, CUTOFF_REQUIRED, ConventionInfo, MetricInfo

Evaluate = Callable[[Sequence[str], str], Evaluation]
"""A function that evaluates the caller's data, given metric texts and a convention."""

_CUTOFF_SUFFIXES = {CUTOFF_OPTIONAL: "[@k]", CUTOFF_REQUIRED: "@k"}
_LIST_RULES = "A later copy of an item in a list is a miss. A pair twice in test counts once, at its highest grade."
_PAIR_RULES = (
    "A test row with no prediction, or a NaN one, is left out and counted. A pair twice in test is scored twice."
)


def signature(info: MetricInfo) -> str:
    """A metric's name, with "@k" if it needs a cut-off and "[@k]" if it may have one."""
    return info.name + _CUTOFF_SUFFIXES.get(info.cutoff, "")


def better_direction(info: MetricInfo) -> str:
    """The word "higher" or "lower", or nothing if neither direction is better."""
    if not info.HasField("higher_is_better"):
        return ""
    return "higher" if info.higher_is_better else "lower"


def definition(info: MetricInfo) -> list[Block]:
    """A metric's formula, its rules, what it needs and its options."""
    paragraphs = [" ".join(paragraph.replace("`", "").split()) for paragraph in info.definition.split("\n\n")]
    direction = f"{better_direction(info).capitalize()} is better. " if better_direction(info) else ""
    options = [
        [each.name, each.default_value or "(required)", f"{each.description.replace('`', '')} It takes {each.accepts}."]
        for each in info.options
    ]
    shared = {each.name for each in info.options if each.shared}
    rules = []
    if "no_list" in shared:
        rules = [LIST_SYMBOLS, _LIST_RULES]
    elif "average" in shared:
        rules = [_PAIR_RULES]
    return [
        Remark(f"{signature(info)}: {paragraphs[0]}"),
        *map(Remark, paragraphs[1:] + rules),
        Remark(f"{direction}It needs {'; '.join(info.needs)}. It comes from {info.plugin}."),
        *([Sheet("", ["option", "default", "meaning"], options, is_prose=True)] if options else []),
    ]


def presets(info: MetricInfo, conventions: Sequence[ConventionInfo]) -> list[Block]:
    """A table of the options that each convention sets for a metric, after the conventions that do not match on it."""
    rows = []
    for convention in _claiming(info.name, conventions):
        changes = []
        for option in info.options:
            general = convention.options.get(option.name) if option.shared else None
            value = convention.options.get(f"{info.name}.{option.name}", general)
            if value not in (None, option.default_value):
                changes.append(f"{option.name}={value}")
        if changes:
            rows.append([convention.name, ", ".join(changes)])
    sheets = [Sheet("", ["convention", "sets"], rows, is_prose=True)] if rows else []
    return [*_caveats(info.name, conventions), *sheets]


def gaps(metric: str, conventions: Sequence[ConventionInfo], evaluate: Evaluate) -> list[Block]:
    """A table of the metric's value under each convention, with the options that cause each gap.

    It goes from our options to the convention's one option at a time, so that the steps add up to the gap.
    """
    evaluation = evaluate([metric], "")
    own = evaluation[metric]
    known = {_text(own, {}): own.value}

    def value_with(changes: Mapping[str, str]) -> float | None:
        if (text := _text(own, changes)) not in known:
            known[text] = evaluate([text], "")[text].value
        return known[text]

    rows = [["(default)", own.display, _digits(own), ""]]
    for convention in _claiming(own.name, conventions):
        try:
            theirs = evaluate([metric], convention.name)[metric]
        except InvalidInput as error:
            rows.append([convention.name, "refused", "", str(error)])
            continue
        changes = {name: value for name, value in theirs.options.items() if value != own.options[name]}
        for name in list(changes):  # Options that do nothing here, or only undo each other, are left out.
            others = {other: value for other, value in changes.items() if other != name}
            if _step(value_with(others), theirs.value) == "0":
                changes = others
        values = [value_with(dict(list(changes.items())[:count])) for count in range(len(changes) + 1)]
        steps = [
            f"{name}={changes[name]} ({_step(*ends)})" for name, ends in zip(changes, pairwise(values), strict=True)
        ]
        rows.append([convention.name, theirs.display, _digits(theirs), ", ".join(steps)])
    headers = ["convention", "value", "to match", "the gap comes from"]
    # Ids that do not match, or a rank that went unread, explain a gap that no convention does.
    findings = [finding for finding in evaluation.findings if finding.severity != "note"]
    return [
        *notices(findings),
        *_caveats(own.name, conventions),
        Sheet(f"{metric} on your data", headers, rows, is_prose=True),
    ]


def _claiming(name: str, conventions: Sequence[ConventionInfo]) -> list[ConventionInfo]:
    """The conventions that were checked for a metric, and those that say nothing of any, such as a team's defaults."""
    return [each for each in conventions if name in each.checked or not (each.checked or each.differences)]


def _caveats(name: str, conventions: Sequence[ConventionInfo]) -> list[Block]:
    """Remarks on the conventions that are known not to match their library on a metric, or were not checked for it."""
    differing = [each for each in conventions if name in each.differences]
    remarks: list[Block] = [
        Remark(f"The convention {each.name} does not reproduce {name}. {each.differences[name]}") for each in differing
    ]
    if unchecked := [each.name for each in conventions if name not in each.checked and each not in differing]:
        remarks.append(Remark(f"These conventions were not checked for {name}: {', '.join(unchecked)}."))
    return remarks


def _digits(result: MetricResult) -> str:
    """The value with more digits than its interval supports, to compare with what another library printed."""
    return "" if result.value is None else f"{result.value:#.6g}"


def _step(before: float | None, after: float | None) -> str:
    """The change from one value to another, as text."""
    if before is None or after is None:
        return "0" if before is after else "undefined on one side"
    return "0" if abs(after - before) < 1e-12 else f"{after - before:+.2g}"


def _text(result: MetricResult, changes: Mapping[str, str]) -> str:
    """The metric text of a result, with some of its options changed."""
    options = ",".join(f"{name}={value}" for name, value in {**result.options, **changes}.items())
    return f"{result.name}({options})" + (f"@{result.k}" if result.k else "")
