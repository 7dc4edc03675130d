"""The report in headless Chromium. Only scripts/check-report runs this file.

Screenshots go to the folder that RECGAUGE_SCREENSHOTS names, if it is set.
"""

import os
import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.client.report import samples
from tests.client.report.samples import FIRST_SCREENS, SURENESS_AND_CAVEAT

# The height of each visible text's letters on the screen, in pixels, after any scaling of its drawing.
SMALLEST_TEXT = """() => Math.min(...[...document.body.querySelectorAll('*')]
    .filter(node => node.checkVisibility() && [...node.childNodes].some(c => c.nodeType == 3 && c.data.trim()))
    .map(node => parseFloat(getComputedStyle(node).fontSize) * (node.getScreenCTM?.().a ?? 1)))"""
SPILLING = """() => [...document.querySelectorAll('figure :is(text, b, span, h3, p)')].filter(node => {
    const own = node.getBoundingClientRect(), frame = node.closest('figure').getBoundingClientRect();
    return own.width && (own.left < frame.left || own.right > frame.right);
}).map(node => node.textContent)"""
DRAWINGS = """() => [...document.querySelectorAll('figure svg')].map(svg =>
    [svg.getBoundingClientRect().width, svg.getBBox().height, svg.querySelectorAll('text').length])"""

TEXT_NODES = """const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), nodes = [];
    while (walker.nextNode()) if (walker.currentNode.data.trim() && !walker.currentNode.parentElement.closest('style'))
        nodes.push(walker.currentNode);"""
HIDDEN = f"""() => {{ {TEXT_NODES}
    return nodes.filter(node => !node.parentElement.checkVisibility() && !node.parentElement.closest('nav'))
        .map(node => node.data); }}"""
# Numbers that lie on two lines. Digits within a name, such as ndcg@10, are no number.
BROKEN_NUMBERS = f"""() => {{ {TEXT_NODES}
    const number = /(?<=^|[\\s[(\\/])[-+]?\\d+([.,:-]\\d+|e-\\d+)*%?(?![\\w.]*[a-z_])/g;
    return nodes.filter(node => !node.parentElement.closest('bdi')).flatMap(node =>
        [...node.data.matchAll(number)].filter(found => {{
            const range = new Range();
            range.setStart(node, found.index);
            range.setEnd(node, found.index + found[0].length);
            return new Set([...range.getClientRects()].filter(box => box.width).map(box => box.top)).size > 1;
        }}).map(found => found[0])); }}"""
# Names in charts that are cut short, or that run into the row above.
CLIPPED_NAMES = """() => [...document.querySelectorAll('.rows bdi')].filter(name => {
    const own = name.getBoundingClientRect(), row = name.closest('li').getBoundingClientRect();
    return own.width && (name.scrollWidth > name.clientWidth || own.top < row.top - 3 || own.right > row.right);
}).map(name => name.textContent)"""
# Each text's colour and the colour behind it; and the same for the lines and marks of the charts.
COLOURS = f"""() => {{ {TEXT_NODES}
    const behind = node => {{
        const colour = getComputedStyle(node).backgroundColor;
        return colour == 'rgba(0, 0, 0, 0)' ? behind(node.parentElement) : colour;
    }};
    const paint = node => getComputedStyle(node)[node.closest('svg') ? 'fill' : 'color'];
    const marks = [...document.querySelectorAll('svg path')].map(path => getComputedStyle(path))
        .filter(style => style.stroke != 'none' && parseFloat(style.strokeWidth) > 1).map(style => style.stroke);
    const texts = nodes.map(node => [paint(node.parentElement), behind(node.parentElement)].join('|'));
    return {{paper: behind(document.body), texts: [...new Set(texts)], marks: [...new Set(marks)]}}; }}"""
FIRST_SCREEN = f"""() => {{ {TEXT_NODES}
    return nodes.filter(node => node.parentElement.checkVisibility()
        && node.parentElement.getBoundingClientRect().bottom <= innerHeight).map(node => node.data).join(' '); }}"""
PRINTED_WIDTH = 703
"""That of A4 within the page's margins, in CSS pixels."""


