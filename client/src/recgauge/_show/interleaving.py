"""What the result of an interleaving test says of itself, since its numbers could be taken for lifts."""

from recgauge._replies.comparison import ComparisonReply
from recgauge._show.blocks import Remark

_MEANING = (
    "In interleaving, a ranker's value is the share of users who had more of the outcome on its items than on the "
    "other's. So a difference tells which ranker is preferred, and not the lift that shipping it would bring."
)


def meaning(comparison: ComparisonReply) -> list[str]:
    """The sentences for an interleaving test. Any other design has none."""
    return [_MEANING] if comparison.options.get("design") == "interleaving" else []


def remarks(comparison: ComparisonReply) -> list[Remark]:
    return [Remark(text) for text in meaning(comparison)]
