"""Lists that cannot be what their maker meant, and that once scored would give a confident wrong number."""

import json

import numpy as np
import pandas as pd
import pytest

from tests.server.checks.lists.cases import DEEP, NUMBERED, found


@pytest.fixture
def evaluate(cli, tmp_path):
    """Runs `recgauge evaluate` on files with these texts. Returns the first value and the findings by their code."""

    def run(*flags, **texts):
        for name, text in texts.items():
            (tmp_path / name).write_text(text)
        files = [f"--{name}={tmp_path / name}" for name in texts]
        reply = json.loads(cli("evaluate", *files, *flags, "--json", check=True).stdout)
        return reply["results"][0]["estimate"]["value"], {each["code"]: each for each in reply["checks"]["findings"]}

    return run


def test_only_test_items_ranked(evaluate):
    value, findings = evaluate(
        "--metric=precision@2",
        test="user,item\nann,a\nann,b\nbo,c\nbo,d\n",
        recommendations="user,item,score\nann,a,3\nann,b,7\nbo,c,5\nbo,d,1\n",
    )
    assert value == 1
    assert findings["only_test_items_ranked"]["figures"] == {"share": 1}


def test_padding_id_scored(evaluate):
    tables = {
        "train": "user,item\nann,30\nann,40\nbo,10\nbo,20\n",
        "recommendations": "user,item,rank\nann,10,1\nann,-1,2\nbo,30,1\nbo,-1,2\n",
    }
    value, findings = evaluate("--metric=long_tail_share@2", **tables)
    assert value == 0.5
    assert '--padding="-1"' in findings["unknown_items"]["message"]
    value, findings = evaluate("--metric=long_tail_share@2", "--padding=-1", **tables)
    assert value == 0
    assert "unknown_items" not in findings


def test_rank_contradicts_score(evaluate):
    run = "q1 Q0 d1 1 2.5 bm25\nq1 Q0 d2 2 8.5 bm25\nq2 Q0 d3 1 0.5 bm25\nq2 Q0 d4 2 4.5 bm25\n"
    tables = {"test": "user,item\nq1,d1\nq2,d3\n", "recommendations": run}
    value, findings = evaluate("--metric=precision@1", **tables)
    assert value == 0
    assert "--column rank=run_rank" in findings["rank_contradicts_score"]["message"]
    value, findings = evaluate("--metric=precision(order=rank)@1", "--column=rank=run_rank", **tables)
    assert value == 1
    assert "rank_contradicts_score" not in findings


def test_ids_as_item_features(evaluate):
    lists = "user,item,rank\nann,x,1\nann,y,2\n"
    items = "item,gtin,warm,cold\nx,4006381333931,1,0\ny,4006381333955,0,1\n"
    value, findings = evaluate("--metric=diversity@2", items=items, recommendations=lists)
    assert value == pytest.approx(0, abs=1e-9)
    assert all(header in findings["dominant_feature"]["message"] for header in ("gtin", "warm", "cold"))
    assert evaluate("--metric=diversity@2", items="item,warm,cold\nx,1,0\ny,0,1\n", recommendations=lists)[0] == 1


def test_one_model_exported_at_top_20_and_at_top_100(gauge):
    result = gauge.compare(**DEEP.request({"old": DEEP.top(20), "new": DEEP.lists}, "recall@100"))
    (finding,) = found(result, "short_lists")
    assert (finding.severity, finding.subject) == ("warning", "old")
    assert finding.figures == {"length": 20, "other_length": 100}


def test_a_log_with_a_position_and_two_models_scores(gauge):
    log = NUMBERED.lists.rename(columns={"rank": "position", "score": "p_click"})
    request = NUMBERED.request({"old": log, "new": log.assign(p_click=1 - log["p_click"])}, "ndcg@5")
    (finding,) = found(gauge.compare(**request), "identical_outputs")
    assert finding.severity == "warning"
    assert '"p_click", which went unread' in finding.message
    cured = gauge.compare(**request, columns={"score": "p_click"})
    assert cured.differences[0].value != 0
    assert "identical_outputs" in cured.passed


def test_comparing_on_user_coverage_with_ids_that_do_not_match(gauge):
    strangers = NUMBERED.lists.assign(user="user-" + NUMBERED.lists["user"].astype(str))
    result = gauge.compare(**NUMBERED.request({"old": NUMBERED.lists, "new": strangers}, "user_coverage"))
    assert result.differences[0].verdict == "withheld"
    assert [finding.subject for finding in found(result, "no_id_overlap")] == ["new"]


def test_the_cold_start_of_rolling_folds_is_a_share_of_the_same_sum(gauge):
    random, time = np.random.default_rng(0), np.arange(600)
    log = pd.DataFrame({"user": random.integers(5 + time // 4), "item": random.integers(9 + time // 2)})
    split = gauge.split(log.assign(timestamp=1_700_000_000 + 3600 * time), "rolling", window="4d", folds=3)
    expected = {}
    for role in ("user", "item"):
        cold = sum(len(set(fold.test[role]) - set(fold.train[role])) for fold in split.folds)
        expected |= {f"{role}s": cold, f"{role}_share": cold / sum(fold.test[role].nunique() for fold in split.folds)}
    pooled = {
        part: pd.concat(getattr(fold, part).assign(fold=number) for number, fold in enumerate(split.folds))
        for part in ("train", "test")
    }
    for result in (split, gauge.evaluate(**pooled, metrics="recall@5", baselines=True)):
        (finding,) = found(result, "cold_start")
        assert finding.figures == pytest.approx(expected)
        assert "summed over 3 folds" in finding.message
