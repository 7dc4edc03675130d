"""Blocks and records as HTML, Markdown, LaTeX and CSV. In each, callers' text stays text."""

import csv
import html
import io
import re
from collections.abc import Mapping, Sequence
from typing import Any

from recgauge._show.blocks import Block, Remark, Ruling, Sheet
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


def _prose(block: Block) -> tuple[str, str]:
    """The label and the text of a block that is not a table. The label may be empty."""
    assert not isinstance(block, Sheet)
    if isinstance(block, Remark):
        return "", block.text
    if isinstance(block, Ruling):
        return f"{block.verdict}:", block.sentence
    subject = f" ({block.subject})" if block.subject else ""
    return f"{block.severity}, {block.code}{subject}:", block.message


def _escaped(text: str) -> str:
    return html.escape(printable(text))


def as_html(blocks: Sequence[Block]) -> str:
    def row(sheet: Sheet, tag: str, cells: Sequence[str]) -> str:
        sides = ("right" if sheet.is_count(column) else "left" for column in range(len(cells)))
        parts = (
            f'<{tag} style="text-align:{side}">{_escaped(cell)}</{tag}>'
            for side, cell in zip(sides, cells, strict=True)
        )
        return f"<tr>{''.join(parts)}</tr>"

    parts = []
    for block in blocks:
        if isinstance(block, Sheet):
            caption = f"<caption>{_escaped(block.title)}</caption>" if block.title else ""
            body = "".join(row(block, "td", cells) for cells in block.cells)
            parts.append(
                f"<table>{caption}<thead>{row(block, 'th', block.headers)}</thead><tbody>{body}</tbody></table>"
            )
        else:
            label, text = map(_escaped, _prose(block))
            parts.append(f"<p><b>{label}</b> {text}</p>" if label else f"<p><small>{text}</small></p>")
    # Notebooks would typeset what stands between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def as_markdown(blocks: Sequence[Block]) -> str:
    def plain(text: str) -> str:
        text = re.sub(
            r"[\\`*|~$]|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(\[:]|\[(?![-\d])|^[#+]", r"\\\g<0>", printable(text)
        )
        return html.escape(text, quote=False)

    parts = []
    for block in blocks:
        if isinstance(block, Sheet):
            rule = ["---:" if block.is_count(column) else "---" for column in range(len(block.headers))]
            rows = [map(plain, block.headers), rule, *(map(plain, cells) for cells in block.cells)]
            if block.title:
                parts.append(f"**{plain(block.title)}**")
            parts.append("\n".join(f"| {' | '.join(cells)} |" for cells in rows))
        else:
            label, text = map(plain, _prose(block))
            parts.append(f"**{label}** {text}" if label else text)
    return "\n\n".join(parts) + "\n"


def as_latex(blocks: Sequence[Block]) -> str:
    """The tables as LaTeX, for the booktabs package. Verdicts and findings come along as comments."""

    def row(cells: Sequence[str]) -> str:
        line = " & ".join(printable(cell).translate(str.maketrans(_LATEX)) for cell in cells)
        # TeX would join two hyphens into a dash.
        return re.sub("-(?=-)", "-{}", line) + r" \\"

    parts = []
    for block in blocks:
        if isinstance(block, Sheet):
            sides = "".join("r" if block.is_count(column) else "l" for column in range(len(block.headers)))
            lines = [f"% {printable(block.title)}"] if block.title else []
            lines += [rf"\begin{{tabular}}{{{sides}}}", r"\toprule", row(block.headers), r"\midrule"]
            parts.append("\n".join([*lines, *map(row, block.cells), r"\bottomrule", r"\end{tabular}"]))
        else:
            parts.append(f"% {printable(' '.join(_prose(block)).strip())}")
    return "\n\n".join(parts) + "\n"


def as_csv(records: Sequence[Mapping[str, Any]]) -> str:
    def inert(value: Any) -> Any:
        """The value, with an apostrophe before text that a spreadsheet would run as a formula."""
        return f"'{value}" if isinstance(value, str) and re.match(r"[\t\r]|\s*[-=+@]", value) else value

    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(name for record in records for name in record)))
    writer.writeheader()
    writer.writerows({name: inert(value) for name, value in record.items()} for record in records)
    return text.getvalue()
