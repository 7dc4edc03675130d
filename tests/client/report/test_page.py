"""What the page says and draws."""

import json
import re
from pathlib import Path

import matplotlib
import numpy as np
import pytest

import recgauge
from tests.client.report import samples
from tests.client.report.pages import figures, page_of, texts

pytestmark = pytest.mark.slow

SAVED = Path(__file__).with_name("saved")


def marks(figure, style):
    """The x of both ends of each path with this style, in the units that the figure's own ticks give."""
    ticks = [(float(each.get("x")), float(each.text.replace("\N{MINUS SIGN}", "-"))) for each in figure.iter("text")]
    scale = np.polynomial.Polynomial.fit(*zip(*ticks, strict=True), 1)
    paths = [each.get("d") for each in figure.iter("path") if style in each.get("style", "")]
    ends = [scale(np.array(re.findall(r"[ML] (\S+)", path), float)) for path in paths]
    return np.array([(each.min(), each.max()) for each in ends])


def test_bars_run_from_zero_to_the_value_and_carry_its_display(tmp_path):
    result = recgauge.load(SAVED / "experiment.json")
    figure = figures(page_of(result, tmp_path))["minutes"]
    groups = [result.systems[name]["minutes"] for name in ("control", "new")]
    np.testing.assert_allclose(marks(figure, "stroke-width: 14"), [(0, each.value) for each in groups], atol=1e-4)
    np.testing.assert_allclose(marks(figure, "stroke-width: 1.3")[:2], [(e.low, e.high) for e in groups], atol=1e-4)
    assert texts(figure, "li/span") == ["control", "new"]
    assert texts(figure, "li/b") == [each.display for each in groups]


def test_a_forest_plot_spans_the_interval_and_shades_the_threshold(tmp_path):
    result = recgauge.load(SAVED / "comparison.json")
    page, difference = page_of(result, tmp_path), result.differences[0]
    figure = figures(page)["precision@5, against strong"]
    np.testing.assert_allclose(marks(figure, "stroke-width: 2.5"), [(difference.low, difference.high)], atol=1e-5)
    np.testing.assert_allclose(marks(figure, "fill: var(--band)"), [(-0.01, 0.01)], atol=1e-5)
    assert texts(page, "h2")[:3] == ["Verdicts", "Findings", "Differences"]
    assert result.systems["weak"]["gini@5"].canonical in texts(page, "td")


def test_the_page_refers_to_nothing_outside_itself(tmp_path):
    page = page_of(recgauge.load(SAVED / "probabilities.json"), tmp_path)
    ids = [each.get("id") for each in page.iter() if each.get("id")]
    links = {value for each in page.iter() for name, value in each.items() if name.endswith(("href", "src"))}
    assert len(ids) == len(set(ids))
    assert links <= {"data:,", *(f"#{each}" for each in ids)}
    assert not re.search("https?:|@import|<script", (tmp_path / "report.html").read_text(encoding="utf-8"))


def test_a_callers_matplotlib_settings_neither_change_the_page_nor_are_changed(tmp_path):
    result = recgauge.load(SAVED / "split.json")
    result.save_report(tmp_path / "plain.html")
    with matplotlib.rc_context({"text.usetex": True, "savefig.bbox": "tight", "svg.fonttype": "path"}):
        result.save_report(tmp_path / "styled.html")
        assert matplotlib.rcParams["svg.fonttype"] == "path"
    assert (tmp_path / "plain.html").read_bytes() == (tmp_path / "styled.html").read_bytes()


def test_only_results_with_the_same_options_share_a_line_against_k(gauge, tmp_path):
    made = samples.data(gauge, users=30)
    metrics = ["ndcg@1", "ndcg(gain=linear)@5", "map@5", "map@1"]
    result = gauge.evaluate(test=made.test, recommendations=made.recommendations["weak"], metrics=metrics)
    (section,) = [each for each in page_of(result, tmp_path).iter("section") if texts(each, "h2") == ["By cut-off"]]
    assert list(figures(section)) == ["map"]


@pytest.mark.parametrize("y", [[1, 2], [0, 0], [-1e308, 1e308], [1e-320, 2e-320]])
def test_a_plugins_own_curve_is_drawn_under_its_own_words(tmp_path, y):
    reply = json.loads((SAVED / "probabilities.json").read_bytes())
    reply["results"] = reply["results"][:1]
    reply["results"][0]["curves"] = [{"name": "<lift>", "xLabel": r"$\oops$", "yLabel": "増加", "x": [1, 2], "y": y}]
    (tmp_path / "r.json").write_text(json.dumps(reply))
    figure = figures(page_of(recgauge.load(tmp_path / "r.json"), tmp_path))["<lift>: auc"]
    assert texts(figure, "p") == ["↑ 増加", r"$\oops$ →"]


def test_an_undefined_value_has_no_bar_and_says_why(gauge, tmp_path):
    page = page_of(samples.undefined(gauge), tmp_path)
    assert texts(page, "figure//b")[:2] == ["undefined", "0.375 (no interval)"]
    assert not [
        each for each in figures(page)["auc"].iter("path") if "width: 14" in each.get("style") and each.get("d")
    ]
    assert any("one class" in cell for cell in texts(page, "td"))


@pytest.mark.parametrize(
    ("make", "note", "prefix", "count"),
    [
        (samples.many_metrics, "20 of 50 cut-offs", r"(ndcg|recall|map|mrr)@\d+", 200),
        (samples.many_systems, "20 of 50 systems", r"model \d+", 50),
        (samples.many_segments, "20 of 500 segments", r"town \d+", 500),
    ],
)
def test_a_chart_says_what_it_leaves_out_and_the_tables_keep_it(gauge, tmp_path, make, note, prefix, count):
    page = page_of(make(gauge), tmp_path)
    assert any(note in each for each in texts(page, "figcaption/p"))
    assert len({cell for cell in texts(page, "td") if re.fullmatch(prefix, cell)}) == count
    assert (tmp_path / "report.html").stat().st_size < 500_000


def test_exposure_that_hugs_the_axis_has_a_log_scale_and_a_shared_audience_is_said_once(gauge, tmp_path):
    drawn = figures(page_of(samples.bestsellers(gauge), tmp_path))
    exposure, bars = drawn["Exposure along the long tail: gini@5"], drawn["gini@5"]
    assert texts(exposure, "text")[:5] == ["0.0001", "0.001", "0.01", "0.1", "1"]
    assert "log scale" in texts(exposure, "p")[0]
    assert texts(bars, "figcaption/p") == ["Lower is better. Measured at 200 users."]
    assert not any("users" in each for each in texts(bars, "li/b"))


def test_an_experiments_page_has_groups_and_names_its_checks(tmp_path):
    result = recgauge.load(SAVED / "experiment.json")
    page = page_of(result, tmp_path)
    assert {"system", "plugin"}.isdisjoint(texts(page, "th"))
    named = [each.partition(":")[0] for each in texts(page, "ul[@class='checks']/li")]
    assert named == [*result.passed, *result.not_run]
    assert texts(page, "li/div/p")[0] == result.differences[0].sentence
