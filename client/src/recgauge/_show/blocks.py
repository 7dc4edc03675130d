"""What a result shows, apart from where it is shown. Every string is plain text."""

from collections.abc import Sequence
from dataclasses import dataclass

from recgauge._results.checks import Finding, Result


@dataclass(frozen=True)
class Sheet:
    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[str | int]]
    """Whole numbers are counts."""
    is_prose: bool = False
    """Whether its cells may be wrapped, like sentences."""

    def is_count(self, column: int) -> bool:
        return any(isinstance(row[column], int) for row in self.rows)

    @property
    def cells(self) -> list[list[str]]:
        return [[f"{cell:,}" if isinstance(cell, int) else cell for cell in row] for row in self.rows]


@dataclass(frozen=True)
class Remark:
    text: str
    minor: bool = False


@dataclass(frozen=True)
class Ruling:
    verdict: str
    sentence: str


Block = Sheet | Remark | Ruling | Finding


def checks(result: Result) -> list[Block]:
    blocks: list[Block] = [*result.findings]
    by_need: dict[str, list[str]] = {}
    for code, needs in result.not_run.items():
        by_need.setdefault(needs, []).append(code)
    lines = [f"Checks passed: {', '.join(result.passed)}."] if result.passed else []
    lines += [f"Not checked, for lack of {needs}: {', '.join(codes)}." for needs, codes in by_need.items()]
    return [*blocks, Remark(" ".join(lines), minor=True)] if lines else blocks


def with_interval(header: str, confidence: float) -> str:
    return f"{header} [{100 * confidence:g}% interval]"
