"""What a result shows, apart from where it is shown. Every string is plain text."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from recgauge._replies.checks import Finding, Reply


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


Block = Sheet | Remark | Ruling | Finding


def checks(result: Reply) -> list[Block]:
    """A result's findings, and a remark that counts the checks that passed or could not run."""
    blocks: list[Block] = [*result.findings]
    lines = [f"Checks passed: {len(result.passed)}."] if result.passed else []
    if lacking := [f"{needs} ({count})" for needs, count in Counter(result.not_run.values()).items()]:
        lines.append(f"Not run, for lack of {'; '.join(lacking)}.")
    return [*blocks, Remark(" ".join(lines), minor=True)] if lines else blocks


def with_interval(header: str, confidence: float) -> str:
    """A column's header, with the level of its intervals."""
    return f"{header} [{100 * confidence:g}% interval]"


def p_text(p_value: float | None, equals: str = "") -> str:
    """A p-value as text. `equals` goes before it, unless it is given as a bound."""
    if p_value is None:
        return ""
    return "< 0.001" if p_value < 0.001 else f"{equals}{p_value:#.2g}"
