"""Puts a result's sections together as one self-contained page."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import jinja2
from markupsafe import Markup

from recgauge._replies.checks import Reply
from recgauge._report import charts, drawing
from recgauge._report.provenance import provenance
from recgauge._report.sections import sections, systems_of, title
from recgauge._show.blocks import Block, Remark, Ruling, Sheet, checks
from recgauge._text import printable

_MOST_UNFOLDED = 8
_INTERVAL = re.compile(r"(\[[-\d.,e+]{1,14}, [-\d.,e+]{1,14}\])")
_GRAVEST_FIRST = {"withheld": 0, "worse": 1, "better": 2, "equivalent": 3}


def _printable_if_text(value: object) -> object:
    """A template's value with control characters spelt out, since one could reverse the figures next to it."""
    return printable(value) if type(value) is str else value


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("recgauge._report", "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    finalize=_printable_if_text,
    trim_blocks=True,
    lstrip_blocks=True,
)


def page(result: Reply, blocks: Sequence[Block]) -> str:
    """The HTML of a result's report. `blocks` are the tables and sentences that the result prints."""
    systems = systems_of(result)
    rulings = [block for block in blocks if isinstance(block, Ruling)]
    if len(rulings) > _MOST_UNFOLDED:
        rulings.sort(key=lambda ruling: _GRAVEST_FIRST.get(ruling.verdict, len(_GRAVEST_FIRST)))
    counted = checks(result)  # The page names the checks, so it leaves out the remark that counts them.
    remarks = [block for block in blocks if isinstance(block, Remark) and block not in counted]
    lead = remarks.pop(0) if remarks and remarks[0] is blocks[0] else None
    body = sections(result, [block for block in blocks if isinstance(block, Sheet)])
    remarks = [remark for remark in remarks if not any(remark in section.blocks for section in body)]
    parts = [*body, provenance(result, systems)]
    return _TEMPLATES.get_template("page.html").render(
        title=title(result),
        subject=_subject(systems),
        rulings=rulings,
        tally=Counter(ruling.verdict for ruling in rulings),
        lead=lead,
        passed=[_check_name(result, code) for code in result.passed],
        lacking=_lacking(result),
        remarks=remarks,
        result=result,
        sections=parts,
        remarked=next((part for part in parts if part.charts), parts[0]),
        draw=lambda chart, name: Markup(drawing.svg(chart, name)),
        pieces=_INTERVAL.split,
        most_charts=charts.MOST_CHARTS,
        most_unfolded=_MOST_UNFOLDED,
        grey=charts.GREY,
    )


def _lacking(result: Reply) -> dict[str, list[str]]:
    """The names of the checks that could not run, by what they need."""
    names: dict[str, list[str]] = {}
    for code, needs in result.not_run.items():
        names.setdefault(needs, []).append(_check_name(result, code))
    return names


def _check_name(result: Reply, code: str) -> str:
    """A check's title and code, or its code alone if the reply has no title for it."""
    title = result.titles.get(code)
    return f"{title} ({code})" if title else code


def _subject(systems: Mapping[str, Mapping[str, object]]) -> str:
    """The page's subtitle, which names or counts the systems and metrics."""

    def listed(names: list[str], things: str) -> str:
        text = " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
        return text if len(text) <= 70 or len(names) == 1 else f"{len(names):,} {things}"

    metrics = list(dict.fromkeys(metric for results in systems.values() for metric in results))
    if len(systems) > 1:
        return f"{listed(list(systems), 'systems')}, on {listed(metrics, 'metrics')}"
    return listed(metrics, "metrics")
