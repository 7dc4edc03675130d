"""Experiments that give a confident wrong answer unless a check catches them."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from tests.server.checks.experiment_logs import events_log, finding, ids, run


@pytest.fixture
def compare(cli, tmp_path):
    """Runs `recgauge compare` on a log saved as CSV."""

    def compared(log, *arguments):
        pd.DataFrame(log).to_csv(tmp_path / "log.csv", index=False)
        return cli("compare", "--experiment", tmp_path / "log.csv", "--assignment", "random", *arguments)

    return compared


def messages(done):
    return {each["code"]: each["message"] for each in json.loads(done.stdout)["checks"]["findings"]}


def test_a_ramp_up_is_no_effect_when_the_rates_are_equal_on_each_day(compare):
    cells = [("2025-06-02", "A", 60, 12), ("2025-06-02", "B", 15, 3), ("2025-06-03", "A", 15, 12)]
    cells.append(("2025-06-03", "B", 60, 48))
    log = [
        {"user": f"{day}{group}{n}", "timestamp": day, "group": group, "bought": int(n < buyers)}
        for day, group, users, buyers in cells
        for n in range(users)
    ]
    done = compare(log, "-m", "bought", "--json")
    assert '"B" got 20% of the new users from "2025-06-02", but 80% from' in messages(done)["allocation_changed"]
    assert "VERDICT_WITHHELD" in done.stdout


def test_rows_logged_twice_in_one_group_do_not_double_its_rate(compare):
    once = [{"user": f"c{n * 17}", "group": "AB"[n % 2], "converted": n // 2 % 2} for n in range(160)]
    log = once + [row for row in once if row["group"] == "B"]
    assert "mean(converted,per_user=max)" in messages(compare(log, "-m", "converted", "--json"))["rows_summed"]
    cured = json.loads(compare(log, "-m", "mean(converted,per_user=max)", "--json").stdout)
    assert [each["results"][0]["estimate"]["value"] for each in cured["systems"]] == [0.5, 0.5]


def test_a_cap_that_wipes_out_the_revenue_is_named(compare):
    log = {"user": np.arange(30) * 13, "group": list("AB") * 15, "revenue": [0] * 29 + [45]}
    assert "cap_at=45" in messages(compare(log, "-m", "mean(revenue,cap=0.9)", "--json"))["cap_erases_outcome"]


def test_a_gate_does_not_pass_because_the_new_variant_was_taken_for_the_control(compare):
    bought = [1] * 500 + [0] * 500 + [1] * 400 + [0] * 600
    log = {"user": np.arange(2000) * 7, "group": ["old"] * 1000 + ["new"] * 1000, "bought": bought}
    assumed = compare(log, "-m", "bought", "--fail-if", "not-better")
    assert (assumed.returncode, "control_assumed" in assumed.stdout) == (1, True)
    assert '--control "old"' in assumed.stderr
    assert compare(log, "-m", "bought", "--primary", "bought", "--fail-if", "no-ship").returncode == 1
    named = compare(log, "-m", "bought", "--fail-if", "not-better", "--control", "old")
    assert (named.returncode, '"new" is worse than "old"' in named.stderr) == (1, True)
    assert compare(log, "-m", "bought", "--fail-if", "not-better", "--control", "new").returncode == 0


def test_a_faster_group_that_makes_more_requests_is_not_silently_slower(gauge):
    log, owner, random = events_log(1, users=1500, busier=1.5)
    log["ms"] = random.normal(np.where(log["group"] == "B", 110, 120), 20, len(owner)).round()
    summed = run(gauge, log, "quantile(ms, 0.95)", lower_is_better="ms")
    assert "quantile(ms,0.95,per_user=mean)" in finding(summed, "rows_summed").message
    (cured,) = run(gauge, log, "quantile(ms,0.95,per_user=mean)", lower_is_better="ms").differences
    assert (summed.differences[0].verdict, cured.verdict, cured.value) == ("worse", "better", approx(-12, abs=5))


def test_randomised_stores_find_no_winner_in_an_a_a_test(gauge):
    random, winners = np.random.default_rng(2), 0
    for _ in range(20):
        store = random.integers(0, 20, 1000)
        log = {"user": ids(random, 1000), "store": store, "group": random.permutation(list("AB") * 10)[store]}
        log["y"] = random.normal(20, 2, 20)[store] + random.normal(0, 4, 1000)
        result = run(gauge, log)
        assert (finding(result, "clustered_assignment").severity, result.differences[0].verdict) == (
            "severe",
            "withheld",
        )
        if run(gauge, log, "ratio(y)", columns={"user": "store"}).differences[0].verdict != "inconclusive":
            winners += 1
    assert winners <= 3
