"""A comparison leads with its answer, and its leaderboard exports as a table that stands alone."""

import csv
import io
import json
import re
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt
from rich.console import Console

import recgauge
from recgauge._show import terminal
from tests.client.report import samples
from tests.client.report.pages import parse, texts
from tests.manual.pages import PAGES

RELEASED = Path(__file__).parents[1] / "released" / "saved"


def first_screen(result):
    screen = io.StringIO()
    terminal.show(result._blocks(), Console(file=screen, width=80, force_terminal=True, color_system=None))
    return screen.getvalue().splitlines()[:24]


def words(text):
    return " ".join(text.split())


def scored(gauge, means, users=400, spread=1.0, **options):
    """Systems whose own scores have exactly these means on "joy". A second metric, "wait", is their opposite."""
    random, scores = np.random.default_rng(3), {}
    for name, mean in means.items():
        noise = random.normal(0, spread, users)
        joy = mean + noise - noise.mean()
        scores[name] = {"user": random.permutation(users) * 13 + 5, "joy": joy, "wait": 30 - joy}
    return gauge.compare(scores=scores, **{"metrics": ["joy", "wait"], "lower_is_better": ["wait"]} | options)


@pytest.mark.parametrize(("options", "answer"), samples.FIRST_SCREENS)
def test_the_first_screen_has_the_answer_how_sure_it_is_and_the_caveat(gauge, data, options, answer):
    lines = first_screen(samples.movietweetings(gauge, data, **options))
    assert max(map(len, lines)) <= 80
    shown = words(" ".join(lines))
    assert answer in words(" ".join(lines[:3]))
    assert [each for each in samples.SURENESS_AND_CAVEAT if each not in shown] == []
    assert sum(line.startswith(("popular ", "als ", "knn ")) for line in lines) >= 3


def test_the_readme_shows_the_first_screen(gauge, data):
    (shown,) = re.findall(r"```console\n(.*?)```", PAGES["README.md"], re.DOTALL)
    lines = shown.splitlines()
    assert lines == first_screen(samples.movietweetings(gauge, data))[: len(lines)]


@pytest.mark.parametrize("form", [repr, recgauge.Comparison.to_markdown, recgauge.Comparison._repr_html_])
def test_the_answer_the_scores_the_findings_and_the_detail_come_in_that_order(gauge, form):
    test = {"user": list("uvwx"), "item": list("aaab")}
    lists = {
        "old": {"user": list("uvw"), "item": list("abb")},
        "new": {"user": list("uvw"), "item": list("aab")},
        "shy": {"user": list("uv"), "item": list("aa")},
    }
    shown = words(form(gauge.compare(test=test, recommendations=lists, metrics="mrr")))
    marks = ["None is clearly best", "Brackets hold", "Main caveat", "Leaderboard", "They score 0", "Differences from"]
    places = [shown.index(mark) for mark in marks]
    assert places == sorted(places)
    # One finding for all three systems, with the figures of each and the advice once.
    assert shown.count("users_without_recommendations") == shown.count("They score 0") == 1
    assert "For old and new: 1 user had no list" in shown
    assert "For shy: 2 users had no list" in shown


def test_a_decision_shows_its_guardrails_the_other_candidates_and_the_direction(gauge):
    result = scored(gauge, {"old": 10, "new": 11, "bad": 8}, primary="joy", guardrails={"wait": "2%"})
    shown = words(repr(result))
    assert shown.startswith('SHIP Ship "new"')
    assert "Lower is better on wait." in shown
    assert f'expect {result.winner.rounded} of "new" on joy' in shown
    # Waits of 19 and 22, against 20.
    assert re.search(r"wait \(lower is better\) new held 2% -5(\.0+)?% \[-[\d.]+%, -[\d.]+%\]", shown)
    assert re.search(r"wait \(lower is better\) bad broken 2% \+10(\.0+)?% \[\+[\d.]+%, \+[\d.]+%\]", shown)
    assert 'bad reject Keep "old", and reject "bad"' in shown


def test_a_relative_change_has_its_interval_in_every_export(gauge):
    result = scored(gauge, {"old": 10, "new": 11})
    relative = result.differences[0].relative
    for text in (repr(result), result.to_markdown(), result.to_latex().translate(str.maketrans("", "", "\\{}"))):
        value, low, high = map(float, re.search(r"(\+[\d.]+)% \[(\S+)%, (\S+)%\]", text).groups())
        assert value == 10
        assert 100 * relative.low - 0.1 < low <= 100 * relative.low
        assert 100 * relative.high <= high < 100 * relative.high + 0.1
    row = next(csv.DictReader(io.StringIO(result.to_csv())))
    assert float(row["relative"]) == pytest.approx(0.1)
    assert (float(row["relative_low"]), float(row["relative_high"])) == (relative.low, relative.high)


