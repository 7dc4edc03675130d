"""Decisions, on scores whose differences are far from every edge."""

import numpy as np
import pytest

import recgauge

RANDOM = np.random.default_rng(0)
USERS = RANDOM.choice(10**9, 400, replace=False)
LUCK = RANDOM.normal(10, 1, 400)


def scores(joy=0.0, speed=0.0):
    """Scores whose means are exactly 10 + joy and 10 + speed. A difference's standard error is about 0.07."""
    noise = RANDOM.normal(0, 1, (2, 400)) + LUCK
    noise += 10 - noise.mean(axis=1, keepdims=True)
    return {"user": USERS, "joy": noise[0] + joy, "speed": noise[1] + speed}


OLD = scores()


@pytest.mark.parametrize(
    ("joy", "speed", "margin", "action", "state"),
    [
        (1, 0, 0.5, "ship", "held"),
        (1, -0.3, "5%", "ship", "held"),
        (1, -1, 0.5, "reject", "broken"),
        (1, -1, "5%", "reject", "broken"),
        (1, -0.45, 0.5, "undecided", "unproven"),
        (0.05, 0, 0.5, "undecided", "held"),
        (-1, 1, 0.5, "reject", "held"),
    ],
)
def test_the_action_follows_the_primary_and_the_guardrail(gauge, joy, speed, margin, action, state):
    systems = {"old": OLD, "new": scores(joy, speed)}
    decision = gauge.compare(scores=systems, primary="joy", guardrails={"speed": margin}).decision
    assert (decision.action, decision.system, decision.guardrails["speed"].state) == (action, "new", state)
    assert (decision.users_needed is not None and decision.users_needed > 400) == (action == "undecided")


def test_a_gain_that_is_short_of_its_threshold_is_rejected(gauge):
    result = gauge.compare(scores={"old": OLD, "new": scores(0.4)}, primary="joy", threshold="10%")
    assert (result.decision.action, result.differences[0].verdict) == ("reject", "equivalent")
    assert result.differences[0].threshold == pytest.approx(1)


def test_the_best_that_can_ship_is_named_and_the_leaderboard_marks_its_rivals(gauge):
    systems = {"old": OLD, "a": scores(1), "slow": scores(3, -2), "b": scores(1.02), "c": scores(2.99, -2)}
    result = gauge.compare(scores=systems, primary="joy", guardrails={"speed": 0.5})
    assert (result.decision.action, result.decision.system) == ("ship", "b")
    assert result.decision.sentence.endswith('"a" could ship too, and may be as good.')
    standings = [(row.system, row.may_be_best) for row in result.leaderboard]
    assert standings == [("slow", True), ("c", True), ("b", False), ("a", False), ("old", False)]
    assert result.winner.system == "slow"
    assert result.winner.low < result.systems["slow"]["joy"].low < result.winner.value <= 13 + 1e-9


def test_an_experiment_gets_a_decision_too(gauge):
    groups = {"A": OLD, "B": {**scores(1, 1), "user": USERS + 10**9}}
    result = gauge.compare_experiment(
        groups, assignment="random", control="A", primary="joy", guardrails={"speed": "2%"}, lower_is_better="speed"
    )
    assert (result.decision.action, result.decision.guardrails["speed"].state) == ("reject", "broken")
    assert result.winner.system == "B"


@pytest.mark.parametrize("margin", [-0.1, "-2%", "some"])
def test_a_margin_must_be_a_size(gauge, margin):
    with pytest.raises(recgauge.InvalidInput, match="the most that may be lost"):
        gauge.compare(scores={"old": OLD, "new": scores()}, guardrails={"speed": margin})
