"""The names of systems and segments stay plain text wherever they are written."""

import contextlib
import csv
import json
import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import recgauge
from tests.client.report.pages import parse, texts

pytestmark = pytest.mark.slow

# Each name, and how LaTeX must be given it.
LATEX = {
    "<script>": r"\textless{}script\textgreater{}",
    "=1+1": "=1+1",
    "[red]": "{[}red{]}",
    "a_b%": r"a\_b\%",
    r"$\x{$ & #~^": r"\$\textbackslash{}x\{\$ \& \#\textasciitilde{}\textasciicircum{}",
    "*a*|_b_ `c`": r"{*}a{*}\textbar{}\_b\_ \textasciigrave{}c\textasciigrave{}",
    "![1](x) &lt;": r"!{[}1{]}(x) \&lt;",
    "--a": "-{}-a",
    "@a": "@a",
}
NAMES = list(LATEX)
CONTROLLING = "a\x1b[2J\nb\u202e"
SPELT_OUT = r"a\x1b[2J\nb\u202e"


def write(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("names")
    users = range(40)
    write(folder / "test.csv", ["user", "item"], [(user, "a") for user in users])
    write(folder / "lists.csv", ["user", "item"], [(user, "ab"[user % 3 == 0]) for user in users])
    write(folder / "users.csv", ["user", "kind"], [(user, [*NAMES, CONTROLLING][user % 10]) for user in users])
    write(folder / "log.csv", ["user", "group", "x"], [(user, NAMES[user % 9], user % 4) for user in range(90)])
    return folder


@pytest.fixture(scope="module", params=["segments", "systems"])
def written(request, cli, folder):
    """What one command printed, and the files that it wrote, by ending."""
    arguments = {
        "segments": "evaluate --test test.csv --recommendations lists.csv --users users.csv --segment-by kind -m mrr",
        "systems": "compare --experiment log.csv --assignment random --control <script> -m x",
    }[request.param].split()
    endings = ("md", "csv", "tex", "json")
    exports = [f"--export={request.param}.{ending}" for ending in endings]
    ended = cli(*arguments, *exports, f"--report={request.param}.html", cwd=folder)
    assert (ended.returncode, ended.stderr) == (0, "")
    files = {ending: folder / f"{request.param}.{ending}" for ending in (*endings, "html")}
    return {"printed": ended.stdout, **files}


def read(path):
    return path.read_text(encoding="utf-8")


def test_in_the_report(written):
    page = parse(read(written["html"]))
    assert set(NAMES) <= set(texts(page, "td")) & set(texts(page, "figure//bdi"))
    assert page.find(".//script") is None
    assert not re.search("[\x1b\u202e]", read(written["html"]))


def test_in_a_notebook(written):
    page = parse(recgauge.load(written["json"])._repr_html_())
    assert set(NAMES) <= set(texts(page, "td"))
    assert page.find(".//script") is None
    assert "\u202e" not in "".join(page.itertext())


def test_in_markdown(written):
    page = parse(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(read(written["md"])))
    assert set(NAMES) <= set(texts(page, "td"))
    assert {each.tag for each in page.iter()} <= {"page", "p", "strong", "table", "thead", "tbody", "tr", "th", "td"}


def test_in_csv_where_numbers_stay_numbers(written):
    with written["csv"].open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    cells = {cell for row in rows for name, cell in row.items() if name in ("segment", "system", "control", "display")}
    assert {"'=1+1", "'--a", "'@a", "<script>", "[red]", "a_b%"} <= cells
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)
    reply = json.loads(read(written["json"]))
    first = (reply.get("results") or reply["differences"])[0]["estimate"]
    assert (float(rows[0]["value"]), float(rows[0]["low"])) == (first["value"], first["low"])


def test_in_latex(written):
    lines = [line for line in read(written["tex"]).splitlines() if line and not line.startswith("%")]
    rows = [line for line in lines if not re.fullmatch(r"\\(begin|end)\{tabular\}(\{[lr]+\})?|\\\w+rule", line)]
    assert all(row.endswith(r" \\") for row in rows)
    assert set(LATEX.values()) <= {cell for row in rows for cell in row.split(" & ")}


def test_in_a_pipe(written):
    assert all(f"  {name}  " in written["printed"] for name in NAMES)
    assert "\x1b" not in written["printed"]


def test_on_a_terminal(folder, server_address):
    arguments = "evaluate --test test.csv --recommendations lists.csv --users users.csv --segment-by kind -m mrr"
    environment = {**os.environ, "RECGAUGE_SERVER": server_address, "COLUMNS": "120", "TERM": "xterm"}
    screen, terminal = pty.openpty()
    line = [Path(sys.executable).with_name("recgauge"), *arguments.split()]
    with subprocess.Popen(line, stdout=terminal, cwd=folder, env=environment), os.fdopen(screen, "rb", 0) as reader:
        os.close(terminal)
        shown = b""
        # Linux ends a terminal's output with an error.
        with contextlib.suppress(OSError):
            while piece := reader.read(4096):
                shown += piece
    assert b"\x1b[1m" in shown
    assert all(f"  {name}  " in shown.decode() for name in (*NAMES, SPELT_OUT))
    assert b"\x1b[2J" not in shown
