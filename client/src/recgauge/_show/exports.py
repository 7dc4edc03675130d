"""Blocks and records as HTML, Markdown, LaTeX and CSV. In each, callers' text stays text."""

import csv
import html
import io
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from recgauge._show.blocks import Answer, Block, Remark, Ruling, Sheet
from recgauge._text import printable

_LATEX = {
    **{mark: "\\" + mark for mark in "&%$#_{}"},
    **{mark: "{" + mark + "}" for mark in "[]*"},  # After \\, these would be read as its options.
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
}


def _paragraphs(block: Block) -> list[tuple[str, str]]:
    """The label and the text of each paragraph of a block that is not a table. Either may be empty."""
    assert not isinstance(block, Sheet)
    if isinstance(block, Remark):
        return [("", block.text)]
    if isinstance(block, Ruling):
        return [(f"{block.verdict}:", block.sentence)]
    if isinstance(block, Answer):
        lead = f"{block.action.upper()}: {block.sentence}" if block.action else block.sentence
        caveats = [("Main caveat.", block.caveat.gist)] if block.caveat else []
        return [(lead, ""), ("", " ".join(block.notes)), *caveats]
    return [(f"{block.severity}, {block.heading}:", " ".join(block.lines))]


def _written(sheet: Sheet, plain: Callable[[str], str], bold: str) -> list[list[str]]:
    """A table's cells, escaped by `plain`. Those in bold are put in place of the {} of `bold`."""
    return [
        [bold.format(plain(cell.strip())) if (row, at) in sheet.bold else plain(cell) for at, cell in enumerate(cells)]
        for row, cells in enumerate(sheet.cells)
    ]


def _html(text: str) -> str:
    return html.escape(printable(text))


def as_html(blocks: Sequence[Block]) -> str:
    def row(sheet: Sheet, tag: str, cells: Sequence[str]) -> str:
        sides = ("right" if sheet.is_count(column) else "left" for column in range(len(cells)))
        parts = (f'<{tag} style="text-align:{side}">{cell}</{tag}>' for side, cell in zip(sides, cells, strict=True))
        return f"<tr>{''.join(parts)}</tr>"

    def paragraph(label: str, text: str) -> str:
        return f"<p><b>{_html(label)}</b> {_html(text)}</p>" if label else f"<p><small>{_html(text)}</small></p>"

    parts = []
    for block in blocks:
        if isinstance(block, Sheet):
            title = f"<caption>{_html(block.title)}</caption>" if block.title else ""
            head = row(block, "th", [_html(header) for header in block.headers])
            body = "".join(row(block, "td", cells) for cells in _written(block, _html, "<b>{}</b>"))
            parts.append(f"<table>{title}<thead>{head}</thead><tbody>{body}</tbody></table>")
            parts += [paragraph("", block.caption)] if block.caption else []
        else:
            parts += [paragraph(label, text) for label, text in _paragraphs(block)]
    # Notebooks would typeset what stands between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _markdown(text: str) -> str:
    marks = r"[\\`*|~$]|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(\[:]|\[(?![-+\d])|^#|^\+(?!\d)"
    return html.escape(re.sub(marks, r"\\\g<0>", printable(text)), quote=False)


def as_markdown(blocks: Sequence[Block]) -> str:
    parts = []
    for block in blocks:
        if isinstance(block, Sheet):
            rule = ["---:" if block.is_count(column) else "---" for column in range(len(block.headers))]
            rows = [map(_markdown, block.headers), rule, *_written(block, _markdown, "**{}**")]
            parts += [f"**{_markdown(block.title)}**"] if block.title else []
            parts.append("\n".join(f"| {' | '.join(cells)} |" for cells in rows))
            parts += [_markdown(block.caption)] if block.caption else []
        else:
            for label, text in _paragraphs(block):
                parts.append(f"**{_markdown(label)}** {_markdown(text)}".rstrip() if label else _markdown(text))
    return "\n\n".join(parts) + "\n"


def _latex(text: str) -> str:
    # TeX would join two hyphens into a dash.
    return re.sub("-(?=-)", "-{}", printable(text).translate(str.maketrans(_LATEX)))


def _tabular(sides: str, headers: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """The lines of a booktabs table of cells that are LaTeX already."""
    head, *body = (" & ".join(cells) + r" \\" for cells in (headers, *rows))
    return [rf"\begin{{tabular}}{{{sides}}}", r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]


def as_latex(blocks: Sequence[Block]) -> str:
    """The tables as LaTeX, for the booktabs package. Verdicts and findings come along as comments."""
    parts = []
    for block in blocks:
        if isinstance(block, Sheet):
            sides = "".join("r" if block.is_count(column) else "l" for column in range(len(block.headers)))
            lines = [f"% {printable(text)}" for text in (block.title, block.caption) if text]
            lines += _tabular(sides, list(map(_latex, block.headers)), _written(block, _latex, r"\textbf{{{}}}"))
        else:
            lines = [f"% {printable(' '.join(paragraph).strip())}" for paragraph in _paragraphs(block)]
        parts.append("\n".join(lines))
    return "\n\n".join(parts) + "\n"


def as_latex_float(sheet: Sheet) -> str:
    """A table of estimates as a float with its caption. Each interval goes under its value, to save width."""

    def stacked(cell: str, is_bold: bool) -> str:
        top, below = cell, ""
        if parts := re.fullmatch(r"(.+) (\[.*\]|\(lower is better\))", cell):
            top, below = parts.groups()
        top = rf"\textbf{{{_latex(top)}}}" if is_bold else _latex(top)
        if not below:
            return top
        return rf"\begin{{tabular}}[t]{{@{{}}c@{{}}}}{top}\\{{\scriptsize {_latex(below)}}}\end{{tabular}}"

    rows = [
        [names[0], *(stacked(cell, (row, at) in sheet.bold) for at, cell in enumerate(cells[1:], 1))]
        for row, (names, cells) in enumerate(zip(_written(sheet, _latex, r"\textbf{{{}}}"), sheet.cells, strict=True))
    ]
    headers = [stacked(header, is_bold=False) for header in sheet.headers]
    lines = [
        r"\begin{table}",
        r"\centering\footnotesize\setlength{\tabcolsep}{3pt}\setlength{\belowcaptionskip}{6pt}",
        rf"\caption{{{_latex(sheet.caption)}}}",
        *_tabular("l" + "c" * (len(headers) - 1), headers, rows),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def as_csv(records: Sequence[Mapping[str, Any]]) -> str:
    def inert(value: Any) -> Any:
        """The value, with an apostrophe before text that a spreadsheet would run as a formula."""
        return f"'{value}" if isinstance(value, str) and re.match(r"[\t\r]|\s*[-=+@]", value) else value

    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(name for record in records for name in record)))
    writer.writeheader()
    writer.writerows({name: inert(value) for name, value in record.items()} for record in records)
    return text.getvalue()
