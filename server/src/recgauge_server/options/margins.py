"""Sizes of difference that a caller states: thresholds, and the margins of guardrails."""

import math
from dataclasses import dataclass

from recgauge_server.errors import quoted, refuse


@dataclass(frozen=True)
class Margin:
    """A size of difference, in the metric's own unit or as a share of the control's value."""

    size: float
    is_share: bool = False

    def __str__(self) -> str:
        return f"{100 * self.size:g}%" if self.is_share else f"{self.size:g}"


def guardrail_margin(metric: str, text: str) -> Margin:
    """The margin that a text such as "0.01" or "2%" states."""
    number = text.strip().removesuffix("%")
    try:
        size = float(number)
    except ValueError:
        size = math.nan
    if not 0 <= size < math.inf:
        refuse(
            f"The margin of the guardrail {quoted(metric)} is {quoted(text)}. Give the most that may be lost, without "
            "a sign: a number in the metric's unit, such as 0.01, or a share of the control, such as 2%."
        )
    return Margin(size / 100, is_share=True) if text.strip().endswith("%") else Margin(size)
