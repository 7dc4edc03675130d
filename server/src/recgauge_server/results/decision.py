"""Turns a comparison into one decision, from a primary metric and guardrails.

Shipping needs every condition at once, so guardrails need no correction for their number.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from recgauge_server.errors import in_words, quoted, refuse
from recgauge_server.options.comparing import CompareSettings
from recgauge_server.options.margins import Margin
from recgauge_server.results.differences import Difference, JudgedDifference
from recgauge_server.results.findings import Finding
from recgauge_server.results.gains import gain_of, gain_range, in_units, users_to_settle, why_no_share
from recgauge_server.results.guardrails import Guardrail, judge_guardrail
from recgauge_server.results.verdicts import barring_codes
from recgauge_server.statistics.rounding import significant

Action = Literal["ship", "undecided", "withheld", "reject"]
_PRECEDENCE: Sequence[Action] = ("ship", "undecided", "withheld", "reject")
"""Among several candidates, the first of these actions that any has is the decision."""
_ABOUT_OTHERS: Mapping[Action, str] = {
    "ship": " {} could ship too.",
    "undecided": " It is too early for {} as well.",
    "withheld": " Nor is there one on {}.",
    "reject": " Reject {} too.",
}


@dataclass(frozen=True)
class Candidate:
    """What to do with one system, held against the control."""

    system: str
    action: Action
    sentence: str
    guardrails: Sequence[Guardrail]
    gain: float
    """On the primary metric; 0 without one."""
    users_needed: float | None = None


@dataclass(frozen=True)
class Decision:
    """The candidate that the decision is about, and all of them."""

    chosen: Candidate
    sentence: str
    candidates: Sequence[Candidate]


class _Doubt(NamedTuple):
    """One reason why a candidate cannot ship yet."""

    reason: str
    difference: Difference
    users_needed: float | None = None


def decide(
    judged: Sequence[JudgedDifference],
    candidates: Sequence[tuple[str, str]],
    settings: CompareSettings,
    findings: Sequence[Finding],
    is_better: Callable[[str, str], bool],
) -> Decision | None:
    """The decision among these pairs of control and system; None if the request has no primary and no guardrail.

    `is_better` says whether one system clearly beats another on the primary metric.
    """
    if not settings.deciding_metrics:
        return None
    found = {(each.difference.control, each.difference.system, each.difference.metric): each for each in judged}
    judged_candidates = [
        _candidate(
            {metric: _difference_on(metric, pair, found) for metric in settings.deciding_metrics}, settings, findings
        )
        for pair in candidates
    ]
    chosen = min(judged_candidates, key=lambda each: (_PRECEDENCE.index(each.action), -each.gain))
    return Decision(
        chosen, chosen.sentence + _about_the_others(chosen, judged_candidates, is_better, settings), judged_candidates
    )


def _difference_on(
    metric: str, pair: tuple[str, str], found: Mapping[tuple[str, str, str], JudgedDifference]
) -> JudgedDifference:
    judged = found.get((*pair, metric))
    if judged is None:
        refuse(f"The control {quoted(pair[0])} has no {quoted(metric)}, so that cannot decide. Choose another control.")
    return judged


def _candidate(
    by_metric: Mapping[str, JudgedDifference], settings: CompareSettings, findings: Sequence[Finding]
) -> Candidate:
    """One system's action: the first of withheld, reject, ship and undecided whose condition holds."""
    differences = {metric: each.difference for metric, each in by_metric.items()}
    first, primary = next(iter(differences.values())), by_metric.get(settings.primary)
    system, control, threshold = quoted(first.system), quoted(first.control), settings.threshold_of(settings.primary)
    guardrails = [judge_guardrail(differences[metric], margin) for metric, margin in settings.guardrails.items()]

    def candidate(action: Action, sentence: str, users_needed: float | None = None) -> Candidate:
        gain = gain_of(primary.difference) if primary else 0.0
        return Candidate(first.system, action, sentence, guardrails, gain, users_needed)

    barred = dict.fromkeys(code for each in differences.values() for code in barring_codes(each, findings))
    if barred:
        return candidate("withheld", f"There is no decision on {system}, because of {' and '.join(barred)}.")
    against = _against_primary(primary, threshold) if primary else []
    against += [each.reason for each in guardrails if each.state == "broken"]
    if against:
        return candidate("reject", f"Keep {control}, and reject {system}: {'; '.join(against)}.")
    doubts = _doubts_of_primary(primary, threshold) if primary else []
    unproven = [each for each in guardrails if each.state == "unproven"]
    doubts += [_Doubt(each.reason, differences[each.metric], each.users_needed) for each in unproven]
    if not doubts:
        return candidate("ship", f"Ship {system}: {_case_for(primary, guardrails)}.")
    reasons, (remedy, needed) = "; ".join(doubt.reason for doubt in doubts), _what_would_settle(doubts)
    return candidate("undecided", f"It is too early to ship {system}: {reasons}.{remedy}", needed)


