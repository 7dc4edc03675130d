"""The checks as the report names them, and the warnings that go beside each verdict."""

from collections.abc import Sequence
from dataclasses import dataclass

from recgauge._replies.checks import Reply
from recgauge._replies.comparison import ComparisonReply
from recgauge._show.notices import Notice

_GRAVEST_FIRST = {"withheld": 0, "worse": 1, "better": 2, "equivalent": 3}


@dataclass(frozen=True)
class Verdict:
    """A verdict and its sentence, with the warnings and severe findings that bear on it."""

    verdict: str
    sentence: str
    warnings: Sequence[Notice]


def verdicts(result: Reply, notices: Sequence[Notice], most_unfolded: int) -> list[Verdict]:
    """A comparison's verdicts. If some will be folded away, the gravest come first."""
    if not isinstance(result, ComparisonReply):
        return []
    names = {*result.systems, *(each.metric for each in result.differences)}
    found = []
    for each in result.differences:
        others = names - {each.system, each.control, each.metric}
        warnings = [own for own in notices if own.severity != "note" and not set(own.subjects) <= others]
        found.append(Verdict(each.verdict, each.sentence, warnings))
    if len(found) > most_unfolded:
        found.sort(key=lambda each: _GRAVEST_FIRST.get(each.verdict, len(_GRAVEST_FIRST)))
    return found


def passed(result: Reply) -> list[str]:
    """The title of each check that passed, with its figures. A reply of version 0.1 has only the codes."""
    titles, figures = result.titles, result.reply.checks.passed_figures
    return [
        f"{titles.get(code, code)}: {figures[code]}" if code in figures else titles.get(code, code)
        for code in sorted(result.passed, key=lambda code: code not in figures)
    ]


def not_run(result: Reply) -> list[str]:
    """The title of each check that could not run, with what it lacked."""
    return [f"{result.titles.get(code, code)}: needs {needs}" for code, needs in result.not_run.items()]
