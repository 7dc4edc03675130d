"""Turns a comparison into one decision, from a primary metric and guardrails.

Shipping needs every condition at once, so guardrails need no correction for their number.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from recgauge_server.errors import listed, quoted, refuse
from recgauge_server.options.comparing import CompareSettings
from recgauge_server.results.differences import Difference, JudgedDifference
from recgauge_server.results.findings import Finding
from recgauge_server.results.gains import gain_range, users_to_settle
from recgauge_server.results.guardrails import Guardrail, judge_guardrail
from recgauge_server.results.verdicts import barring_codes
from recgauge_server.statistics.rounding import significant

Action = Literal["ship", "undecided", "withheld", "reject"]
_PRECEDENCE: Sequence[Action] = ("ship", "undecided", "withheld", "reject")
"""Among several candidates, the first of these actions that any has is the decision."""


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
    if not candidates:
        refuse("A decision needs a system of your own beside the control. Send one, or make a baseline the control.")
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
    if judged.difference.higher_is_better is None:
        refuse(f"Neither direction of {quoted(metric)} is better, so it can be neither primary nor a guardrail.")
    return judged


def _candidate(
    by_metric: Mapping[str, JudgedDifference], settings: CompareSettings, findings: Sequence[Finding]
) -> Candidate:
    """One system's action: the first of withheld, reject, ship and undecided whose condition holds."""
    first, primary = next(iter(by_metric.values())).difference, by_metric.get(settings.primary)
    system, control = quoted(first.system), quoted(first.control)
    guardrails = [judge_guardrail(by_metric[metric], margin) for metric, margin in settings.guardrails.items()]

    def candidate(action: Action, sentence: str, users_needed: float | None = None) -> Candidate:
        return Candidate(first.system, action, sentence, guardrails, _gain(primary), users_needed)

    barred = dict.fromkeys(code for each in by_metric.values() for code in barring_codes(each.difference, findings))
    if barred:
        return candidate("withheld", f"There is no decision on {system}, because of {' and '.join(barred)}.")
    against = [*_against_primary(primary, settings), *(each.reason for each in guardrails if each.state == "broken")]
    if against:
        return candidate("reject", f"Keep {control}, and reject {system}: {'; '.join(against)}.")
    doubts = [(each.reason, each.users_needed) for each in guardrails if each.state == "unproven"]
    if primary and primary.verdict != "better":
        doubts.insert(0, _doubt_of_primary(primary))
    if not doubts:
        return candidate("ship", f"Ship {system}: {_case_for(primary, guardrails)}.")
    needs = [users for _, users in doubts]
    needed = None if None in needs else max(filter(None, needs))
    reasons = "; ".join(reason for reason, _ in doubts)
    return candidate(
        "undecided", f"It is too early to ship {system}: {reasons}.{_what_would_settle(by_metric, needed)}", needed
    )


def _gain(primary: JudgedDifference | None) -> float:
    if primary is None:
        return 0.0
    value = primary.difference.contrast.estimate.value or 0.0
    return value if primary.difference.higher_is_better else -value


def _by_how_much(difference: Difference) -> str:
    return f"on {difference.metric_in_prose}, with a difference of {difference.contrast.estimate.display}"


def _against_primary(primary: JudgedDifference | None, settings: CompareSettings) -> list[str]:
    """The reason why the primary metric rules the candidate out, if it does."""
    if primary is None:
        return []
    difference, threshold = primary.difference, settings.threshold_of(settings.primary)
    if primary.verdict == "worse":
        return [f"it is worse {_by_how_much(difference)}"]
    gain = gain_range(difference, threshold.is_share) if threshold else None
    if threshold and gain and gain.most < threshold.size:
        return [f"any gain in {difference.metric_in_prose} is short of the {threshold} that matters"]
    return []


def _doubt_of_primary(primary: JudgedDifference) -> tuple[str, float | None]:
    """Why an inconclusive primary metric does not decide, and about how many users would."""
    difference = primary.difference
    needed = primary.users_needed or users_to_settle(difference, _gain(primary))
    return f"it is not clearly better than {quoted(difference.control)} {_by_how_much(difference)}", needed


def _case_for(primary: JudgedDifference | None, guardrails: Sequence[Guardrail]) -> str:
    held = guardrails[0].reason if len(guardrails) == 1 else f"all {len(guardrails)} guardrails held"
    if primary is None:
        return held
    better = f"it is better than {quoted(primary.difference.control)} {_by_how_much(primary.difference)}"
    return f"{better}, and {held}" if guardrails else better


def _what_would_settle(by_metric: Mapping[str, JudgedDifference], users_needed: float | None) -> str:
    """A sentence, with a space before it, that says what to collect; or nothing if that cannot be known."""
    contrasts = [each.difference.contrast for each in by_metric.values()]
    if any((contrast.estimate.share_from_runs or 0) > 0.5 for contrast in contrasts):
        return " Most of the doubt comes from training, so more runs would help more than more users."
    users = max(contrast.users for contrast in contrasts)
    if users_needed is None or users_needed <= users:
        return ""
    if users_needed > 1000 * users:
        return " Not even a thousand times as many users would be likely to settle it."
    return f" About {significant(users_needed, 2)} users would settle it, where there are {users:,}."


def _about_the_others(
    chosen: Candidate, candidates: Sequence[Candidate], is_better: Callable[[str, str], bool], settings: CompareSettings
) -> str:
    """A sentence, with a space before it, on the candidates that were not chosen; or nothing."""
    alike = [each.system for each in candidates if each is not chosen and each.action == chosen.action]
    if not alike:
        return ""
    if chosen.action != "ship":
        return f" The same goes for {listed(alike, 3)}."
    if settings.primary:
        rivals = [system for system in alike if not is_better(chosen.system, system)]
        return f" {listed(rivals, 3)} could ship too, and may be as good." if rivals else ""
    return f" {listed(alike, 3)} could ship too."
