"""The page explains itself to a reader who knows no statistics."""

from datetime import UTC, datetime

import numpy as np
import pytest

import recgauge
from tests.client.report import samples
from tests.client.report.pages import figures, page_of, texts
from tests.client.report.test_page import marks

pytestmark = pytest.mark.slow


def section(page, anchor):
    return page.find(f".//section[@id='{anchor}']")


def test_checks_have_their_titles_and_figures_and_methods_are_in_words(gauge, tmp_path):
    log = samples.experiment_log(users=20_000)
    page = page_of(gauge.compare_experiment(log, metrics="minutes", assignment="random"), tmp_path)
    checks = texts(page, "ul[@class='checks']/li")
    assert "The groups have the planned sizes: 10,000 and 10,000, against 50/50" in checks
    assert "The experiment was not read too early: needs the planned number of users" in checks
    above_the_foot = [each for each in page.iter("section") if each.get("id") != "to-repeat-this-run"]
    assert not any("guarded_welch" in "".join(each.itertext()) for each in above_the_foot)
    assert texts(page, "nav//a") == texts(page, "h2")
    assert [link.get("href") for link in page.iterfind(".//nav//a")] == [
        f"#{s.get('id')}" for s in page.iter("section")
    ]


def test_a_warning_stands_beside_only_the_verdicts_that_it_weakens(gauge, tmp_path):
    users = np.arange(60) * 7
    test, whole = {"user": users, "item": users % 2}, {"user": users, "item": users % 3}
    lists = {"old": whole, "new": whole | {"item": users % 4}, "shy": {"user": users[:-1], "item": users[:-1] % 5}}
    page = page_of(gauge.compare(test=test, recommendations=lists, metrics="mrr"), tmp_path)
    of_new, of_shy = (" ".join(texts(each, "a")) for each in section(page, "verdicts").iter("li"))
    assert "Every test user has a list" in of_shy
    assert "Every test user has a list" not in of_new


def test_a_saved_reply_draws_each_formula_and_what_its_options_mean(gauge, tmp_path):
    made = samples.data(gauge, users=30)
    metrics = ["precision@5", "precision(denominator=relevant)@10"]
    result = gauge.evaluate(test=made.test, recommendations=made.recommendations["weak"], metrics=metrics)
    (tmp_path / "r.json").write_text(result.to_json())
    page = page_of(recgauge.load(tmp_path / "r.json"), tmp_path)
    meanings = section(page, "what-the-metrics-mean")
    assert texts(meanings, "code").count("H / k") == 1
    rows = [texts(row, "td") for row in meanings.iterfind(".//tbody/tr")]
    (info,) = [each for each in gauge.list_metrics().metrics if each.name == "precision"]
    meaning = info.options[0].description
    assert [["denominator", "k", metrics[0], meaning], ["denominator", "relevant", metrics[1], meaning]] == rows[:2]
    assert texts(section(page, "to-repeat-this-run"), "p")[0].startswith("Drawn from r.json")


def test_a_guardrails_chart_marks_its_margin_on_the_side_of_a_loss(gauge, tmp_path):
    result = samples.decision(gauge)
    drawn = figures(page_of(result, tmp_path))
    np.testing.assert_allclose(marks(drawn["mae may lose 2%"], "stroke-dasharray"), 2, atol=1e-3)
    np.testing.assert_allclose(marks(drawn["pearson may lose 0.01"], "stroke-dasharray"), -0.01, atol=1e-5)
    change = result.decision.guardrails["mae"].change
    ends = marks(drawn["mae may lose 2%"], "stroke-width: 2.5")[0]
    np.testing.assert_allclose(ends, [100 * change.low, 100 * change.high], atol=1e-3)


@pytest.mark.parametrize("per_second", [1, 1000])
def test_a_split_by_numbers_that_count_from_1970_has_dates(gauge, tmp_path, per_second):
    days = np.arange(10)
    noon = int(datetime(2024, 2, 25, 12, tzinfo=UTC).timestamp())
    log = {"user": days % 2, "item": days, "timestamp": (noon + 86400 * days) * per_second}
    split = gauge.split(log, "temporal")
    assert "2024-03-04T12:00:00Z   2024-03-05T12:00:00Z" in repr(split)
    line = figures(page_of(split, tmp_path))["Time line"]
    assert texts(line, "li/b") == ["2024-02-25 to 2024-03-03", "2024-03-04 to 2024-03-05"]


def test_a_split_by_other_numbers_has_a_time_line_in_those(gauge, tmp_path):
    steps = np.arange(10)
    split = gauge.split({"user": steps % 2, "item": steps, "timestamp": steps + 1}, "temporal")
    line = figures(page_of(split, tmp_path))["Time line"]
    np.testing.assert_allclose(marks(line, "stroke-width: 14"), [(1, 8), (9, 10)], atol=1e-4)


def test_the_call_is_given_with_its_files_and_date_but_no_row_of_a_table(gauge, tmp_path):
    path = tmp_path / "lists.csv"
    path.write_text("user,item\nann,secret\nbob,b\n")
    before = datetime.now(UTC)
    for test in ({"user": ["ann", "bob"], "item": ["secret", "b"]}, {"ann": {"secret": 1}, "bob": {"b": 1}}):
        result = gauge.compare(
            test=test, recommendations={"old": path, "new": str(path)}, guardrails={"mrr": "2%"}, segment_by=[]
        )
        repeat = section(page_of(result, tmp_path), "to-repeat-this-run")
        lists = {"old": str(path), "new": str(path)}
        call = f"gauge.compare(test=<dict>, recommendations={lists}, guardrails={{'mrr': '2%'}}, segment_by=[])"
        assert texts(repeat, "pre") == [call]
        assert texts(repeat, "p")[0].split()[2] in {f"{each:%Y-%m-%d}" for each in (before, datetime.now(UTC))}
        assert "mrr=2%" in texts(repeat, "td")
        assert "secret" not in (tmp_path / "report.html").read_text()