def _by_how_much(difference: Difference) -> str:
    return f"on {difference.metric_in_prose}, with a difference of {difference.contrast.estimate.display}"


def _against_primary(primary: JudgedDifference, threshold: Margin | None) -> list[str]:
    """The reason why the primary metric rules the candidate out, if it does."""
    difference = primary.difference
    if primary.verdict == "worse":
        return [f"it is worse {_by_how_much(difference)}"]
    gain = gain_range(difference, threshold.is_share) if threshold else None
    if threshold and gain and gain.most < threshold.size:
        return [f"any gain in {difference.metric_in_prose} is short of the {threshold} that matters"]
    return []


def _doubts_of_primary(primary: JudgedDifference, threshold: Margin | None) -> list[_Doubt]:
    """The reason why the primary metric does not yet let the candidate ship, if it does not."""
    difference, gain = primary.difference, gain_of(primary.difference)
    estimate, name = difference.contrast.estimate, difference.metric_in_prose
    if estimate.value is None:
        return [_Doubt(f"its difference in {name} is undefined ({estimate.reason})", difference)]
    size = in_units(difference, threshold) if threshold else 0.0
    if size is None:
        cure = "so give its threshold in the metric's unit and not in percent"
        return [_Doubt(f"{why_no_share(difference)}, {cure}", difference)]
    if primary.verdict == "better":
        return []
    reason = f"it is not clearly better than {quoted(difference.control)} {_by_how_much(difference)}"
    if difference.contrast.side and primary.p_adjusted != difference.contrast.p_value:
        reason += ", which the test does not confirm for this many candidates"
    elif difference.contrast.side:
        reason += ", which the test does not confirm"
    # It is settled once the interval leaves out 0 or falls short of the threshold, whichever comes first.
    return [_Doubt(reason, difference, users_to_settle(difference, max(abs(gain), size - gain)))]


def _case_for(primary: JudgedDifference | None, guardrails: Sequence[Guardrail]) -> str:
    held = " and ".join(each.reason for each in guardrails)
    if len(guardrails) > 2:
        held = f"all {len(guardrails)} guardrails held"
    if primary is None:
        return held
    better = f"it is better than {quoted(primary.difference.control)} {_by_how_much(primary.difference)}"
    return f"{better}, and {held}" if guardrails else better


def _what_would_settle(doubts: Sequence[_Doubt]) -> tuple[str, float | None]:
    """A sentence, with a space before it, that says what to collect, and the users needed. Either may be unknown."""
    from_runs = max(doubt.difference.contrast.estimate.share_from_runs or 0 for doubt in doubts)
    if from_runs > 0.5:
        return " Most of the doubt comes from training, so more runs would help more than more users.", None
    if from_runs:
        return " Most of the doubt comes from the users, so more users would help more than more runs.", None
    if not all(doubt.users_needed for doubt in doubts):
        return "", None
    hardest = max(doubts, key=lambda doubt: (doubt.users_needed or 0) / doubt.difference.contrast.users)
    needed, users, unit = hardest.users_needed or 0, hardest.difference.contrast.users, hardest.difference.unit
    if needed <= users:
        return "", None
    if needed > 1000 * users:
        return f" Not even a thousand times as many {unit}s would be likely to settle it.", needed
    return f" About {float(significant(needed, 2)):,.0f} {unit}s should settle it, where there are {users:,}.", needed


def _about_the_others(
    chosen: Candidate, candidates: Sequence[Candidate], is_better: Callable[[str, str], bool], settings: CompareSettings
) -> str:
    """A sentence, with a space before it, on the other candidates that have the same action; or nothing."""
    alike = [each.system for each in candidates if each is not chosen and each.action == chosen.action]
    if chosen.action == "ship" and settings.primary:
        rivals = [system for system in alike if not is_better(chosen.system, system)]
        return f" {in_words(rivals, 3)} could ship too, and may be as good." if rivals else ""
    return _ABOUT_OTHERS[chosen.action].format(in_words(alike, 3)) if alike else ""