def test_a_clear_winner_is_qualified_where_its_verdict_says_less(gauge):
    trivial = scored(gauge, {"old": 10, "new": 10.5}, threshold={"joy": 2})
    assert 'its lead over "old" is too small to matter' in words(repr(trivial))
    # With a standard error near 0.071, p is between 0.025 and 0.05: significant alone, but not as one of two.
    narrow = scored(gauge, {"old": 10, "new": 10.15})
    assert 0.025 < narrow.differences[0].p_value < 0.05
    assert 'its verdict against "old" is inconclusive' in words(repr(narrow))
    assert "But its" not in words(repr(scored(gauge, {"old": 10, "new": 11})))


def test_the_doubt_is_divided_between_users_and_runs(gauge):
    result = samples.decision(gauge)
    share = round(100 * result.differences[0].share_from_runs)
    assert (result.differences[0].system, result.differences[0].metric) == ("tuned", "rmse")
    shown = words(repr(result))
    assert f'"tuned" against "current", {100 - share}% is due to users and {share}% to training runs' in shown
    assert f" {100 - share}%/{share}% " in shown
    assert "not measured" not in shown
    # With three runs that make most of the doubt, more users would not help.
    assert share > 50
    assert "send more runs" in shown
    assert "evaluate more users" not in shown


def test_the_leaderboard_exports_with_the_possible_best_in_bold_and_the_test(gauge):
    board = scored(gauge, {"old": 9, "a_b%": 10, "new": 10.01}).leaderboard
    page = parse(MarkdownIt("commonmark").enable("table").render(board.to_markdown()))
    assert texts(page, "th") == ["system", "joy", "wait (lower is better)"]
    assert [texts(row, "td")[0] for row in page.iterfind(".//tbody/tr")] == ["new", "a_b%", "old"]
    assert texts(page, "strong") == ["new", board[0].results["joy"].rounded, "a_b%", board[1].results["joy"].rounded]
    (caption,) = texts(page, "p")
    assert all(each in caption for each in ("95% confidence", "one-sided p < 0.025", "jackknife", "system: 400."))
    latex = board.to_latex()
    assert re.findall(r"^(\S+) & ", latex, re.MULTILINE) == ["system", r"\textbf{new}", r"\textbf{a\_b\%}", "old"]
    assert r"\caption{Systems in order of joy" in latex
    assert latex.count("{") == latex.count("}")


def test_nothing_is_bold_if_a_severe_finding_bars_a_winner(gauge):
    result = gauge.compare_experiment(samples.experiment_log(), metrics="minutes", assignment="self_selected")
    assert "**" not in result.leaderboard.to_markdown()
    assert "because of self_selection" in result.leaderboard.to_markdown()
    assert not re.search(r"\b(maybe|yes)\b", repr(result))


def test_the_command_line_writes_the_leaderboard_from_a_run_and_from_its_saved_reply(cli, tmp_path):
    (tmp_path / "log.csv").write_text("group,y\na,1\na,2\nb,3\nb,5\n")
    line = ["compare", "--experiment=log.csv", "--assignment=random", "-m", "y", "--export=r.json"]
    cli(*line, "--leaderboard=board.md", "--report=r.html", cwd=tmp_path, check=True)
    cli("report", "r.json", "--leaderboard=board.tex", cwd=tmp_path, check=True)
    board = recgauge.load(tmp_path / "r.json").leaderboard
    assert (tmp_path / "board.md").read_text() == board.to_markdown()
    assert (tmp_path / "board.tex").read_text() == board.to_latex()
    command = texts(parse((tmp_path / "r.html").read_text()), "pre")
    assert command == [" ".join(["recgauge", *line, "--leaderboard=board.md", "--report=r.html"])]
    refused = cli(*line, "--leaderboard=board.csv", cwd=tmp_path)
    assert (refused.returncode, refused.stdout) == (2, "")
    assert ".md or .tex" in refused.stderr


def test_a_released_reply_leads_with_its_verdicts_and_has_no_leaderboard_to_export():
    result = recgauge.load(RELEASED / "comparison.json")
    sentence = json.loads((RELEASED / "comparison.json").read_bytes())["differences"][0]["sentence"]
    assert words(repr(result)).startswith(f"{result.differences[0].verdict} {sentence}")
    assert result.leaderboard == []
    with pytest.raises(recgauge.InvalidInput, match="no leaderboard"):
        result.leaderboard.to_markdown()
