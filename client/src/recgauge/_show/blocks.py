"""What a result shows, apart from where it is shown. Every string is plain text."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal

from recgauge._replies.checks import Reply
from recgauge._replies.estimates import Estimate
from recgauge._show.notices import Notice, notices

_NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?")


@dataclass(frozen=True)
class Sheet:
    """A table. Two with the same title and cells are the same, however they are headed."""

    title: str
    headers: Sequence[str] = field(compare=False)
    rows: Sequence[Sequence[str | int]]
    """The cells, row by row. A cell that is an int is a count, and is aligned to the right."""
    is_prose: bool = False
    """Whether its cells may be wrapped, like sentences."""
    labels: int = 1
    """How many of the first columns name a row."""
    bold: frozenset[tuple[int, int]] = frozenset()
    """The row and column of each cell that is set in bold."""
    caption: str = ""
    """What a reader needs to know to read it, to go beneath it."""

    def is_count(self, column: int) -> bool:
        return any(isinstance(row[column], int) for row in self.rows)

    @property
    def cells(self) -> list[list[str]]:
        return [[f"{cell:,}" if isinstance(cell, int) else cell for cell in row] for row in self.rows]


@dataclass(frozen=True)
class Remark:
    """A sentence or paragraph. A minor one is shown in small or dim type."""

    text: str
    minor: bool = False


@dataclass(frozen=True)
class Ruling:
    """A verdict, with the sentence that explains it."""

    verdict: str
    sentence: str


@dataclass(frozen=True)
class Answer:
    """What a comparison leads with."""

    action: str
    """The decision's action, or empty if no decision was asked for."""
    sentence: str
    notes: Sequence[str]
    """Sentences on how sure it is."""
    caveat: Notice | None
    """The gravest of the findings."""


Block = Sheet | Remark | Ruling | Notice | Answer


def checks(result: Reply) -> list[Block]:
    """A result's findings, and a remark that counts the checks that passed or could not run."""
    return [*notices(result.findings), *check_counts(result)]


def check_counts(result: Reply) -> list[Block]:
    """A remark that counts the checks that passed or could not run, if there are any."""
    lines = [f"Checks passed: {len(result.passed)}."] if result.passed else []
    if lacking := [f"{needs} ({count})" for needs, count in Counter(result.not_run.values()).items()]:
        lines.append(f"Not run, for lack of {'; '.join(lacking)}.")
    return [Remark(" ".join(lines), minor=True)] if lines else []


def with_columns(sheet: Sheet, columns: Mapping[str, Sequence[str]]) -> Sheet:
    """The table with these columns after its own."""
    rows = [[*row, *cells] for row, *cells in zip(sheet.rows, *columns.values(), strict=True)]
    return replace(sheet, headers=[*sheet.headers, *columns], rows=rows)


def with_interval(header: str, confidence: float) -> str:
    """A column's header, with the level of its intervals."""
    return f"{header} [{100 * confidence:g}% interval]"


def p_text(p_value: float | None, equals: str = "") -> str:
    """A p-value as text. `equals` goes before it, unless it is given as a bound."""
    if p_value is None:
        return ""
    return "< 0.001" if p_value < 0.001 else f"{equals}{p_value:#.2g}"


def in_percent(share: Estimate) -> str:
    """A relative change and its interval in percent, with the digits that the server gave it."""

    def percent(number: re.Match[str]) -> str:
        amount = Decimal(number[0]).scaleb(2)
        if not amount:
            return f"{abs(amount):f}%"  # Zero has no sign.
        return f"{amount:+e}%" if "e" in number[0] else f"{amount:+f}%"

    return "" if share.value is None else _NUMBER.sub(percent, share.rounded)
