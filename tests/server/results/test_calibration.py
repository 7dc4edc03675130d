"""The winner's interval, the possible best and the guardrails keep their promises, where the shortcuts do not.

The winner's interval and the possible best are conservative, so they get the band's lower limit and a cap on size.
"""

import numpy as np
import pytest

from recgauge_server.options.margins import Margin
from tests.server.results.designs import experiment, offline

pytestmark = pytest.mark.slow

REPLICATIONS, LEAST = 1000, 0.915
DISCOUNTS = 1 / np.log2(np.arange(2, 12))


def ndcg_scores(random, design, hit_rates, users=300):
    """Scores shaped (systems, users). Offline, the same users are easy for every system."""
    shape = (len(hit_rates), users)
    chance = np.array(hit_rates)[:, None] * random.uniform(0, 2, users if design is offline else shape)
    return (random.random(shape) < chance) * random.choice(DISCOUNTS, shape)


@pytest.mark.parametrize("design", [offline, experiment])
@pytest.mark.parametrize("lead", [0, 0.05], ids=["equal", "one is best"])
def test_the_winner_of_twenty_and_the_possible_best_hold_their_bands(design, lead):
    random, hit_rates, outcomes = np.random.default_rng(7), np.array([0.3] * 19 + [0.3 + lead]), []
    for _ in range(REPLICATIONS):
        conclusion, plain = design(ndcg_scores(random, design, hit_rates))
        board = conclusion.leaderboard
        first, winner, possible = (
            board.rows[0].system,
            board.winner,
            {row.system for row in board.rows if row.may_be_best},
        )
        truth, own = hit_rates[int(first)] * DISCOUNTS.mean(), plain[first]
        outcomes.append(
            {
                "covered": winner.low <= truth <= winner.high,
                "plain covered": own.low <= truth <= own.high,
                "bias": winner.value / truth - 1,
                "plain bias": own.value / truth - 1,
                "width": (winner.high - winner.low) / (own.high - own.low),
                "best is marked": "19" in possible,
                "best is first": first == "19",
                "marked": len(possible),
            }
        )
    found = {name: float(np.mean([each[name] for each in outcomes])) for name in outcomes[0]}
    print(design.__name__, lead, {name: round(value, 3) for name, value in found.items()})
    assert found["plain covered"] < LEAST <= found["covered"]
    assert found["best is first"] < LEAST <= found["best is marked"]
    assert found["width"] < 1.35
    assert abs(found["bias"]) < found["plain bias"] / 2


@pytest.mark.parametrize("design", [offline, experiment])
def test_a_system_that_is_far_ahead_of_nineteen_is_the_only_one_marked(design):
    conclusion, plain = design(ndcg_scores(np.random.default_rng(8), design, [0.2] * 19 + [0.5], users=600))
    board = conclusion.leaderboard
    assert [row.system for row in board.rows if row.may_be_best] == ["19"]
    assert board.winner.value == pytest.approx(plain["19"].value, rel=0.001)


def ships(conclusion):
    return conclusion.decision.chosen.action == "ship"


@pytest.mark.parametrize("design", [offline, experiment])
@pytest.mark.parametrize("margin", [Margin(0.03 * DISCOUNTS.mean()), Margin(0.1, is_share=True)], ids=["unit", "share"])
def test_a_candidate_that_is_just_past_its_margin_seldom_ships(design, margin):
    random = np.random.default_rng(9)
    found = [design(ndcg_scores(random, design, [0.3, 0.2699], 1000), margin)[0] for _ in range(REPLICATIONS)]
    shipped, not_worse = (
        np.mean(list(map(ships, found))),
        np.mean([each.differences[0].verdict != "worse" for each in found]),
    )
    print(f"{design.__name__}, {margin}: ships {shipped:.1%}; is not shown to be worse {not_worse:.1%}")
    assert 0.005 <= shipped <= 0.05 < not_worse


def test_a_candidate_that_is_past_its_margin_through_rare_losses_seldom_ships():
    """Most users see a small change in either direction, and one in 48 loses everything: 2.08% in all."""
    random, margin, outcomes = np.random.default_rng(10), Margin(0.02, is_share=True), []
    for _ in range(REPLICATIONS):
        old = (random.random(200) < 0.3) * random.uniform(0.7, 0.9, 200)
        new = old * random.uniform(0.98, 1.02, 200) * (random.random(200) > 1 / 48)
        conclusion, _ = offline([old, new], margin)
        outcomes.append((ships(conclusion), conclusion.differences[0].difference.relative.low >= -0.02))
    shipped, by_the_relative_change = np.mean(outcomes, axis=0)
    print(f"rare losses: ships {shipped:.1%}; by the unpadded relative change {by_the_relative_change:.1%}")
    assert shipped <= 0.05 < by_the_relative_change
