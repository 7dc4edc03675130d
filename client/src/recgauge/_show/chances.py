"""The chance to win and the expected loss of each difference."""

from collections.abc import Sequence
from decimal import Decimal

from recgauge._replies.comparison import Difference

_MEANING = (
    "The chance to win, and the expected loss from choosing it, come from the difference and its standard error under "
    "a flat prior. They allow neither for the number of comparisons nor for looking early."
)
_NEXT_TO_NOTHING = 1e-3
"""An expected loss under about this share of the difference is shown as a bound."""


def columns(differences: Sequence[Difference]) -> dict[str, list[str]]:
    """The two columns, with an empty cell where a difference has no such figure."""
    return {"chance to win": list(map(_chance, differences)), "expected loss": list(map(_loss, differences))}


def caption(differences: Sequence[Difference]) -> str:
    """What the columns mean, if any difference fills them."""
    return _MEANING if any(each.chance_to_win is not None for each in differences) else ""


def _chance(difference: Difference) -> str:
    chance = difference.chance_to_win
    if chance is None:
        return ""
    if chance < 0.001:
        return "< 0.1%"
    if chance > 0.999:
        return "> 99.9%"
    return f"{chance:.0%}" if 0.1 <= chance <= 0.9 else f"{chance:.1%}"


def _loss(difference: Difference) -> str:
    loss = difference.expected_loss
    if loss is None:
        return ""
    least = Decimal(1).scaleb(Decimal(abs(difference.value or 0) * _NEXT_TO_NOTHING).adjusted())
    if difference.value and loss < least:
        return f"< {_plain(least)}"
    return _plain(Decimal(f"{loss:.1e}"))


def _plain(number: Decimal) -> str:
    return f"{number:f}" if -9 < number.adjusted() < 15 else f"{number:e}"
