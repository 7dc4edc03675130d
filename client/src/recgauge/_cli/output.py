"""Where a command's result goes."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from recgauge._cli.options import flag, option, usage_error
from recgauge._extras import require_report
from recgauge._saving import save

if TYPE_CHECKING:
    from recgauge._results.base import Result

_EXPORTS = {".md": "to_markdown", ".csv": "to_csv", ".tex": "to_latex", ".json": "to_json"}


@dataclass(frozen=True)
class Output:
    """The options that say how a result is printed, and which files are written."""

    json: Annotated[bool, flag("--json", "Print the reply as proto JSON.")] = False
    report: Annotated[Path | None, option("FILE.html", "Also write a self-contained page.")] = None
    export: Annotated[list[Path] | None, option("FILE", "Also write the tables, as .md, .csv, .tex or .json.")] = None

    def __post_init__(self) -> None:
        """Refuse a bad path before the work is done. The rules on endings keep a slip from overwriting a table."""
        if self.report:
            require_report()
            if self.report.suffix.lower() not in (".html", ".htm"):
                raise usage_error(f"A report is a web page, so end its name in .html, not {self.report.name!r}.")
        for path in self.export or ():
            if path.suffix.lower() not in _EXPORTS:
                raise usage_error(f"--export tells the format from the ending: one of {', '.join(_EXPORTS)}.")
            if path.suffix.lower() == ".csv" and path.is_file() and not _is_export(path):
                raise usage_error(f"{path} exists, and is not an earlier export. Choose another name.")

    def show(self, result: "Result") -> None:
        from recgauge._results.origin import command_origin

        result._origin = command_origin(sys.argv[1:])
        if self.json:
            print(result.to_json())
        else:
            from recgauge._show import terminal

            terminal.show(result._blocks())
        self.write(result)

    def write(self, result: "Result") -> None:
        for path in self.export or ():
            text: str = getattr(result, _EXPORTS[path.suffix.lower()])()
            save(path.parent, {path.name: text.encode}, force=True)
        if self.report:
            result.save_report(self.report)


@dataclass(frozen=True)
class LeaderboardOutput:
    """The option that writes a comparison's leaderboard by itself."""

    leaderboard: Annotated[list[Path] | None, option("FILE", "Write the leaderboard alone, as .md or .tex.")] = None

    def __post_init__(self) -> None:
        if any(path.suffix.lower() not in (".md", ".tex") for path in self.leaderboard or ()):
            raise usage_error("--leaderboard tells the format from the ending: .md or .tex.")

    def write(self, result: "Result") -> None:
        from recgauge._results.kinds import Comparison

        for path in self.leaderboard or ():
            if not isinstance(result, Comparison):
                raise usage_error("Only a comparison has a leaderboard. Use --export for this reply's tables.")
            text: str = getattr(result.leaderboard, _EXPORTS[path.suffix.lower()])()
            save(path.parent, {path.name: text.encode}, force=True)


def _is_export(path: Path) -> bool:
    """Whether a CSV file is empty, or has the header of one of our exports."""
    with path.open("rb") as file:
        header = file.readline(1000)
    return (
        not header
        or b"value,low,high" in header
        or header.startswith((b"fold,part,", b"group,users", b"rows,rows_added"))
    )
