"""Gates for CI: conditions under which a command exits 1."""

import operator
import re
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from recgauge._cli.options import option, usage_error
from recgauge._text import printable

if TYPE_CHECKING:
    from recgauge._replies.evaluation import MetricResult
    from recgauge._results.kinds import Comparison, Evaluation

_REQUIREMENT = re.compile(r"\s*([^<>]+?)\s*([<>]=?)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*")
_RELATIONS: dict[str, Callable[[float, float], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_MODES = ("proven", "value", "not-refuted")
# The verdicts on which each word of --fail-if fails.
_VERDICTS = {
    **{verdict: {verdict} for verdict in ("worse", "inconclusive", "equivalent", "withheld")},
    "not-better": {"worse", "inconclusive", "equivalent"},
    "no-ship": set(),  # It goes by the decision, and not by any verdict.
}


@dataclass(frozen=True)
class _Bound:
    """One requirement, such as ndcg@10>=0.2."""

    metric: str
    relation: str
    limit: float

    def holds(self, value: float) -> bool:
        return _RELATIONS[self.relation](value, self.limit)

    def failure(self, result: "MetricResult", mode: str) -> str:
        """A sentence that says why the result fails this requirement, or nothing if it passes."""
        start = f"{self.metric} is {result.display}"
        goal = f"{self.relation} {self.limit:g}"
        if result.value is None:
            return f"{start}."
        ends = [self.holds(end) for end in (result.low, result.high) if end is not None]
        if not self.holds(result.value) and not (mode == "not-refuted" and any(ends)):
            return f"{start}, which is not {goal}."
        if mode == "proven" and not (ends and all(ends)):
            return (
                f"{start}, so noise alone could have made it {goal}. Evaluate more users, or use --require-mode value."
            )
        return ""


@dataclass(frozen=True)
class Requirements:
    """The gate of `recgauge evaluate`."""

    require: Annotated[list[str] | None, option("'SPEC>=N'", "Exit 1 unless this holds. May be repeated.")] = None
    require_mode: Annotated[
        str,
        option(
            "MODE",
            "What must meet it: the whole interval (proven, the default), the value, or any of it (not-refuted).",
        ),
    ] = _MODES[0]

    @property
    def bounds(self) -> list[_Bound]:
        if self.require_mode not in _MODES:
            raise usage_error(f"--require-mode is one of {', '.join(_MODES)}.")
        return [_parse_bound(text) for text in dict.fromkeys(self.require or ())]

    def enforce(self, result: "Evaluation") -> None:
        """Exit 1 if a requirement is not met, or a finding makes the result untrustworthy."""
        if not self.bounds:
            return
        # A severity that this client does not know may be as grave as "severe".
        severe = [finding.code for finding in result.findings if finding.severity in ("severe", "unknown")]
        failures = [f"The result cannot be trusted, because of {' and '.join(severe)}."] if severe else []
        for bound in self.bounds:
            if bound.metric not in result:
                raise usage_error("--require is about a model. Send its recommendations or predictions.")
            if failure := bound.failure(result[bound.metric], self.require_mode):
                failures.append(failure)
        _conclude(failures)


def _parse_bound(text: str) -> _Bound:
    match = _REQUIREMENT.fullmatch(text)
    if not match:
        raise usage_error(f"Write --require 'ndcg@10>=0.2', in quotes so that the shell leaves it whole, not {text!r}.")
    return _Bound(match[1], match[2], float(match[3]))


@dataclass(frozen=True)
class FailIf:
    """The gate of `recgauge compare` and `recgauge policies`."""

    fail_if: Annotated[
        list[str] | None,
        option("VERDICT", "Exit 1 on no-ship, worse, inconclusive, equivalent or not-better. Withheld always fails."),
    ] = None

    def __post_init__(self) -> None:
        for word in self._words():
            if word not in _VERDICTS:
                raise usage_error(f"--fail-if takes {', '.join(_VERDICTS)}, not {word!r}.")

    def _words(self) -> Iterator[str]:
        return (word.strip().lower().replace("_", "-") for entry in self.fail_if or () for word in entry.split(","))

    def check_decision(self, deciding_metrics: object) -> None:
        """Refuse a gate on the decision, if no primary metric or guardrail was given to make one."""
        if "no-ship" in self._words() and not deciding_metrics:
            raise usage_error("--fail-if no-ship needs a decision. Name --primary, a --guardrail, or both.")

    def enforce(self, result: "Comparison", own: Collection[str] | None) -> None:
        """Exit 1 on a failing verdict. `own` names the caller's systems, if baselines stand beside them."""
        if not self.fail_if:
            return
        # With the wrong control every verdict is reversed, so a worse candidate would pass.
        failures = [finding.message for finding in result.findings if finding.code == "control_assumed"]
        if "no-ship" in self._words():
            failures += _decision_failures(result)
        if set(self._words()) != {"no-ship"}:
            failures += self._verdict_failures(result, own)
        _conclude(failures)

    def _verdict_failures(self, result: "Comparison", own: Collection[str] | None) -> list[str]:
        # A verdict that this client does not know cannot show that the system is good enough.
        failing = {"withheld", "unknown"}.union(*(_VERDICTS[word] for word in self._words()))
        failures = []
        for each in result.differences:
            verdict: str = each.verdict
            if own is not None and each.system not in own:
                # A baseline that beats the caller's system is that system's loss. One that loses is no news.
                if each.control not in own:
                    continue
                verdict = {"better": "worse", "worse": "better"}.get(verdict, verdict)
            is_untested = verdict == "inconclusive" and each.low is None and each.p_value is None
            if verdict in failing or each.value is None or is_untested:
                failures.append(each.sentence)
            elif each.higher_is_better is None:
                failures.append(f"{each.metric} has no better direction, so it is never worse. Gate on another metric.")
        return failures


def _decision_failures(result: "Comparison") -> list[str]:
    if result.decision is None:
        return ["The server made no decision. Upgrade it, or gate on verdicts."]
    return [] if result.decision.action == "ship" else [result.decision.sentence]


def _conclude(failures: Sequence[str]) -> None:
    """Print the gate's outcome, and exit 1 if it failed."""
    sys.stdout.flush()
    for failure in failures:
        print(f"Gate failed: {printable(failure)}", file=sys.stderr)
    if failures:
        raise typer.Exit(1)
    print("Gate passed.", file=sys.stderr)
