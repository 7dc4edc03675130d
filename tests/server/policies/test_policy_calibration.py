"""The intervals cover the truth with clustered users, heavy weights and rare rewards, where IPS by rows does not."""

import dataclasses
from collections import Counter

import numpy as np
import pytest

from tests.server.policies.worlds import ITEMS, PLAIN

pytestmark = pytest.mark.slow

REPLICATIONS = 1000
LOWER_BAND = 0.915
HEAVY = (0.5, 0.3, 0.1, 0.06, 0.03, 0.01)
WORLDS = {
    "clustered users": dataclasses.replace(PLAIN, users=200, rows_per_user=25),
    "heavy weights and rare rewards": dataclasses.replace(
        PLAIN, logger=HEAVY, rates=(0.005, 0.005, 0.01, 0.01, 0.02, 0.03)
    ),
    "heavy weights": dataclasses.replace(PLAIN, logger=HEAVY),
}
SEEN = np.array([1, 0.5])


def covers(estimate, truth):
    return estimate.low <= truth <= estimate.high


@pytest.mark.parametrize("name", WORLDS)
def test_intervals_hold_the_lower_band_and_ips_by_rows_does_not(gauge, name):
    """Each segment is a replication, which a test of the values shows to be valued as a log of its own would be."""
    world, random = WORLDS[name], np.random.default_rng(5)
    predictions = {"item": ITEMS, "prediction": np.array(world.rates[::-1])}  # They are wrong on purpose.
    policies, covered, judged, widths = {"new": world.table(world.policy)}, Counter(), Counter(), []
    for _ in range(REPLICATIONS // 250):
        logs = [world.log(random) for _ in range(250)]
        for log in logs:
            chosen = np.array(world.policy)[(log["item"][:, None] == ITEMS).argmax(axis=1)]
            earned = chosen / log["propensity"] * log["click"]
            covered["by rows"] += abs(earned.mean() - world.truth) <= 1.96 * earned.std(ddof=1) / np.sqrt(len(earned))
            widths.append(earned.mean())
        whole = {column: np.concatenate([log[column] for log in logs]) for column in logs[0]}
        upload = gauge.upload(whole | {"draw": np.repeat(np.arange(250), [len(log["item"]) for log in logs])})
        for estimator in ("ips", "snips", "dr", "sndr"):
            sent = predictions if "dr" in estimator else None
            result = gauge.compare_policies(
                upload, policies=policies, metrics="click", predictions=sent, estimator=estimator, segment_by="draw"
            )
            for value, view in zip(result.systems["new"]["click"].segments, result.differences[0].views, strict=True):
                if value.low is not None:
                    judged.update([estimator, f"{estimator} difference"])
                    covered[estimator] += covers(value, world.truth)
                    covered[f"{estimator} difference"] += covers(view, world.true_difference)
                    covered["narrow"] += value.high - value.low < 12 * np.std(widths)
    rates = {each: covered[each] / count for each, count in judged.items()}
    print(name, rates, judged["ips"], covered["by rows"] / REPLICATIONS)
    assert min(judged.values()) > 0.85 * REPLICATIONS
    assert min(rates.values()) >= LOWER_BAND
    assert covered["narrow"] > 0.8 * 4 * judged["ips"]
    if name != "heavy weights":
        assert covered["by rows"] / REPLICATIONS < LOWER_BAND


def test_position_based_holds_the_lower_band(gauge):
    world, random = dataclasses.replace(WORLDS["heavy weights and rare rewards"], users=200), np.random.default_rng(6)
    options = {"policies": {"new": world.table(world.policy)}, "logger": world.table(world.logger)}
    covered = []
    for _ in range(REPLICATIONS // 250):
        logs = [world.log(random) for _ in range(250)]
        whole = {column: np.concatenate([log[column] for log in logs]) for column in logs[0]}
        whole["draw"] = np.repeat(np.arange(250), [len(log["item"]) for log in logs])
        # Each request gets a second position, whose item is drawn in the same way and is seen half as often.
        rows, second = len(whole["item"]), random.choice(6, len(whole["item"]), p=world.logger)
        below = whole | {"item": ITEMS[second], "propensity": np.array(world.logger)[second]}
        below["click"] = (random.random(rows) < SEEN[1] * np.array(world.rates)[second]).astype(int)
        log = {column: np.concatenate([whole[column], below[column]]) for column in whole}
        log |= {"request": np.tile(np.arange(rows), 2), "position": np.repeat([1, 2], rows)}
        result = gauge.compare_policies(log, metrics="click", position_bias=SEEN, segment_by="draw", **options)
        for value, view in zip(result.systems["new"]["click"].segments, result.differences[0].views, strict=True):
            if value.low is not None:
                covered.append((covers(value, 1.5 * world.truth), covers(view, 1.5 * world.true_difference)))
    print("position_based", np.mean(covered, axis=0), len(covered))
    assert len(covered) > 0.85 * REPLICATIONS
    assert np.mean(covered, axis=0).min() >= LOWER_BAND
