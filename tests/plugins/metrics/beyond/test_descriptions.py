"""The `items` table in the forms that people have it."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import recgauge

LIST = {"user": [1, 1, 1, 1], "item": [1, 2, 3, 4]}
HAMMING = "diversity(distance=hamming)"
FICTION = "Science Fiction"


def score(gauge, items, metric="diversity", **tables):
    return gauge.evaluate(recommendations=LIST, items=items, metrics=[metric], **tables)[metric]


def as_file(folder, items):
    pd.DataFrame(items).to_csv(folder / "items.csv", index=False)
    return folder / "items.csv"


@pytest.mark.parametrize(
    "genres",
    [
        [f"Action|{FICTION}", "Action", FICTION, "(no genres listed)"],
        [f" Action | {FICTION}|", "Action|Action ", f" {FICTION}", None],
        [f"Action, {FICTION}", "Action", FICTION, ""],
        [f"Action;{FICTION}", "Action", FICTION, "N/A"],
        ["Action|Crime, true", "Action", "Crime, true", ""],
        ["['Action', \"Children's\"]", "['Action']", '["Children\'s"]', "[]"],
        [f"[Action, {FICTION}]", "[Action]", f"[{FICTION}]", "(no genres listed)"],
        [["Action", FICTION], ["Action"], [FICTION], []],
        [["Action", FICTION], ["Action "], [FICTION], ["(no genres listed)"]],
        [[7, 9], [7], [9], None],
    ],
)
@pytest.mark.parametrize("in_file", [False, True])
def test_categories_are_read_in_every_usual_form(gauge, tmp_path, genres, in_file):
    items = {"item": [1, 2, 3, 4], "genres": genres}
    result = score(gauge, as_file(tmp_path, items) if in_file else items, HAMMING)
    assert result.value == approx((1 + 1 + 2) / 3)
    assert (result.options["source"], result.details["slots_without_description"]) == ("categories", 1)


@pytest.mark.parametrize("category", [[FICTION, FICTION, "Science", None], [5, 5, 6, np.nan]])
def test_a_cell_without_a_separator_is_one_category(gauge, category):
    assert score(gauge, {"item": [1, 2, 3, 4], "category": category}, "category_coverage").value == 2


@pytest.mark.parametrize(
    "columns",
    [
        {"x": [1, 0, -3, 1], "y": [0, 2.5, 0, None]},
        {"x": [1, 0, -3, 1], "y": [0, 1, 0, None], "title": [300, 1917, 2012, 21], "price": [1, 2, 3, 4]},
        {"x": [1, 0, -3, 1], "y": [0, 1, 0, None], "plot": ["a", "b", "c", "7"], "empty": [None] * 4, "": range(4)},
        {"factors": [[1, 0], [0, 2.5], [-3, 0], None], "year": [1990, 2000, 2010, 2020]},
        {"e": [np.array([1.0, 0]), np.array([0, 2.5]), np.array([-3.0, 0]), np.zeros(2)]},
        {"e": [[1.0, 0], [0, 2.5], [-3.0, 0], [1e-161, 2e-161]]},
        {"e": ["[1, 0]", " [0, 2.5e0]", "[-3, 0]", "[1, nan]"], "cast": [["a"], ["b"], [], []]},
        {"embedding": ["1 0", "0 2.5", "-3 0", ""]},
    ],
)
@pytest.mark.parametrize("in_file", [False, True])
def test_vectors_are_the_embedding_or_else_the_numeric_columns(gauge, tmp_path, columns, in_file):
    items = {"item": [1, 2, 3, 4], **columns}
    result = score(gauge, as_file(tmp_path, items) if in_file else items)
    assert result.value == approx((1 + 2 + 1) / 3)
    assert (result.options["source"], result.details["slots_without_description"]) == ("vectors", 1)


def test_hamming_on_flags_counts_the_columns_that_differ(gauge):
    items = {"item": [1, 2, 3], "new": [True, False, False], "long": [1, 1, 0]}
    assert score(gauge, items, HAMMING).value == approx((1 + 2 + 1) / 3)


def test_the_reply_names_the_columns_that_were_taken_as_features(gauge):
    items = {"item": [1, 2], "title": ["a", "b"], "x": [1, 2], "y": [3, 4]}
    reply = gauge.evaluate(recommendations=LIST, items=items, metrics=["diversity"]).reply
    assert next(table.columns["features"] for table in reply.provenance.tables if table.name == "items") == '"x", "y"'


def test_rows_that_repeat_an_item_and_agree_are_one(gauge):
    items = {"item": [1, 2, 1], "genres": ["a|b", "a", "b|a"], "x": [None, 1, None]}
    assert score(gauge, items, HAMMING).value == 1
    assert score(gauge, items, "diversity(source=vectors)").details["slots_without_description"] == 3


@pytest.mark.parametrize("distance", ["cosine", "jaccard", "hamming"])
@pytest.mark.parametrize("column", [{"genres": ["a", "b"]}, {"x": [2, 3]}])
def test_lists_of_undescribed_items_are_skipped_and_counted(gauge, distance, column):
    result = score(gauge, {"item": [8, 9], **column}, f"diversity(distance={distance})")
    assert (result.value, result.users_skipped, result.details["slots_without_description"]) == (None, 1, 4)


@pytest.mark.parametrize(
    ("columns", "metric", "message"),
    [
        ({"item": [1, 2, 1], "genres": ["a", "b", "b"]}, "diversity", 'items, column "genres", row 3: .* contradicts'),
        ({"item": [1, 2, 1], "x": [1, 2, None]}, "diversity", 'column "x", row 3: .* contradicts'),
        ({"item": [1, 1, 2], "e": [[1, 2], [1, 3], [1, 2]]}, "diversity", 'column "e", row 2: .* contradicts'),
        ({"item": [1, 2, 2], "price": [1, 2, 3]}, "utility", 'column "price", row 3: .* contradicts'),
        ({"x": ["1", "2", "3o"]}, "diversity", 'column "x", row 3: "3o" is not a number'),
        ({"e": [[1, 2], [1, 2], [1]]}, "diversity", 'column "e", row 3: its list does not have 2 numbers'),
        ({"e": ["[1, 2]", "[1, x]", "[1, 2]"]}, "diversity", 'column "e", row 2: "x" is not a number'),
        ({"e": [[1.0, 2], [1, 2], [1, np.inf]]}, "diversity", 'column "e", row 3: inf is infinite'),
        ({"e": ["[1 ... 2]"] * 3}, "diversity", "was shortened"),
        ({"e": [[1]] * 3, "f": [[2]] * 3}, "diversity", 'the embedding could be any of "e", "f"'),
        ({"x": [1, -2, 3]}, "diversity(distance=jaccard)", "no negative features"),
        ({"title": ["a", "b", "c"]}, "diversity", 'items, column "categories": there is no such column'),
        ({"genres": ["a", "b", "c"]}, "diversity(source=vectors)", "items: no column holds features"),
        ({"genres": ["a", "b", "c"]}, "utility", 'items, column "value": there is no such column'),
        ({"item": []}, "category_coverage", "items: it has no rows"),
    ],
)
def test_a_faulty_description_is_refused_with_its_place(gauge, columns, metric, message):
    with pytest.raises(recgauge.InvalidInput, match=message):
        score(gauge, {"item": [1, 2, 3], **columns}, metric, test=LIST)
