"""`recgauge report`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from recgauge._cli.options import option, usage_error
from recgauge._cli.output import LeaderboardOutput, Output


def report(
    reply: Annotated[Path, typer.Argument(metavar="REPLY.json", help="A reply that another command saved as JSON.")],
    out: Annotated[Path | None, option("FILE.html", "The page. Default: REPLY.html, unless you export.")] = None,
    export: Annotated[list[Path] | None, option("FILE", "Write the tables, as .md, .csv, .tex or .json.")] = None,
    leaderboard: Annotated[list[Path] | None, option("FILE", "Write the leaderboard alone, as .md or .tex.")] = None,
) -> None:
    """Draw a saved reply as a self-contained page, or export its tables. It needs no server.

    \b
    recgauge report reply.json --out report.html
    recgauge report reply.json --export table.tex --export summary.md
    """
    from recgauge._results.loading import load

    result = load(reply)
    if not (out or export or leaderboard):
        out = reply.with_suffix(".html")
        if out.is_file() and not _is_report(out):
            raise usage_error(f"{out} exists, and is not an earlier report. Name the page with --out.")
    output = Output(report=out, export=export)
    LeaderboardOutput(leaderboard).write(result)
    output.write(result)
    written = [out, *(export or ()), *(leaderboard or ())]
    print(f"Wrote {', '.join(str(path) for path in written if path)}.", file=sys.stderr)


def _is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return b'<meta name="generator" content="recgauge">' in file.read(1000)
