"""The sections that follow a comparison's answer: the leaderboard and the guardrails."""

from collections.abc import Iterator
from dataclasses import replace

from recgauge._replies.comparison import ComparisonReply
from recgauge._replies.decision import Guardrail
from recgauge._replies.estimates import Estimate
from recgauge._report.charts import GREY, MOST_ROWS, VERDICT_COLOURS, Row, Rows, Section, direction, omission_note
from recgauge._show import answer, leaderboard

_STATE_COLOURS = {"held": VERDICT_COLOURS["better"], "broken": VERDICT_COLOURS["worse"]}


def sections(comparison: ComparisonReply) -> list[Section]:
    about = (
        "A guardrail has held if its whole interval is on the safe side of the dashed line, is broken if all of it is "
        "past, and is otherwise unproven."
    )
    return [
        Section(
            "Leaderboard",
            f"In order of {comparison.reply.leaderboard.metric}, best first.",
            (),
            leaderboard.sheets(comparison),
            is_first=True,
        ),
        Section("Guardrails", about, list(_forests(comparison)), answer.guardrails(comparison), is_first=True),
        Section("Candidates", "", (), answer.candidates(comparison)),
    ]


def _forests(comparison: ComparisonReply) -> Iterator[Rows]:
    """A forest plot for each guardrail, with its margin marked."""
    if not (decision := comparison.decision):
        return
    for metric, guardrail in decision.guardrails.items():
        own = {system: candidate.guardrails[metric] for system, candidate in decision.candidates.items()}
        rows = [
            Row(system, _on_its_scale(each), _STATE_COLOURS.get(each.state, GREY), each.state)
            for system, each in own.items()
        ]
        higher_is_better = comparison.systems[decision.system][metric].higher_is_better
        margin = float(guardrail.margin.removesuffix("%"))
        yield Rows(
            f"{metric} may lose {guardrail.margin}",
            rows[:MOST_ROWS],
            direction(higher_is_better) + omission_note(MOST_ROWS, len(rows), "candidates"),
            is_forest=True,
            limit=-margin if higher_is_better else margin,
        )


def _on_its_scale(guardrail: Guardrail) -> Estimate:
    """A guardrail's change, in percent if its margin is."""
    change, text = guardrail.change, answer.change_of(guardrail)
    if not guardrail.margin.endswith("%"):
        return change
    value, low, high = (None if each is None else 100 * each for each in (change.value, change.low, change.high))
    return replace(change, value=value, low=low, high=high, rounded=text, display=text)
