"""Says whether a candidate loses no more on a metric than its guardrail allows."""

from dataclasses import dataclass
from typing import Literal

from recgauge_server.options.margins import Margin
from recgauge_server.results.differences import Difference, JudgedDifference
from recgauge_server.results.gains import gain_range, users_to_settle
from recgauge_server.statistics.intervals import Estimate
from recgauge_server.statistics.rounding import significant

State = Literal["held", "broken", "unproven"]


@dataclass(frozen=True)
class Guardrail:
    """One guardrail's state for one candidate."""

    system: str
    metric: str
    margin: Margin
    state: State
    change: Estimate
    """The candidate minus the control, on the margin's scale."""
    reason: str
    """A clause that says why it has this state."""
    loss_is_significant: bool = False
    users_needed: float | None = None
    """If it is unproven: about how many users in all would settle it, should the difference stay as it is."""


def judge_guardrail(judged: JudgedDifference, margin: Margin) -> Guardrail:
    """Held if the interval's bad end is within the margin, broken if all of it is past, and otherwise unproven."""
    difference = judged.difference
    change = difference.relative if margin.is_share else difference.contrast.estimate
    gain, name = gain_range(difference, margin.is_share), difference.metric_in_prose
    is_loss = difference.contrast.side == (1 if difference.higher_is_better is False else -1)

    def guardrail(state: State, reason: str, users_needed: float | None = None) -> Guardrail:
        return Guardrail(difference.system, difference.metric, margin, state, change, reason, is_loss, users_needed)

    def amount(loss: float) -> str:
        return f"{significant(100 * loss, 2)}%" if margin.is_share else significant(loss, 2)

    if gain is None:
        return guardrail("unproven", _why_no_interval(difference, margin))
    if gain.least >= -margin.size:
        return guardrail("held", f"{name} loses no more than the {margin} allowed")
    if gain.most < -margin.size:
        return guardrail("broken", f"{name} loses at least {amount(-gain.most)}, where {margin} is allowed")
    value = difference.contrast.estimate.value or 0.0
    loss = value if difference.higher_is_better is False else -value
    needed = users_to_settle(difference, margin.in_units(difference.of_control.value) - loss)
    verb = "does lose, and by" if is_loss else "may lose"
    return guardrail("unproven", f"{name} {verb} as much as {amount(-gain.least)}, where {margin} is allowed", needed)


def _why_no_interval(difference: Difference, margin: Margin) -> str:
    estimate, name = difference.contrast.estimate, difference.metric_in_prose
    if margin.is_share and estimate.low is not None:
        return (
            f"the control's {name} is not clearly above 0, so give its margin in the metric's unit and not in percent"
        )
    return f"the difference in {name} has no interval ({estimate.reason})"
