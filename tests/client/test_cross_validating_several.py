"""`cross_validate` with several models, and with several seeds of each."""

import numpy as np
import pandas as pd
import pytest

import recgauge


@pytest.fixture(scope="module")
def ratings(gauge):
    return pd.DataFrame(gauge.simulate(users=60, items=40, rows_per_user=12).interactions)


def mean(train, pairs):
    return pairs.assign(prediction=train["rating"].mean())


def noisy(train, pairs, seed):
    return pairs.assign(prediction=train["rating"].mean() + np.random.default_rng(seed).normal(0, 2, len(pairs)))


def test_several_models_and_seeds_give_a_comparison_of_the_single_results(gauge, ratings):
    def alone(model, **options):
        return gauge.cross_validate(model, ratings, metrics="rmse", folds=3, seed=4, **options)["rmse"].value

    of_runs = np.mean([alone(lambda train, pairs, seed=seed: noisy(train, pairs, seed)) for seed in (5, 6, 9)])
    models, seeds = {"noisy": noisy, "mean": mean}, {"noisy": [5, 6, 9]}
    result = gauge.cross_validate(models, ratings, seeds=seeds, primary="rmse", folds=3, seed=4)
    assert isinstance(result, recgauge.Comparison)
    assert result.differences[0].value == pytest.approx(alone(mean) - of_runs)
    assert dict(result.reply.provenance.runs) == {"noisy": 3, "mean": 1}
    assert (result.decision.action, result.decision.system) == ("ship", "mean")
    assert alone(noisy, seeds=iter([5, 6, 9])) == pytest.approx(of_runs)


def test_every_model_of_lists_gets_every_seed_in_every_fold(gauge, ratings):
    calls = []

    def model(name):
        def recommend(train, users, seed):
            calls.append((name, seed))
            return {"user": users, "item": np.random.default_rng(seed).choice(train["item"], len(users))}

        return recommend

    models = {"a": model("a"), "b": model("b")}
    result = gauge.cross_validate(models, ratings, seeds=range(2), metrics="recall@1", folds=2, control="b")
    assert sorted(calls) == sorted([("a", 0), ("a", 1), ("b", 0), ("b", 1)] * 2)
    assert [(each.system, each.control, each.value) for each in result.differences] == [("a", "b", 0)]


def never(*arguments, **options):
    pytest.fail("The model was trained.")


TWO = {"old": never, "new": never}


@pytest.mark.parametrize(
    ("model", "options", "words"),
    [
        (TWO, {"primary": "rmes"}, "rmse"),
        (TWO, {"metrics": "rmse", "control": "odl"}, "not among"),
        (TWO, {"guardrails": {"rmse": -1}}, "the most that may be lost"),
        (TWO, {"primary": "rmse", "guardrails": {"ndcg@5": 0.1}}, "one call for each kind"),
        (TWO, {"metrics": "rmse", "seeds": [1, 1, 2]}, "different seeds"),
        (TWO, {"metrics": "rmse", "seeds": 3}, "different seeds"),
        (TWO, {"metrics": "rmse", "seeds": range(10**4)}, "--max-runs"),
        (TWO, {"metrics": "rmse", "seeds": {"nwe": [1, 2]}}, "no model has that name"),
        (TWO, {"metrics": "rmse", "per_user": True}, "for one model"),
        (TWO, {}, "Name the metrics"),
        ({"only": never}, {"metrics": "rmse"}, "two systems"),
        (never, {"primary": "rmse"}, "Pass the models by name"),
    ],
)
def test_a_mistake_is_refused_before_any_training(gauge, ratings, model, options, words):
    with pytest.raises(recgauge.InvalidInput, match=words):
        gauge.cross_validate(model, ratings, **options)
