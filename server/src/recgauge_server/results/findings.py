"""The record of a request's checks: those that fired, those that passed, and those that could not run."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field


class Severity(enum.IntEnum):
    """How much a finding matters. A severe one withholds the verdicts that it is about."""

    NOTE = 1
    WARNING = 2
    SEVERE = 3


@dataclass(frozen=True)
class Problem:
    """What a check returns when it fires."""

    severity: Severity
    message: str
    figures: Mapping[str, float] = field(default_factory=dict)
    subject: str | None = None
    """The system, metric, table or column that it is about, or "" for the whole call. By default, the one checked."""


@dataclass(frozen=True)
class NotRun:
    """What a check returns when it bears on the request, but lacks something."""

    needs: str


@dataclass(frozen=True)
class Passed:
    """What a check returns when it finds nothing wrong."""

    figures: str = ""
    """What it saw, in a few words that can follow its title: "10,000 and 10,000, against 50/50"."""


PASSED = Passed()
_MOST_FIGURES = 4

CheckResult = Problem | Passed | NotRun | list["CheckResult"] | None
"""What a check returns. None means that it does not apply, and a list holds a result for each of several subjects."""


@dataclass(frozen=True)
class Finding:
    """A problem as the reply reports it: with the code of its check, and what it is about."""

    code: str
    problem: Problem
    subject: str = ""


@dataclass
class Checks:
    """The results of one call's checks. Each code ends in exactly one of `findings`, `passed` and `not_run`."""

    titles: dict[str, str] = field(default_factory=dict)
    _findings: list[Finding] = field(default_factory=list)
    _ran: set[str] = field(default_factory=set)
    _needs: dict[str, str] = field(default_factory=dict)
    _figures: dict[str, dict[str, str]] = field(default_factory=dict)
    """By code, and then by subject."""

    def add(self, code: str, title: str, result: CheckResult, subject: str = "", once: bool = False) -> None:
        """Note a check's result. `subject` is for problems that name none themselves.

        With `once`, a problem is dropped if the check has already found one as severe about the same subject.
        """
        if result is None:
            return
        if isinstance(result, list):
            for each in result:
                self.add(code, title, each, subject, once)
            return
        self.titles[code] = title
        if isinstance(result, NotRun):
            self._needs.setdefault(code, result.needs)
            return
        self._ran.add(code)
        if isinstance(result, Passed) and result.figures:
            self._figures.setdefault(code, {}).setdefault(subject, result.figures)
        if isinstance(result, Problem):
            finding = Finding(code, result, subject if result.subject is None else result.subject)
            if finding not in self._findings and not (once and self._has_like(finding)):
                self._findings.append(finding)

    def _has_like(self, finding: Finding) -> bool:
        return any(
            (known.code, known.subject) == (finding.code, finding.subject)
            and known.problem.severity >= finding.problem.severity
            for known in self._findings
        )

    @property
    def findings(self) -> list[Finding]:
        return sorted(self._findings, key=lambda finding: -finding.problem.severity)

    @property
    def passed(self) -> list[str]:
        return sorted(self._ran - {finding.code for finding in self._findings})

    @property
    def passed_figures(self) -> dict[str, str]:
        """What the checks that passed saw, for those that say."""
        return {code: _by_subject(self._figures[code]) for code in self.passed if code in self._figures}

    @property
    def not_run(self) -> dict[str, str]:
        return {code: needs for code, needs in sorted(self._needs.items()) if code not in self._ran}


def _by_subject(figures: Mapping[str, str]) -> str:
    """One check's figures as one text, which names their subjects only if they differ."""
    if len(set(figures.values())) == 1:
        return next(iter(figures.values()))
    texts = [f"{text} ({subject})" if subject else text for subject, text in figures.items()]
    rest = [f"and {len(texts) - _MOST_FIGURES:,} more"] if len(texts) > _MOST_FIGURES else []
    return "; ".join(texts[:_MOST_FIGURES] + rest)


def counted(count: float, noun: str) -> str:
    """A count with its noun, as in "1 user" or "2,404 users"."""
    return f"{int(count):,} {noun}{'' if count == 1 else 's'}"


def percent(part: float, whole: float = 1.0) -> str:
    """A share that never rounds to 0% or 100% unless it is."""
    share = 100 * part / whole
    if 0 < share < 0.1:
        return "under 0.1%"
    if 99.9 < share < 100:
        return "over 99.9%"
    return f"{share:.1f}%".replace(".0%", "%") if share < 10 or share > 99 else f"{share:.0f}%"
