"""A check that passes says what it saw."""

import numpy as np


def log(sizes):
    group = np.repeat(list(sizes), list(sizes.values()))
    return {"user": np.arange(len(group)) * 7 + 3, "group": group, "y": np.arange(len(group)) % 5}


def test_the_groups_sizes_are_given_against_the_plan(gauge):
    equal = gauge.compare_experiment(log({"A": 10_000, "B": 10_000}), metrics="y", assignment="random")
    assert equal.reply.checks.passed_figures["sample_ratio_mismatch"] == "10,000 and 10,000, against 50/50"
    planned = {"C": 1, "B": 1, "A": 8}
    three = log({"A": 1590, "B": 210, "C": 200})
    uneven = gauge.compare_experiment(three, metrics="y", assignment="random", planned_shares=planned)
    assert uneven.reply.checks.passed_figures["sample_ratio_mismatch"] == "1,590, 210 and 200, against 80/10/10"


def test_figures_name_their_systems_only_where_they_differ_and_a_check_that_fired_has_none(gauge):
    test = {"user": ["u", "v"], "item": ["a", "b"]}
    short = {"user": ["u", "v"], "item": ["a", "c"], "score": [0.5, 0.5]}
    long = {"user": ["u", "u", "v"], "item": ["a", "b", "c"], "score": [0.9, 0.5, 0.5]}
    tied = long | {"score": [0.5, 0.5, 0.5]}

    def figures(**systems):
        return gauge.compare(test=test, recommendations=systems, metrics="mrr").reply.checks.passed_figures

    both = figures(short=short, long=long)
    assert both["users_without_recommendations"] == "2 users"
    assert both["tied_scores"] == "0 of 2 recommendations (short); 0 of 3 recommendations (long)"
    assert "tied_scores" not in figures(short=short, tied=tied)
