"""Mistakes that an evaluation must expose, on data whose truth is known."""

import pandas as pd
import pytest


@pytest.fixture(scope="module")
def ratings(gauge):
    return pd.DataFrame(gauge.simulate().interactions).drop(columns="preference")


def means_by(*keys):
    def model(train, pairs):
        means = train.groupby(list(keys))["rating"].mean().rename("prediction")
        return pairs.join(means, on=list(keys)).fillna(train["rating"].mean())

    return model


def test_an_overfitted_model_wins_on_its_training_rows_and_loses_under_cross_validation(gauge, ratings):
    models = [means_by("user", "item"), means_by("item")]
    memoriser, plain = (
        gauge.evaluate(test=ratings, predictions=model(ratings, ratings[["user", "item"]]), metrics="rmse")["rmse"]
        for model in models
    )
    assert memoriser.value == 0 < plain.low
    memoriser, plain = (gauge.cross_validate(model, ratings, metrics="rmse")["rmse"] for model in models)
    assert plain.high < memoriser.low


@pytest.mark.parametrize("leaked", [0, 1, 400])
def test_a_planted_leak_is_caught_and_counted(gauge, ratings, leaked):
    (fold,) = gauge.split(ratings, "temporal").folds
    train = pd.concat([fold.train, fold.test.sample(leaked, random_state=0)])
    predictions = means_by("user", "item")(train, fold.test[["user", "item"]])
    result = gauge.evaluate(train=train, test=fold.test, predictions=predictions, metrics="rmse")
    found = [(each.severity, each.figures["rows"]) for each in result.findings if each.code == "train_test_overlap"]
    assert found == ([("severe", leaked)] if leaked else [])
