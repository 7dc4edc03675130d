"""Says whether a candidate loses no more on a metric than its guardrail allows."""

from dataclasses import dataclass
from typing import Literal

from recgauge_server.options.margins import Margin
from recgauge_server.results.differences import Difference
from recgauge_server.results.gains import change_of, gain_of, gain_range, in_units, users_to_settle, why_no_share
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


def judge_guardrail(difference: Difference, margin: Margin) -> Guardrail:
    """Held if the interval's bad end is within the margin, broken if all of it is past, and otherwise unproven."""
    change, gain = change_of(difference, margin.is_share), gain_range(difference, margin.is_share)
    name, allowed = difference.metric_in_prose, in_units(difference, margin)
    is_loss = difference.contrast.side == (1 if difference.higher_is_better is False else -1)

    def guardrail(state: State, reason: str, users_needed: float | None = None) -> Guardrail:
        return Guardrail(difference.system, difference.metric, margin, state, change, reason, is_loss, users_needed)

    if gain is None:
        if _all_gain(difference):
            return guardrail("held", f"{name} is better for every {difference.unit}")
        if allowed is None and difference.contrast.estimate.value is not None:
            cure = "so give its margin in the metric's unit and not in percent"
            return guardrail("unproven", f"{why_no_share(difference)}, {cure}")
        return guardrail("unproven", f"the change in {name} has no interval ({change.reason})")
    if gain.least >= -margin.size:
        return guardrail("held", f"{name} is at most {margin} worse" if margin.size else f"{name} is no worse")
    if gain.most < -margin.size:
        return guardrail("broken", f"{name} is worse by at least {_past(-gain.most, margin)}")
    needed = None if allowed is None else users_to_settle(difference, allowed + gain_of(difference))
    verb = "is worse, perhaps" if is_loss else "may be worse"
    return guardrail("unproven", f"{name} {verb} by as much as {_past(-gain.least, margin)}", needed)


def _all_gain(difference: Difference) -> bool:
    """Whether several users were compared and all of them gain. A gain that is the same for all has no interval."""
    wins, ties, losses = difference.tally or (0, 0, 0)
    return wins > 1 and not ties and not losses and gain_of(difference) > 0


def _past(loss: float, margin: Margin) -> str:
    """A loss that is past the margin, with enough digits to show that it is, and then the margin."""
    factor, sign = (100, "%") if margin.is_share else (1, "")
    texts = [significant(factor * loss, digits) for digits in range(2, 9)]
    shown = next((text for text in texts if float(text) > factor * margin.size), texts[-1])
    return f"{shown}{sign}, where {margin if margin.size else 'no loss'} is allowed"
