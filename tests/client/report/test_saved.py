"""Every release opens the replies in saved/. Add files there; never change one."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import recgauge
from tests.client.report.pages import figures, page_of, texts

pytestmark = pytest.mark.slow

SAVED = Path(__file__).with_name("saved")
KINDS = {
    "evaluation": ("Evaluation", ["ndcg@5", "ndcg@10", "ndcg", "ndcg@5 by activity", "ndcg@10 by activity"]),
    "probabilities": (
        "Evaluation",
        [
            *("auc", "calibration_error", "risk_coverage"),
            *("ROC curve: auc", "Reliability: calibration_error", "Risk and coverage: risk_coverage"),
        ],
    ),
    "changes": ("Evaluation", ["ndcg@10", "hit_rate@10", "rank_stability@10", "ndcg@10", "hit_rate@10"]),
    "comparison": (
        "Comparison",
        [
            *("precision@5, against strong", "gini@5, against strong", "precision@5", "gini@5"),
            *("precision@5 by activity: weak \N{MINUS SIGN} strong", "gini@5 by activity: weak \N{MINUS SIGN} strong"),
            *("Exposure along the long tail: gini@5", "gini@5 against precision@5"),
        ],
    ),
    "experiment": (
        "Comparison",
        [
            *("bought, against control", "minutes, against control", "bought", "minutes"),
            *("Distribution: bought", "Distribution: minutes"),
        ],
    ),
    "plan": ("SampleSize", []),
    "split": ("Split", ["Time line", "Rows"]),
    "perturbation": ("Perturbation", []),
    "stress_test": ("StressTest", ["ndcg@10", "rank_stability@10"]),
}


def command(*arguments):
    line = [Path(sys.executable).with_name("recgauge"), "report", *arguments]
    return subprocess.run(line, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.json")), ids=lambda path: path.stem)
def test_a_saved_reply_loads_whole_and_draws(path, tmp_path):
    kind, charts = KINDS[path.stem]
    result, saved = recgauge.load(path), json.loads(path.read_bytes())
    assert type(result).__name__ == kind
    assert result.to_dict() == saved
    page = page_of(result, tmp_path)
    assert texts(page, "figcaption/h3") == charts
    assert all(figure.find(".//svg//path") is not None for figure in figures(page).values())
    assert {table["fingerprint"] for table in saved["provenance"].get("tables", ())} <= set(texts(page, "td"))


def test_a_loaded_result_has_its_per_user_values(gauge, tmp_path):
    test, lists = {"user": ["u", "v"], "item": ["a", "b"]}, {"user": ["u", "v", "v"], "item": ["a", "a", "b"]}
    (tmp_path / "r.json").write_text(
        gauge.evaluate(test=test, recommendations=lists, metrics="mrr", per_user=True).to_json()
    )
    assert recgauge.load(tmp_path / "r.json")["mrr"].per_user == {"u": 1, "v": 0.5}


def test_a_reply_that_powershell_redirected_loads(tmp_path):
    (tmp_path / "r.json").write_text((SAVED / "plan.json").read_text(), encoding="utf-16")
    assert (
        recgauge.load(tmp_path / "r.json").users == json.loads((SAVED / "plan.json").read_text())["sampleSize"]["users"]
    )


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "Cannot read"),
        (b"", "is not JSON"),
        (b"user,item\n", "is not JSON"),
        (b"\x89PNG\xff", "is not JSON"),
        (b"[1]", "is not the reply"),
        (b'{"results": [1]}', "is not the reply"),
        (b'{"results": [1], "provenance": {}}', "cannot be read"),
        (b'{"results": [{}], "provenance": {}, "novel": 1}', 'named "novel".*upgrade recgauge'),
        (b'{"folds": [{}], "provenance": {}}', "lacks a part"),
    ],
)
def test_anything_else_is_refused_with_the_cause(tmp_path, content, words):
    if content is not None:
        (tmp_path / "r.json").write_bytes(content)
    with pytest.raises(recgauge.InvalidInput, match=words):
        recgauge.load(tmp_path / "r.json")


def test_the_command_draws_beside_the_reply_and_replaces_only_its_own_page(tmp_path):
    reply, page = tmp_path / "r.json", tmp_path / "r.html"
    reply.write_bytes((SAVED / "plan.json").read_bytes())
    page.write_text("mine")
    refused = command(reply)
    assert (refused.returncode, page.read_text()) == (2, "mine")
    assert "--out" in refused.stderr
    recgauge.load(SAVED / "split.json").save_report(page)
    assert command(reply).returncode == 0
    assert "<h1>Experiment plan</h1>" in page.read_text(encoding="utf-8")


def test_the_command_can_export_without_drawing(tmp_path):
    ended = command(SAVED / "split.json", "--export", tmp_path / "folds.csv")
    assert (ended.returncode, ended.stdout) == (0, "")
    assert (tmp_path / "folds.csv").read_text().startswith("fold,part,rows")
    assert not (SAVED / "split.html").exists()
