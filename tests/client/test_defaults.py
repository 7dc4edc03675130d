"""With no metric named, the tables choose; and research files need no conversion."""

import re

import pytest

TEST = {"user": [1, 2], "item": ["a", "b"], "rating": [5, 3]}
PAIRS = {"user": [1, 2], "item": ["a", "b"]}
OF_LISTS = {"ndcg@10", "recall@10", "precision@10", "mrr@10", "hit_rate@10"}


@pytest.mark.parametrize(
    ("tables", "expected"),
    [
        ({"test": TEST, "recommendations": PAIRS}, OF_LISTS),
        (
            {"test": TEST, "recommendations": PAIRS, "train": {"user": [3], "item": ["a"]}},
            OF_LISTS | {"catalog_coverage@10", "gini@10", "novelty@10"},
        ),
        ({"test": TEST, "predictions": {**PAIRS, "prediction": [4, 4]}}, {"mae", "rmse"}),
        (
            {"predictions": {"label": [0, 1], "prediction": [0.2, 0.7]}},
            {"auc", "log_loss", "brier", "calibration_error"},
        ),
    ],
)
def test_the_default_metrics_suit_the_tables(gauge, tables, expected):
    assert set(gauge.evaluate(**tables)) == expected


def test_a_comparison_has_the_same_defaults(gauge):
    result = gauge.compare(test=TEST, recommendations={"old": PAIRS, "new": PAIRS})
    assert {each.metric for each in result.differences} == OF_LISTS


def test_the_demo_takes_ratings_dat(cli, data):
    shown = cli("demo", data / "movietweetings" / "ratings.dat").stdout
    assert re.search(r"\ntest +20,000 +6,263 ", shown)
    assert re.search(r"\nndcg@10 +popular +0\.0", shown)


def test_evaluate_takes_trec_evals_files(cli, data):
    folder = data / "trec_eval"
    shown = cli("evaluate", "--test", folder / "qrels.test", "--recommendations", folder / "results.test").stdout
    assert re.search(r"\nprecision@10 +0\.30 \[", shown)  # P_10 in out.test.aq


def test_movies_dat_serves_as_items(gauge, data):
    folder = data / "movietweetings"
    rows = [line.split("::") for line in (folder / "movies.dat").read_text(encoding="utf-8").splitlines()]
    by_hand = {"item": [row[0] for row in rows], "genres": [row[2] for row in rows]}
    from_file, from_columns = (
        gauge.evaluate(recommendations=folder / "recommendations_knn.csv", items=items, metrics="diversity@10")
        for items in (folder / "movies.dat", by_hand)
    )
    assert 0 < from_file["diversity@10"].value == from_columns["diversity@10"].value
