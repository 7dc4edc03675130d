"""Decisions, on scores whose differences are far from every edge."""

import numpy as np
import pytest
from statsmodels.stats.multitest import multipletests

import recgauge
from tests.server.offline.systems import hits_at, noise

RANDOM = np.random.default_rng(0)
USERS = RANDOM.choice(10**9, 400, replace=False)
LUCK = RANDOM.normal(10, 1, 400)


def scores(joy=0.0, speed=0.0):
    """Scores whose means are exactly 10 + joy and 10 + speed. A difference's standard error is about 0.07."""
    values = RANDOM.normal(0, 1, (2, 400)) + LUCK
    values += 10 - values.mean(axis=1, keepdims=True)
    return {"user": USERS, "joy": values[0] + joy, "speed": values[1] + speed}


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


def differing(error=0.1, level=10, **differences):
    """Two systems whose mean scores differ by exactly these amounts, with exactly this standard error."""
    old = {name: level * (1 + noise(400, 50 + at) / 10) for at, name in enumerate(differences)}
    new = {name: old[name] + differences[name] + 20 * error * noise(400, at) for at, name in enumerate(differences)}
    return {"old": {"user": USERS, **old}, "new": {"user": USERS, **new}}


@pytest.mark.parametrize(("joy", "verdict", "action"), [(0.234, "better", "ship"), (-0.234, "worse", "reject")])
def test_watching_more_metrics_hides_neither_a_win_nor_a_loss_on_the_primary(gauge, joy, verdict, action):
    systems, metrics = differing(joy=joy, x=0.05, y=-0.1, z=0.02), ["joy", "x", "y", "z"]
    plain = gauge.compare(scores=systems, metrics=metrics).differences
    decided = gauge.compare(scores=systems, metrics=metrics, primary="joy")
    assert (plain[0].p_value, plain[0].verdict) == (pytest.approx(0.02, abs=0.001), "inconclusive")
    assert (decided.differences[0].p_adjusted, decided.differences[0].verdict) == (plain[0].p_value, verdict)
    assert decided.decision.action == action


def test_without_a_primary_or_a_guardrail_all_differences_are_one_family_and_nothing_is_decided(gauge):
    systems = {"old": OLD, "a": scores(0.17, 0.3), "b": scores(-0.15, 0.05)}
    result = gauge.compare(scores=systems, metrics=["joy", "speed"], all_pairs=True)
    is_significant, expected, *_ = multipletests([each.p_value for each in result.differences], method="holm")
    assert [each.p_adjusted for each in result.differences] == pytest.approx(expected)
    assert [each.verdict != "inconclusive" for each in result.differences] == list(is_significant)
    assert result.decision is None


@pytest.mark.parametrize(
    ("difference", "error", "margin", "action", "words"),
    [
        (0.006, 0.0035, 0.01, "ship", 'Ship "new": joy is at most 0.01 worse.'),
        (0.006, 0.0035, 0.002, "ship", "at most 0.002 worse"),
        (-0.004, 0.0016, 0.002, "undecided", "joy is worse, perhaps by as much as 0.0071, where 0.002 is allowed"),
        (-0.004, 0.0016, 0, "reject", "joy is worse by at least 0.00085, where no loss is allowed"),
        (-0.004, 0.0016, 0.01, "ship", "at most 0.01 worse"),
        (-0.0031, 0.001, 0.005, "undecided", "as much as 0.0051, where 0.005 is allowed"),
        (-0.00305, 0.001, 0.005, "undecided", "as much as 0.00502, where 0.005 is allowed"),
    ],
)
def test_a_guardrail_alone_is_the_gate_of_no_worse(gauge, difference, error, margin, action, words):
    decision = gauge.compare(scores=differing(error, joy=difference), guardrails={"joy": margin}).decision
    assert (decision.action, words in decision.sentence) == (action, True), decision.sentence
    assert decision.guardrails["joy"].loss_is_significant == (difference < 0)


@pytest.mark.parametrize(
    ("options", "gap"),
    [({"primary": "joy"}, 0.1), ({"primary": "joy", "threshold": 0.25}, 0.15), ({"guardrails": {"joy": 0.02}}, 0.12)],
)
def test_the_users_needed_close_the_gap_to_the_nearest_decision_four_times_in_five(gauge, options, gap):
    decision = gauge.compare(scores=differing(joy=0.1), **options).decision
    assert decision.users_needed == pytest.approx(400 * (2.8016 * 0.1 / gap) ** 2, rel=0.001)
    assert f"About {round(decision.users_needed, -2):,.0f} users should settle it, where there are 400." in str(
        decision
    )


@pytest.mark.parametrize("step", [0, 0.5])
def test_a_candidate_that_is_the_same_or_better_for_every_user_holds_its_guardrail(gauge, step):
    old = {"user": USERS, "wait": np.arange(400) % 7 + 1.0}
    systems = {"old": old, "new": {**old, "wait": old["wait"] - step}}
    assert gauge.compare(scores=systems, guardrails={"wait": "1%"}, lower_is_better="wait").decision.action == "ship"


