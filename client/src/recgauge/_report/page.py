"""Puts a result's sections together as one self-contained page."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import jinja2
from markupsafe import Markup

from recgauge._replies.checks import Reply
from recgauge._replies.origin import Origin
from recgauge._report import charts, checks, drawing, theme
from recgauge._report.charts import Code, Formula, Section
from recgauge._report.definitions import definitions
from recgauge._report.provenance import provenance
from recgauge._report.sections import sections, systems_of, title
from recgauge._show.answer import what_brackets_hold
from recgauge._show.blocks import Answer, Block, Remark, Sheet, check_counts
from recgauge._show.labels import few
from recgauge._show.notices import notices
from recgauge._text import printable

_MOST_UNFOLDED = 8
_LONG_PAGE = 6
"""The number of sections from which a page has a list of contents."""
_LONG_WORD = re.compile(r"\S{25}")
# An interval, a date, a bound or a number with an exponent. A browser would break these at a space or a hyphen.
_UNBREAKABLE = re.compile(
    r"(\[[-\d.,e+%]{1,14}, [-\d.,e+%]{1,14}\]|\d{4}-\d\d-\d\d(?:T[\d:]{8}Z)?|< 0\.001|-?\d[\d.]{0,17}e-\d{1,3})"
)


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
_TEMPLATES.globals.update(
    anchor=lambda heading: heading.lower().replace(" ", "-"),
    draw=lambda chart, name: Markup(theme.themed(drawing.svg(chart, name))),
    pieces=_UNBREAKABLE.split,
    has_long_word=_LONG_WORD.search,
    theme=theme,
    most_charts=charts.MOST_CHARTS,
    grey=charts.GREY,
)
_TEMPLATES.tests.update(
    sheet=lambda part: isinstance(part, Sheet),
    formula=lambda part: isinstance(part, Formula),
    code=lambda part: isinstance(part, Code),
)


def page(result: Reply, blocks: Sequence[Block], origin: Origin | None) -> str:
    """The HTML of a result's report. `blocks` are the tables and sentences that the result prints."""
    systems, found = systems_of(result), notices(result.findings)
    answer = next((block for block in blocks if isinstance(block, Answer)), None)
    lead = blocks[0] if isinstance(blocks[0], Remark) else None
    brackets = what_brackets_hold(result.reply.provenance.confidence)
    # The page names the checks, and has a place of its own for the lead and for what brackets hold.
    placed = [lead, *check_counts(result), Remark(brackets, minor=True)]
    body = sections(result, [block for block in blocks if isinstance(block, Sheet | Remark) and block not in placed])
    guides = getattr(result.reply, "guides", {})  # Only replies with metrics have them.
    body += [definitions(systems, guides), provenance(result, systems, origin)]
    body = [section for section in body if section.charts or section.blocks]
    verdicts = checks.verdicts(result, found, _MOST_UNFOLDED)
    headings = _headings(result, body, len(verdicts), answer)
    grave = next((each for each in found if each.severity != "note"), None)
    return _TEMPLATES.get_template("page.html").render(
        title=title(result),
        subject=_subject(systems),
        lead=lead,
        answer=answer,
        caveat=answer.caveat if answer else grave,
        brackets=brackets,
        headings=headings,
        contents=headings if len(headings) >= _LONG_PAGE else [],
        sections={section.title: section for section in body},
        verdicts=verdicts,
        tally=Counter(each.verdict for each in verdicts),
        notices=found,
        titles=result.titles,
        passed=checks.passed(result),
        not_run=checks.not_run(result),
        result=result,
        most_unfolded=_MOST_UNFOLDED,
    )


def _headings(result: Reply, body: Sequence[Section], verdicts: int, answer: Answer | None) -> list[str]:
    """The page's headings in order: the scores, the findings and then the detail. With no answer, verdicts lead."""
    first = [section.title for section in body if section.is_first]
    rest = [section.title for section in body if not section.is_first]
    findings = ["Findings"] if result.findings or result.passed or result.not_run else []
    judged = ["Verdict" if verdicts == 1 else "Verdicts"] if verdicts else []
    return [*first, *findings, *judged, *rest] if answer else [*judged, *first, *findings, *rest]


def _subject(systems: Mapping[str, Mapping[str, object]]) -> str:
    """The page's subtitle, which names or counts the systems and metrics."""

    def listed(names: list[str], things: str) -> str:
        text = few(names, len(names))
        return text if len(text) <= 70 or len(names) == 1 else f"{len(names):,} {things}"

    metrics = list(dict.fromkeys(metric for results in systems.values() for metric in results))
    if len(systems) > 1:
        return f"{listed(list(systems), 'systems')}, on {listed(metrics, 'metrics')}"
    return listed(metrics, "metrics")