def luminance(colour):
    """As WCAG 2 defines it."""
    channels = [int(each) / 255 for each in re.findall(r"\d+", colour)[:3]]
    linear = [each / 12.92 if each <= 0.04045 else ((each + 0.055) / 1.055) ** 2.4 for each in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


def contrast(one, other):
    darker, lighter = sorted(map(luminance, (one, other)))
    return (lighter + 0.05) / (darker + 0.05)


def keep(page, name):
    if folder := os.environ.get("RECGAUGE_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"), full_page=True)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    assert program, "Install Chromium, or run scripts/check-report."
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture(scope="module", params=samples.USUAL + samples.AWKWARD, ids=lambda make: make.__name__)
def report(request, gauge, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / f"{request.param.__name__}.html"
    request.param(gauge).save_report(path)
    return path


@pytest.mark.parametrize("width", [390, 800, 1280])
def test_the_page_draws_offline_and_fits_the_screen(browser, report, width):
    with browser.new_context(viewport={"width": width, "height": 800}, offline=True) as context:
        page, requests, complaints = context.new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda complaint: complaints.append(str(complaint)))
        page.goto(report.as_uri())
        keep(page, f"{report.stem}-{width}")
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")

        assert (requests, complaints) == ([report.as_uri()], [])
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(SMALLEST_TEXT) >= 11
        assert page.evaluate(SPILLING) == []
        assert page.evaluate(CLIPPED_NAMES) == []
        assert page.evaluate(HIDDEN) == [] or width < 760  # A phone puts each header beside its cell.
        drawings = page.evaluate(DRAWINGS)
        assert bool(drawings) == (report.stem not in ("plan", "perturbation"))
        assert all(across >= 300 and height >= 20 and ticks >= 2 for across, height, ticks in drawings)


def test_printing_loses_nothing_and_breaks_no_number(browser, report):
    with browser.new_context(viewport={"width": PRINTED_WIDTH, "height": 1000}, color_scheme="dark") as context:
        page = context.new_page()
        page.emulate_media(media="print")
        page.goto(report.as_uri())
        keep(page, f"{report.stem}-print")
        assert page.evaluate(HIDDEN) == []
        assert page.evaluate(BROKEN_NUMBERS) == []
        assert page.evaluate(CLIPPED_NAMES) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= PRINTED_WIDTH
        assert luminance(page.evaluate(COLOURS)["paper"]) == 1


def test_the_dark_theme_is_dark_and_can_be_read(browser, report):
    with browser.new_context(viewport={"width": 1280, "height": 800}, color_scheme="dark") as context:
        page = context.new_page()
        page.goto(report.as_uri())
        keep(page, f"{report.stem}-dark")
        colours = page.evaluate(COLOURS)
    assert luminance(colours["paper"]) < 0.02
    # WCAG's levels for text, and for graphics.
    assert [pair for pair in colours["texts"] if contrast(*pair.split("|")) < 4.5] == []
    assert [mark for mark in colours["marks"] if contrast(mark, colours["paper"]) < 3] == []


@pytest.mark.parametrize(("options", "answer"), FIRST_SCREENS)
def test_the_first_screen_has_the_answer_how_sure_it_is_and_the_caveat(browser, gauge, data, tmp_path, options, answer):
    samples.movietweetings(gauge, data, **options).save_report(tmp_path / "report.html")
    with browser.new_context(viewport={"width": 1366, "height": 768}) as context:
        page = context.new_page()
        page.goto((tmp_path / "report.html").as_uri())
        shown = " ".join(page.evaluate(FIRST_SCREEN).split())
    assert [words for words in (answer, *SURENESS_AND_CAVEAT) if words not in shown] == []
    assert "To repeat this run" in shown  # In the list of contents.
    assert "fingerprint" not in shown


def test_the_checks_of_printing_catch_a_page_that_fails_them(browser, gauge, tmp_path):
    result = samples.experiment(gauge)
    result.save_report(tmp_path / "report.html")
    with browser.new_context(viewport={"width": PRINTED_WIDTH, "height": 1000}) as context:
        page = context.new_page()
        page.emulate_media(media="print")
        page.goto((tmp_path / "report.html").as_uri())
        page.add_style_tag(content=".folded { display: none }")
        page.add_style_tag(content="td { display: block; width: 1em; overflow-wrap: anywhere !important }")
        assert any("planned sizes" in text for text in page.evaluate(HIDDEN))
        assert result.differences[0].rounded.split()[0] in page.evaluate(BROKEN_NUMBERS)
