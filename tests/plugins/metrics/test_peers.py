"""What other libraries return on MovieTweetings, matched under their conventions."""

import json

import pytest
from pytest import approx

LISTS = [
    *(
        (library, model)
        for library in ("rectools", "replay", "ranx", "pytrec_eval")
        for model in ("popular", "als", "knn")
    ),
    ("lenskit", "knn"),
]
PREDICTIONS = ["svd", "bias"]


@pytest.fixture(scope="module")
def folder(data):
    return data / "movietweetings"


@pytest.fixture(scope="module")
def peers(folder):
    return json.loads((folder / "expected.json").read_text())


def test_every_recorded_value_is_compared(peers):
    assert peers.keys() == {"recommendations", "predictions"}
    assert {(library, model) for library, models in peers["recommendations"].items() for model in models} == set(LISTS)
    assert peers["predictions"].keys() == set(PREDICTIONS)


@pytest.mark.parametrize(("library", "model"), LISTS)
def test_a_convention_gives_its_librarys_numbers(gauge, folder, peers, library, model):
    expected = peers["recommendations"][library][model]
    if library == "lenskit":
        # It was given the lists of the file alone, and not the empty ones that its pipelines return for cold users.
        expected = {text.replace("@", "(no_list=skip)@"): value for text, value in expected.items()}
    result = gauge.evaluate(
        test=folder / "test.csv",
        recommendations=folder / f"recommendations_{model}.csv",
        metrics=list(expected),
        convention=library,
    )
    assert {text: result[text].value for text in expected} == approx(expected, abs=1e-9)


@pytest.mark.parametrize("model", PREDICTIONS)
def test_prediction_metrics_give_the_numbers_of_scikit_learn_scipy_and_pandas(gauge, folder, peers, model):
    expected = peers["predictions"][model]
    result = gauge.evaluate(
        test=folder / "test.csv", predictions=folder / f"predictions_{model}.csv", metrics=list(expected)
    )
    assert {text: result[text].value for text in expected} == approx(expected, abs=1e-9)
