"""What a page holds, apart from how it is drawn. Every string is plain text."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from recgauge._replies.estimates import Estimate
from recgauge._show.blocks import Block

# Okabe and Ito's colours, which stay apart for colour-blind readers, without their yellow.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288", "#222222")
GREY = "#8b95a1"
VERDICT_COLOURS = {"better": "#17794a", "worse": "#c0362c", "equivalent": "#0072b2", "withheld": "#a86500"}

# The most charts in a section, and rows in a chart. The tables below them show everything.
MOST_CHARTS = 12
MOST_ROWS = 20

_LETTERS_IN_A_LINE = 41

Style = Literal["line", "points", "histogram"]


@dataclass(frozen=True)
class Row:
    """One bar, or one point of a forest plot."""

    label: str
    estimate: Estimate
    colour: str
    remark: str = ""


@dataclass(frozen=True)
class Rows:
    """Estimates on one scale: bars from zero, or the points of a forest plot."""

    title: str
    rows: Sequence[Row]
    note: str = ""
    is_forest: bool = False
    threshold: float | None = None

    @cached_property
    def _shared_users(self) -> int | None:
        """The number of users that every row's value holds for, as with coverage, if it is the same for all."""
        counts = {row.estimate.at_users for row in self.rows}
        return counts.pop() if len(counts) == 1 else None

    @property
    def audience_note(self) -> str:
        """A sentence that gives the number of users once for all rows, or nothing."""
        return f" Measured at {self._shared_users:,} {_audience(self.rows[0].estimate)}." if self._shared_users else ""

    def figure(self, row: Row) -> str:
        """The text beside a row's mark. The reason for a missing number is left to the tables."""
        estimate = row.estimate
        lacks_interval = estimate.low is None or estimate.low == estimate.high
        if estimate.value is not None and estimate.reason and lacks_interval:
            return f"{estimate.rounded} (no interval)"
        if estimate.at_users and not self._shared_users:
            return f"{estimate.rounded} at {estimate.at_users:,} {_audience(estimate)}"
        return estimate.rounded

    @property
    def is_stacked(self) -> bool:
        """Whether the rows' names need a line of their own."""
        return any(_width(row.label + row.remark + self.figure(row)) > _LETTERS_IN_A_LINE for row in self.rows)


def _width(text: str) -> int:
    """A text's width in letters. Those past U+2E80 are mostly twice as wide."""
    return sum(2 if letter > "\u2e80" else 1 for letter in text)


@dataclass(frozen=True)
class Series:
    """One system's points in a plot.

    A coordinate is an Estimate if it has an interval. `ringed` and `tags` have an entry for each point, if given.
    """

    label: str
    colour: str
    x: Sequence[float | Estimate]
    y: Sequence[float | Estimate]
    ringed: Sequence[bool] = ()
    tags: Sequence[int | None] = ()


@dataclass(frozen=True)
class Plot:
    """A chart with an x axis and a y axis."""

    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    note: str = ""
    style: Style = "line"
    has_diagonal: bool = False
    from_zero: bool = False
    is_log: bool = False
    """Whether x, which is then a share, has a logarithmic scale."""


Chart = Rows | Plot


@dataclass(frozen=True)
class Section:
    """A part of the page, with a heading, charts and tables."""

    title: str
    about: str
    charts: Sequence[Chart] = ()
    blocks: Sequence[Block] = ()


def colour(position: int) -> str:
    return COLOURS[position] if position < len(COLOURS) else GREY


def direction(higher_is_better: bool | None) -> str:
    return {True: "Higher is better.", False: "Lower is better.", None: ""}[higher_is_better]


def omission_note(limit: int, count: int, things: str, which: str = "first") -> str:
    """A sentence that says how many things a chart shows, if it leaves some out."""
    return f" The {which} {limit:,} of {count:,} {things}." if count > limit else ""


def _audience(estimate: Estimate) -> str:
    return "lists" if estimate.counted_in == "list" else "users"
