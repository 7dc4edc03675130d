"""The MovieTweetings lists, against RecTools and against what must hold of a popularity model."""

import pytest
from pytest import approx

# From RecTools 0.19.0, with item ids read as text: calc_metrics(metrics, recommendations, test, train, catalog) for
# MeanInvUserFreq, Serendipity, IntraListDiversity, CatalogCoverage(normalize=True) and AvgRecPopularity, at k=10.
# The catalog was the items of train. The distance was PairwiseHammingDistanceCalculator, on a 0/1 column per genre
# of movies.dat, without the 66 films that have none.
RECTOOLS = {
    "novelty@10": {"popular": 3.9367838463365996, "als": 5.293076699764728, "knn": 7.962059759439495},
    "rank_serendipity@10": {
        "popular": 5.537664464468666e-06,
        "als": 5.520179978739399e-05,
        "knn": 2.9083491911148644e-05,
    },
    "catalog_coverage@10": {"popular": 0.0033981098014229587, "als": 0.011362429648508017, "knn": 0.4176489327811405},
    "average_popularity@10": {"popular": 973.4416259325957, "als": 417.59552354000516, "knn": 462.07945094337293},
}
RECTOOLS_DIVERSITY = {"popular": 4.003230140353887, "als": 3.87782637280965, "knn": 3.613005055179193}


@pytest.fixture(scope="module")
def films(data):
    return data / "movietweetings"


@pytest.fixture(scope="module")
def lists(films):
    return {name: films / f"recommendations_{name}.csv" for name in RECTOOLS_DIVERSITY}


@pytest.fixture(scope="module")
def results(gauge, films, lists):
    split = {"train": films / "train.csv", "test": films / "test.csv"}
    metrics = [*RECTOOLS, "serendipity@10", "unexpectedness@10"]
    return {name: gauge.evaluate(**split, recommendations=path, metrics=metrics) for name, path in lists.items()}


@pytest.mark.parametrize("metric", RECTOOLS)
def test_values_equal_those_of_rectools(results, metric):
    assert {name: result[metric].value for name, result in results.items()} == approx(
        RECTOOLS[metric], rel=1e-12, abs=0
    )


@pytest.mark.parametrize("name", RECTOOLS_DIVERSITY)
def test_hamming_diversity_equals_that_of_rectools(gauge, films, lists, name):
    text = "diversity(distance=hamming,one_item=zero)@10"
    result = gauge.evaluate(recommendations=lists[name], items=films / "movies.dat", metrics=[text])[text]
    assert result.value == approx(RECTOOLS_DIVERSITY[name], rel=1e-12)
    assert result.details["slots_without_description"] == (56 if name == "knn" else 0)


@pytest.mark.parametrize("metric", ["novelty@10", "catalog_coverage@10"])
def test_popular_lists_are_clearly_the_least_novel_and_the_narrowest(results, metric):
    assert results["popular"][metric].high < min(results[name][metric].low for name in ("als", "knn"))


def test_popular_lists_hold_nothing_unexpected(results):
    assert results["popular"]["unexpectedness@10"].value == results["popular"]["serendipity@10"].value == 0
    assert results["als"]["serendipity@10"].low > 0


def test_a_model_equal_to_the_baseline_has_no_serendipity(gauge, films, lists):
    tables = {"test": films / "test.csv", "recommendations": lists["als"], "baseline": lists["als"]}
    result = gauge.evaluate(**tables, metrics=["serendipity@10", "precision@10"])
    assert result["serendipity@10"].value == 0 < result["precision@10"].value
