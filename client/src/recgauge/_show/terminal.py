"""Blocks on a terminal. Everything goes through `Text`, so a caller's [red] is never markup."""

import io
from collections.abc import Sequence
from dataclasses import replace

from rich import box
from rich.cells import cell_len
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from recgauge._show.blocks import Answer, Block, Remark, Ruling, Sheet
from recgauge._text import printable

_COLOURS = {
    "note": "bold blue",
    "warning": "bold yellow",
    "severe": "bold red",
    "better": "bold green",
    "worse": "bold red",
    "withheld": "bold yellow",
    "ship": "bold green",
    "reject": "bold red",
}
_WIDEST_PROSE = 100
_GUTTER = 3


def show(blocks: Sequence[Block], console: Console | None = None) -> None:
    console = console or Console()
    # A file or a pipe has no edge, so there a table takes the width that it needs.
    widest = console.width if console.is_terminal else 160
    blocks = [part for block in blocks for part in (*_fitted(block, widest), *_caption(block))]
    for position, block in enumerate(blocks):
        width = widest if isinstance(block, Sheet) and not block.is_prose else min(console.width, _WIDEST_PROSE)
        if position and not (isinstance(block, Ruling) and isinstance(blocks[position - 1], Ruling)):
            console.print()
        options = console.options.update(width=width)
        for segments in console.render_lines(_renderable(block), options, pad=False):
            line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
            line.rstrip()
            console.print(line, soft_wrap=True)


def as_text(blocks: Sequence[Block]) -> str:
    text = io.StringIO()
    show(blocks, Console(file=text, width=_WIDEST_PROSE, force_terminal=False, force_jupyter=False))
    return text.getvalue().rstrip()


def _caption(block: Block) -> list[Block]:
    return [Remark(block.caption, minor=True)] if isinstance(block, Sheet) and block.caption else []


def _fitted(block: Block, width: int) -> list[Block]:
    """The block, cut into tables that fit the width.

    A table that is too wide loses its columns of zeros, and then continues below, so that no number breaks.
    """
    if not isinstance(block, Sheet) or block.is_prose:
        return [block]
    sizes = [max(map(cell_len, map(printable, column))) for column in zip(block.headers, *block.cells, strict=True)]

    def fits(columns: Sequence[int]) -> bool:
        return sum(sizes[column] + _GUTTER for column in columns) - _GUTTER <= width

    labels, rest = list(range(block.labels)), list(range(block.labels, len(sizes)))
    if fits(labels + rest) or not fits(labels):
        return [block]
    parts: list[list[int]] = []
    filled = [column for column in rest if any(row[column] for row in block.rows)]
    for column in filled:
        if parts and (fits([*parts[-1], column]) or not block.headers[column]):
            parts[-1].append(column)
        else:
            parts.append([*labels, column])
    return [
        replace(
            block,
            title="" if number else block.title,
            headers=[block.headers[column] for column in part],
            rows=[[row[column] for column in part] for row in block.rows],
            bold=frozenset((row, part.index(column)) for row, column in block.bold if column in part),
        )
        for number, part in enumerate(parts or [labels])
    ]


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def _answer(answer: Answer) -> RenderableType:
    lead = _text(answer.sentence, "bold")
    if answer.action:
        lead = Text.assemble(_text(answer.action.upper(), _COLOURS.get(answer.action, "bold yellow")), "  ", lead)
    lines = [lead, Text(), _text(" ".join(answer.notes))]
    if caveat := answer.caveat:
        lines += [Text(), Text.assemble(("Main caveat.", _COLOURS.get(caveat.severity, "")), " ", _text(caveat.gist))]
    return Group(*lines)


def _renderable(block: Block) -> RenderableType:
    if isinstance(block, Remark):
        return _text(block.text, "dim" if block.minor else "")
    if isinstance(block, Answer):
        return _answer(block)
    if isinstance(block, Sheet):
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for column, header in enumerate(block.headers):
            table.add_column(_text(header), justify="right" if block.is_count(column) else "left", overflow="fold")
        for row, cells in enumerate(block.cells):
            table.add_row(*(_text(cell, "bold" if (row, at) in block.bold else "") for at, cell in enumerate(cells)))
        return Group(_text(block.title, "bold"), table) if block.title else table
    grid = Table.grid(padding=(0, 2))
    grid.add_column(width=12 if isinstance(block, Ruling) else 7)
    grid.add_column(overflow="fold")
    if isinstance(block, Ruling):
        grid.add_row(_text(block.verdict, _COLOURS.get(block.verdict, "bold")), _text(block.sentence))
        return grid
    grid.add_row(_text(block.severity, _COLOURS.get(block.severity, "")), _text(block.heading, "bold"))
    for line in block.lines:
        grid.add_row("", _text(line))
    return grid
