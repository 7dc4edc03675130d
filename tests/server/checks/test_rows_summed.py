import re

import numpy as np
import pytest

from tests.server.checks.experiment_logs import by_group, events_log, finding, rows, run, users_log

CODE = "rows_summed"
EVENTS, OWNER, RANDOM = events_log(7, users=800, busier=1.6)
ROWS = len(OWNER)
TIMES = 1_700_000_000 + RANDOM.permutation(ROWS) * 13


def with_copies(log, share_of_b, share_of_a=0.0):
    is_copied = np.random.default_rng(2).random(len(log["group"])) < np.where(
        log["group"] == "B", share_of_b, share_of_a
    )
    return rows(log, np.concatenate([np.arange(len(is_copied)), np.flatnonzero(is_copied)]))


ORDERS = EVENTS | {"at": TIMES, "spent": RANDOM.lognormal(3, 0.5, ROWS).round(2)}
CLICKS = EVENTS | {"y": RANDOM.random(ROWS) < 0.3}
FLAGS = EVENTS | {"subscribed": (RANDOM.random(800) < 0.3)[OWNER]}
BUYERS = users_log(8) | {"y": np.random.default_rng(9).random(600) < 0.4}
FIRING = {
    "a latency": (EVENTS | {"took": RANDOM.lognormal(4, 0.4, ROWS).round()}, "quantile(took, 0.9)", "mean"),
    "a rating": (EVENTS | {"stars": RANDOM.integers(1, 6, ROWS)}, "median(stars)", "mean"),
    "a flag of the user": (FLAGS, "subscribed", "max"),
    "a log for each group": (by_group(FLAGS), "subscribed", "max"),
    "a total on every row": (EVENTS | {"LTV, net": RANDOM.gamma(2, 30, 800)[OWNER]}, 'log("LTV, net")', "max"),
    "copies in one group": (with_copies(ORDERS, 0.1), "spent", "max"),
    "more copies in one group": (with_copies(ORDERS, 0.2, 0.1), "spent", "max"),
    "conversions sent twice": (
        rows(BUYERS, np.r_[:600, *np.nonzero(BUYERS["y"] & (BUYERS["group"] == "B"))]),
        "y",
        "max",
    ),
}


@pytest.mark.parametrize("case", FIRING)
def test_a_sum_that_is_probably_not_meant_is_warned_of_until_the_metric_says_what_is(gauge, case):
    log, metric, per_user = FIRING[case]
    found = finding(run(gauge, log, metric), CODE)
    assert (found.severity, found.subject) == ("warning", metric)
    *others, advised = re.findall(r"ask for (.*?\))\. ", found.message)
    assert f"per_user={per_user}" in advised
    result = run(gauge, log, [*others, advised, advised.replace(f"={per_user}", "=sum")])
    assert CODE in result.passed
    assert all(each.value is not None for each in result.differences)


def test_dropping_the_copies_ends_the_warning(gauge):
    log = with_copies(ORDERS, 0.1)
    assert CODE in run(gauge, rows(log, np.unique(log["at"], return_index=True)[1]), "spent").passed


IDLE = {"user": -1 - np.arange(200), "group": np.resize(["A", "B"], 200), "y": np.zeros(200)}
ONES = EVENTS | {"y": np.ones(ROWS)}
INNOCENT = {
    "clicks": (CLICKS, "y"),
    "the median of clicks": (CLICKS, "median(y)"),
    "a column of ones": (ONES, "quantile(y, 0.9)"),
    "ones, and zeros for idle users": ({name: np.concatenate([ONES[name], IDLE[name]]) for name in ONES}, "y"),
    "counts per session": (EVENTS | {"y": RANDOM.poisson(4, ROWS)}, "median(y)"),
    "rare events": (EVENTS | {"y": RANDOM.random(ROWS) < 0.01}, "y"),
    "orders": (ORDERS, "spent"),
    "a value on one row of each user": (
        EVENTS | {"y": np.where(np.isin(np.arange(ROWS), np.unique(OWNER, return_index=True)[1]), OWNER, np.nan)},
        "median(y)",
    ),
}


@pytest.mark.parametrize("case", INNOCENT)
def test_events_add_up(gauge, case):
    assert CODE in run(gauge, *INNOCENT[case], missing="zero").passed