def test_a_percent_is_not_held_because_the_few_users_who_differ_lose_little(gauge):
    result = gauge.compare(
        **hits_at(old=[2] * 30 + [0] * 30, new=[3] + [2] * 29 + [0] * 30), guardrails={"ndcg@3": "5%"}
    )
    guardrail = result.decision.guardrails["ndcg@3"]
    assert result.differences[0].relative.low > -0.05 > guardrail.change.low
    assert guardrail.state == "unproven"


@pytest.mark.parametrize("level", [0, -10])
def test_a_percent_of_a_control_that_is_not_clearly_above_zero_decides_nothing(gauge, level):
    old = {"user": USERS, "joy": level + 0.01 + noise(400)}
    systems = {"old": old, "new": {**old, "joy": level + 1 + noise(400, 1)}}
    guarded = gauge.compare(scores=systems, guardrails={"joy": "2%"}).decision
    assert (guarded.action, guarded.guardrails["joy"].state) == ("undecided", "unproven")
    assert "the control's joy is not clearly above 0, so give its margin in the metric's unit" in guarded.sentence
    result = gauge.compare(scores=systems, primary="joy", threshold="2%")
    assert (result.decision.action, result.differences[0].threshold) == ("undecided", None)
    assert "give its threshold in the metric's unit" in result.decision.sentence
    assert "the threshold of 2% has no meaning" in result.differences[0].sentence


def groups_of(old, new):
    return {"control": {"user": USERS, "x": old}, "new": {"user": USERS + 10**9, "x": new}}


@pytest.mark.parametrize("metric", ["mann_whitney(x)", "log1p(x)"])
def test_a_percent_of_ranks_or_of_shifted_logarithms_decides_nothing(gauge, metric):
    groups = groups_of(1000 + 10 * noise(400), 900 + 10 * noise(400, 1))
    decision = gauge.compare_experiment(groups, assignment="random", guardrails={metric: "5%"}).decision
    assert decision.guardrails[metric].state == "unproven"
    assert f"{metric} has no relative change, so give its margin in the metric's unit" in decision.sentence


def test_a_percent_of_a_logarithm_is_a_percent_of_the_geometric_mean(gauge):
    groups = groups_of(1000 + 10 * noise(400), 900 + 10 * noise(400, 1))
    result = gauge.compare_experiment(
        groups, assignment="random", guardrails={"log(x)": "5%"}, threshold={"log(x)": "5%"}
    )
    assert result.decision.guardrails["log(x)"].state == "broken"
    assert result.differences[0].threshold == pytest.approx(np.log(1.05))


@pytest.mark.parametrize("options", [{"primary": "target_hit_ratio@5"}, {"guardrails": {"target_hit_ratio@5": 0.1}}])
def test_a_metric_with_no_better_direction_is_refused_before_any_table_is_asked_for(gauge, options):
    with pytest.raises(recgauge.InvalidInput, match=r"Neither direction .* Name it among the metrics instead"):
        gauge.compare(recommendations={"old": None, "new": None}, **options)


def test_a_primary_that_stands_for_several_cut_offs_is_refused(gauge):
    with pytest.raises(recgauge.InvalidInput, match='name one of "ndcg@5", "ndcg@10"'):
        gauge.compare(recommendations={"old": None, "new": None}, primary="ndcg", cutoffs=[5, 10])


def test_a_decision_needs_a_candidate_that_is_no_baseline(gauge):
    with pytest.raises(recgauge.InvalidInput, match="make a baseline the control"):
        gauge.compare(recommendations={"mine": None}, baselines=True, primary="ndcg@5")


def test_a_severe_finding_withholds_the_decision_and_the_winner(gauge):
    systems = hits_at(old=[0] * 50, new=[1] * 49 + [2])
    result = gauge.compare(**systems, train=systems["test"], primary="ndcg@3")
    assert (result.decision.action, result.winner) == ("withheld", None)
    assert "train_test_overlap" in result.decision.sentence


def test_other_candidates_share_the_action_and_not_its_reason(gauge):
    systems = {"old": OLD, "sad": scores(-1), "slow": scores(1, -1), "sadder": scores(-2)}
    decision = gauge.compare(scores=systems, primary="joy", guardrails={"speed": 0.2}).decision
    assert decision.sentence.startswith('Keep "old", and reject "slow": speed is worse by at least 0.8')
    assert decision.sentence.endswith('Reject "sad" and "sadder" too.')


def test_the_winner_does_not_depend_on_the_order_of_the_rows(gauge):
    systems, order = {name: scores() for name in "abcde"}, RANDOM.permutation(400)
    systems = {name: {**own, "joy": own["joy"] + at / 100} for at, (name, own) in enumerate(systems.items())}
    shuffled = {name: {column: values[order] for column, values in own.items()} for name, own in systems.items()}
    one, other = (gauge.compare(scores=each, metrics="joy").winner for each in (systems, shuffled))
    assert one.value == pytest.approx(other.value)
    assert one.low < one.value < 10.04
