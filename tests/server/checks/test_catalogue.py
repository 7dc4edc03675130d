import numpy as np
import pytest

from recgauge_server.checks.catalogue import TOPICS, catalogue, checks_in
from scripts.findings_reference import PAGE, render

USERS = np.repeat(np.arange(40) * 7919, 3)
ITEMS = (USERS + np.tile([0, 1, 2], 40)) % 17
TABLES = {
    "test": {"user": USERS, "item": ITEMS, "rating": 1 + ITEMS % 5},
    "train": {"user": USERS, "item": ITEMS + 20},
    "recommendations": {"user": USERS, "item": (ITEMS * 3) % 17, "rank": np.tile([1, 2, 3], 40)},
    "predictions": {"user": USERS, "item": ITEMS, "prediction": 1 + ITEMS % 4},
}


def test_the_page_of_findings_is_current():
    assert PAGE.read_text(encoding="utf-8") == render(), "Run `make docs`"


def test_no_two_checks_share_a_code_or_a_title():
    checks = [check for name in TOPICS for check in checks_in(name)]
    assert len({check.code for check in checks}) == len({check.title for check in checks}) == len(checks)


def listed_codes(result):
    """Every code of a reply, once for each of the three lists that it is in."""
    return sorted([*{finding.code for finding in result.findings}, *result.passed, *result.not_run])


@pytest.mark.parametrize("metric", ["novelty@3", "user_coverage", "rmse", "mae", "prediction_coverage"])
def test_the_same_checks_are_listed_once_each_whichever_metric_is_asked_for(gauge, metric):
    everything = listed_codes(gauge.evaluate(**TABLES, metrics=["ndcg@3", "rmse"]))
    result = gauge.evaluate(**TABLES, metrics=metric)
    assert listed_codes(result) == everything == sorted(set(everything))
    assert dict(result.titles) == {code: catalogue()[code].title for code in everything}


def test_lists_are_checked_even_if_no_metric_orders_them(gauge):
    strangers = {**TABLES["recommendations"], "user": USERS + 1}
    result = gauge.evaluate(test=TABLES["test"], recommendations=strangers, metrics="user_coverage")
    assert "no_id_overlap" in [finding.code for finding in result.findings]


def test_a_fault_that_only_the_checks_would_meet_refuses_nothing(gauge):
    unranked = {**TABLES["recommendations"], "rank": ["first"] * len(USERS)}
    result = gauge.evaluate(test=TABLES["test"], recommendations=unranked, metrics="user_coverage")
    assert result["user_coverage"].value == 1
    assert "is not a number" in result.not_run["tied_scores"]
