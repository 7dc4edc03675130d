"""What a page holds, apart from how it is drawn. Every string is plain text."""

import math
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
_PIXELS_IN_A_LINE = 285
_LONGEST_NAME = 130

Style = Literal["line", "points", "scatter", "histogram", "band"]


@dataclass(frozen=True)
class Row:
    """One bar, or one point of a forest plot."""

    label: str
    estimate: Estimate
    colour: str
    remark: str = ""

    @property
    def name(self) -> str:
        """The label, without its middle if it is very long. Names tend to differ at one end or the other."""
        half = _LONGEST_NAME // 2
        return self.label if len(self.label) <= _LONGEST_NAME else f"{self.label[:half]}…{self.label[-half:]}"


@dataclass(frozen=True)
class Rows:
    """Estimates on one scale: bars from zero, or the points of a forest plot."""

    title: str
    rows: Sequence[Row]
    note: str = ""
    is_forest: bool = False
    threshold: float | None = None
    limit: float | None = None
    """Where a forest plot has a dashed line, as for a guardrail's margin."""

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
    def name_lines(self) -> int:
        """The lines that the longest name needs above its figure; 0 if every name fits beside its figure."""
        if all(_width(row.name + row.remark + self.figure(row)) <= _LETTERS_IN_A_LINE for row in self.rows):
            return 0
        return max(math.ceil(_most_pixels(f"{row.name} {row.remark}") / _PIXELS_IN_A_LINE) for row in self.rows)


@dataclass(frozen=True)
class TimeLine(Rows):
    """Spans of time on one scale. Each runs from its estimate's `low` to its `high`."""

    is_dated: bool = False
    """Whether the times are seconds from 1970, to be written as dates."""


def _most_pixels(text: str) -> int:
    """A generous guess at a text's width in a chart, since the reader's font is not known."""

    def pixels(letter: str) -> int:
        if letter in "MWmw@%" or letter > "\u2e80":
            return 13
        return 8 if letter.isascii() and not letter.isupper() else 10

    return sum(map(pixels, text))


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
    has_zero: bool = False
    """Whether a line marks y = 0, as for a difference. In a scatter plot, another marks x = 0."""


Chart = Rows | Plot


@dataclass(frozen=True)
class Formula:
    """What some metrics measure. In a paragraph, code stands between backticks."""

    metrics: str
    paragraphs: Sequence[str]


@dataclass(frozen=True)
class Code:
    """A command or a call, to be copied."""

    text: str


Part = Block | Formula | Code


@dataclass(frozen=True)
class Section:
    """A part of the page, with a heading, charts and tables."""

    title: str
    about: str
    charts: Sequence[Chart] = ()
    blocks: Sequence[Part] = ()
    is_first: bool = False
    """Whether it holds the scores that come before the findings."""


def colour(position: int) -> str:
    return COLOURS[position] if position < len(COLOURS) else GREY


def direction(higher_is_better: bool | None) -> str:
    return {True: "Higher is better.", False: "Lower is better.", None: ""}[higher_is_better]


def omission_note(limit: int, count: int, things: str, which: str = "first") -> str:
    """A sentence that says how many things a chart shows, if it leaves some out."""
    return f" The {which} {limit:,} of {count:,} {things}." if count > limit else ""


def _audience(estimate: Estimate) -> str:
    return "lists" if estimate.counted_in == "list" else "users"
