"""The report in headless Chromium. Only scripts/check-report runs this file.

Screenshots go to the folder that RECGAUGE_SCREENSHOTS names, if it is set.
"""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.client.report import samples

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
        if folder := os.environ.get("RECGAUGE_SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{report.stem}-{width}.png"), full_page=True)
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")

        assert (requests, complaints) == ([report.as_uri()], [])
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(SMALLEST_TEXT) >= 11
        assert page.evaluate(SPILLING) == []
        drawings = page.evaluate(DRAWINGS)
        assert bool(drawings) == (report.stem not in ("plan", "perturbation"))
        assert all(across >= 300 and height >= 20 and ticks >= 2 for across, height, ticks in drawings)
