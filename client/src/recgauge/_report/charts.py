"""What a page holds, apart from how it is drawn. Every string is plain text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from recgauge._results.estimates import Estimate
from recgauge._show.blocks import Block

# Okabe and Ito's colours, which stay apart for colour-blind readers, without their yellow.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288", "#222222")
GREY = "#8b95a1"
VERDICT_COLOURS = {"better": "#17794a", "worse": "#c0362c", "equivalent": "#0072b2", "withheld": "#a86500"}

# Charts show the first so many. The tables below them show everything.
MOST_CHARTS = 12
MOST_ROWS = 20

_LETTERS_IN_A_LINE = 41
_AUDIENCE = re.compile(r" at [\d,]+ users$")


@dataclass(frozen=True)
class Row:
    label: str
    estimate: Estimate
    colour: str
    remark: str = ""

    @property
    def figure(self) -> str:
        """Without the reason for a missing number, which is left to the tables."""
        text, colon, _ = self.estimate.display.partition(":")
        return text + ")" * bool(colon and "(" in text)


@dataclass(frozen=True)
class Rows:
    """Estimates on one scale: bars from zero, or the points of a forest plot."""

    title: str
    rows: Sequence[Row]
    note: str = ""
    is_forest: bool = False
    threshold: float | None = None

    @cached_property
    def _audience(self) -> str:
        """Coverage and its like hold for a number of users. One that all rows share is said once."""
        endings = {found[0] if (found := _AUDIENCE.search(row.estimate.display)) else "" for row in self.rows}
        return endings.pop() if len(endings) == 1 else ""

    @property
    def audience_note(self) -> str:
        return self._audience and f" Measured{self._audience}."

    def figure(self, row: Row) -> str:
        return row.figure.removesuffix(self._audience)

    @property
    def is_stacked(self) -> bool:
        """Whether names need a line of their own. Letters past U+2E80 are mostly twice as wide."""
        texts = (row.label + row.remark + self.figure(row) for row in self.rows)
        return any(len(text) + sum(letter > "\u2e80" for letter in text) > _LETTERS_IN_A_LINE for text in texts)


@dataclass(frozen=True)
class Series:
    """A coordinate is an Estimate if it has an interval. `ringed` and `tags` go with the points, if given."""

    label: str
    colour: str
    x: Sequence[float | Estimate]
    y: Sequence[float | Estimate]
    ringed: Sequence[bool] = ()
    tags: Sequence[int | None] = ()


@dataclass(frozen=True)
class Plot:
    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    note: str = ""
    style: Literal["line", "points", "histogram"] = "line"
    has_diagonal: bool = False
    from_zero: bool = False
    is_log: bool = False
    """Whether x, which is then a share, has a logarithmic scale."""


Chart = Rows | Plot


@dataclass(frozen=True)
class Section:
    title: str
    about: str
    charts: Sequence[Chart] = ()
    blocks: Sequence[Block] = ()


def colour(position: int) -> str:
    return COLOURS[position] if position < len(COLOURS) else GREY


def direction(higher_is_better: bool | None) -> str:
    return {True: "Higher is better.", False: "Lower is better.", None: ""}[higher_is_better]


def cut(limit: int, count: int, things: str, which: str = "first") -> str:
    """Says so when a chart leaves things out."""
    return f" The {which} {limit:,} of {count:,} {things}." if count > limit else ""
