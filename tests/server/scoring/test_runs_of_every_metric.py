"""With training runs, every built-in metric is the mean of what each run scores alone."""

import numpy as np
import pandas as pd
import pytest

import recgauge
from tests.server.partitions.test_same_answers import every_metric

pytestmark = pytest.mark.slow

SEEDS = (41, 3, 7)
SIDES = ("before", "after")
KINDS = ["lists", "ratings", "chances"]
ARRANGEMENTS = {"plain": {}, "folds": {}, "list_by": {"list_by": "session"}}


def tables_of(gauge, kind, arrangement):
    """The shared tables, and the outputs of eight runs that serve the same users."""
    random, by_session = np.random.default_rng(1), arrangement == "list_by"
    models = {f"run{number}": 0.3 + 0.08 * number for number in range(8)}
    world = gauge.simulate(
        users=40, items=50, rows_per_user=16, models=models, sessions_per_user=4 if by_session else None
    )
    test, train = pd.DataFrame(world.test), pd.DataFrame(world.train)

    def output(name):
        if kind == "lists":
            return pd.DataFrame(world.recommendations[name]).query("user % 11 != 3")
        table = pd.DataFrame(world.predictions[name]).query("user % 11 != 3")
        value, doubt = table["prediction"], random.random(len(table)).round(1)
        table = table.assign(low=value - doubt, high=value + doubt, confidence=-doubt)
        return table.assign(prediction=(value / 5).round(2)) if kind == "chances" else table

    outputs = list(map(output, models))
    if arrangement == "folds":
        test = test.assign(fold=test["item"] % 2)
        others = outputs[1:] + outputs[:1]
        outputs = [
            pd.concat([one.assign(fold=0), two.assign(fold=1)]) for one, two in zip(outputs, others, strict=True)
        ]
    items = pd.DataFrame({**world.items, "factors": list(world.items["factors"])})
    users = {"user": world.users["user"], "half": world.users["user"] % 2}
    shared = {"test": test, "train": train, "items": items, "users": users, "segment_by": "half", "baselines": True}
    metrics = every_metric(gauge)[kind]
    if arrangement != "plain":
        metrics = [text for text in metrics if "average=item" not in text and "average=user" not in text]
    return {**shared, **ARRANGEMENTS[arrangement], "metrics": metrics, "target_items": range(20)}, outputs


def stacked(runs):
    return pd.concat(run.assign(seed=seed) for seed, run in zip(SEEDS, runs, strict=False)).sample(
        frac=1, random_state=0
    )


def results_of(systems):
    values = {}
    for system, results in systems.items():
        for metric, result in results.items():
            values[system, metric] = result.value
            values |= {(system, metric, each.segment): each.value for each in result.segments}
    return values


def on_fixed_users(values):
    """Leaves out the metric that only users with a hit have. A difference in it is on those whom every run hits."""
    return {key: value for key, value in values.items() if not key[1].startswith("lift_index")}


def evaluated(result):
    changes = {(side, each.metric): getattr(each, side).value for each in result.changes.values() for side in SIDES}
    return results_of({"model": result, **result.baselines}) | on_fixed_users(changes)


def mean_of(singles):
    values = {key: [single[key] for single in singles] for key in singles[0]}
    return {key: None if None in own else pytest.approx(np.mean(own), rel=1e-9) for key, own in values.items()}


@pytest.mark.parametrize("arrangement", ARRANGEMENTS)
@pytest.mark.parametrize("kind", KINDS)
def test_evaluate_gives_the_mean_of_the_single_runs(gauge, kind, arrangement):
    shared, outputs = tables_of(gauge, kind, arrangement)
    name = "recommendations" if kind == "lists" else "predictions"

    def evaluate(own, perturbed, **options):
        return gauge.evaluate(**shared, **{name: own, f"perturbed_{name}": perturbed}, **options)

    own, perturbed = outputs[:2], outputs[3:5]
    singles = [evaluate(*pair) for pair in zip(own, perturbed, strict=True)]
    expected = mean_of(list(map(evaluated, singles)))
    assert sum(value is not None for value in expected.values()) > 4 * len(shared["metrics"])
    as_tables = evaluate(recgauge.Runs(own), recgauge.Runs(perturbed))
    as_column = evaluate(stacked(own), stacked(perturbed), replicate_by="seed")
    assert evaluated(as_tables) == expected
    assert evaluated(as_column) == expected
    for metric, result in as_tables.items():
        assert (result.low, result.high) == pytest.approx((as_column[metric].low, as_column[metric].high)), metric


@pytest.mark.parametrize("arrangement", ARRANGEMENTS)
@pytest.mark.parametrize("kind", KINDS)
def test_compare_gives_the_mean_of_the_single_runs(gauge, kind, arrangement):
    shared, outputs = tables_of(gauge, kind, arrangement)
    name = "recommendations" if kind == "lists" else "predictions"

    def compare(old, new, **options):
        perturbed = {"old": outputs[6], "new": new}
        result = gauge.compare(**shared, **{name: {"old": old, "new": new}, f"perturbed_{name}": perturbed}, **options)
        differences = {(each.system, each.metric, "difference"): each.value for each in result.differences}
        return on_fixed_users(results_of(result.systems) | differences)

    old, new = outputs[0], outputs[1:4]
    expected = mean_of([compare(old, run) for run in new])
    assert compare(old, recgauge.Runs(new)) == expected
    assert compare(old, stacked(new), replicate_by="seed") == expected
