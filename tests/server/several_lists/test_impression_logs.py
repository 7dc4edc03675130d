"""One table of request, item, score and label, with no `test`."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import recgauge
from tests.plugins.metrics import list_reference, prediction_reference

METRICS = ["ndcg@3", "list_auc", "gauc"]


@pytest.fixture
def log():
    """Eight impressions for each of 150 requests, as logged: with the old position, and columns that nobody needs."""
    random = np.random.default_rng(1)
    users = random.choice(random.integers(10**9, size=40), 150, p=random.dirichlet(np.ones(40)))
    items = np.concatenate([random.choice(60, 8, replace=False) for _ in users]) * 7919
    score = random.random(len(items)).round(6)
    columns = {
        "user_id": users.repeat(8),
        "request_id": [f"q{number:x}" for number in random.integers(2**40, size=150).repeat(8)],
        "item_id": items,
        "position": np.tile(np.arange(8), 150),
        "score": score,
        "clicked": (random.random(len(items)) < score / 3).astype(int),
        "device": "phone",
    }
    return pd.DataFrame(columns).sample(frac=1, random_state=0, ignore_index=True)


def expected(log):
    names = {"user_id": "user", "request_id": "list", "item_id": "item", "clicked": "rating", "score": "prediction"}
    rows = log.rename(columns=names).to_dict("records")
    ranked = [
        {"user": row["list"], "item": row["item"], "score": row["prediction"], "relevance": row["rating"]}
        for row in rows
    ]
    return [
        list_reference.expected({"test": ranked, "recommendations": ranked}, "ndcg", 3, {}).value,
        *(prediction_reference.expected({"predictions": rows}, name, {}).value for name in METRICS[1:]),
    ]


def values(gauge, log, **more):
    result = gauge.evaluate(recommendations=log, list_by="request_id", metrics=METRICS, **more)
    return [each.value for each in result.values()]


def test_values_match_the_references(gauge, log):
    assert values(gauge, log) == approx(expected(log))


def test_the_label_and_the_score_may_be_named_beside_other_outcomes(gauge, log):
    named = log.rename(columns={"score": "p_buy"}).assign(bought=log["clicked"], clicked=1)
    assert values(gauge, named, columns={"relevance": "bought", "score": "p_buy"}) == approx(expected(log))


def test_a_request_may_have_its_impressions_in_cells(gauge, log):
    best_first = log.sort_values("score", ascending=False)
    cells = best_first.groupby(["user_id", "request_id"])[["item_id", "score", "clicked"]].agg(list).reset_index()
    for names in ({}, {"item_id": "items", "score": "scores", "clicked": "labels"}):
        assert values(gauge, cells.sort_values("user_id").rename(columns=names)) == approx(expected(log))


def test_the_command_line_scores_a_log_with_the_default_metrics(cli, gauge, log, tmp_path):
    log.to_csv(tmp_path / "log.csv", index=False)
    flags = [
        "--recommendations",
        "log.csv",
        "--list-by",
        "request_id",
        "--report",
        "report.html",
        "--export",
        "out.json",
    ]
    ended = cli("evaluate", *flags, cwd=tmp_path)
    assert ended.returncode == 0, ended.stderr
    result = recgauge.load(tmp_path / "out.json")
    assert [result[text].value for text in METRICS[1:]] == approx(expected(log)[1:])
    assert result["ndcg@10"].lists == log.query("clicked == 1")["request_id"].nunique()
    assert not [finding.code for finding in result.findings if finding.severity != "note"]


def test_systems_that_were_shown_other_items_are_refused(gauge, log):
    other = log.assign(item_id=log["item_id"].mask(log.index == 17, 5))
    with pytest.raises(recgauge.InvalidInput, match="send the labels of all of them once, as test") as caught:
        gauge.compare(recommendations={"old": log, "new": other}, list_by="request_id", metrics="ndcg@3")
    assert (caught.value.table, caught.value.row) == ('recommendations "new"', 18)
    test = pd.concat([log, other]).drop_duplicates().rename(columns={"clicked": "relevance"})
    assert gauge.compare(test=test, recommendations={"old": log, "new": other}, list_by="request_id", metrics="ndcg@3")


def test_systems_that_disagree_on_a_label_are_refused(gauge, log):
    other = log.assign(clicked=log["clicked"].mask(log.index == 40, 1 - log["clicked"]))
    with pytest.raises(recgauge.InvalidInput, match="not the label") as caught:
        gauge.compare(recommendations={"old": log, "new": other}, list_by="request_id", metrics="ndcg@3")
    assert (caught.value.column, caught.value.row) == ("clicked", 41)


def test_a_log_with_no_label_is_asked_for_one(gauge, log):
    with pytest.raises(recgauge.InvalidInput) as caught:
        values(gauge, log.drop(columns="clicked"))
    assert caught.value.table == "test"
