"""Every metric beyond accuracy against its slow reference: alone, by segment, compared, and without each user."""

import numpy as np
import pytest
from pytest import approx
from scipy import sparse

from tests.plugins.metrics.beyond.reference import CHOICES, METRICS, WITHOUT_CUTOFF, expected
from tests.plugins.metrics.beyond.world import TARGETS, arguments, world
from tests.plugins.metrics.expectation import as_columns, text_of

pytestmark = pytest.mark.slow

OUTPUTS = ("recommendations", "predictions", "perturbed_recommendations", "perturbed_predictions")


def asked(k, choices=CHOICES):
    every = [
        (name, None if name in WITHOUT_CUTOFF else k, options)
        for name in METRICS
        for options in [{}, *choices.get(name, ())]
    ]
    return {text_of(name, options, k): (name, k, options) for name, k, options in every}


def among(tables, users):
    """What the model learned from stays whole."""
    return tables | {name: [row for row in tables[name] if row["user"] in users] for name in (*OUTPUTS, "test")}


@pytest.mark.parametrize("k", [None, 1, 3, 20])
@pytest.mark.parametrize("seed", range(4))
def test_values_and_each_users_own_match_the_reference(gauge, seed, k):
    tables = world(seed)
    result = gauge.evaluate(**arguments(tables), metrics=list(asked(k)), per_user=True)
    for text, metric in asked(k).items():
        value, per_user = expected(tables, *metric)
        assert result[text].value == approx(value, abs=1e-10), text
        assert per_user is None or result[text].per_user == approx(per_user, abs=1e-10), text


def test_row_order_changes_nothing(gauge):
    tables = world(4)
    backwards = {name: rows[::-1] for name, rows in tables.items()}
    one, other = (gauge.evaluate(**arguments(each), metrics=list(asked(3))) for each in (tables, backwards))
    for text in one:
        assert (one[text].value, one[text].low) == approx((other[text].value, other[text].low), abs=1e-12), text


def test_a_segment_scores_as_its_users_would_alone(gauge):
    tables, users = world(5, users=40), {"user": range(40), "half": [user % 2 for user in range(40)]}
    result = gauge.evaluate(**arguments(tables), metrics=list(asked(4, {})), users=users, segment_by="half")
    for text, metric in asked(4, {}).items():
        assert [segment.segment for segment in result[text].segments] == ["0", "1"]
        for half, segment in enumerate(result[text].segments):
            assert segment.value == approx(expected(among(tables, range(half, 40, 2)), *metric)[0]), text
            assert segment.low < segment.high, text


def test_compare_gives_the_difference_on_shared_users_with_an_interval(gauge):
    old = world(6, users=40)
    other = world(7, users=40)
    moved = [
        row | {"prediction": row["prediction"] + row["low"] / 9, "low": row["low"] - row["confidence"]}
        for row in old["predictions"]
    ]
    systems = {"old": old, "new": old | {"recommendations": other["recommendations"], "predictions": moved}}
    result = gauge.compare(
        **as_columns({name: old[name] for name in ("train", "test", "items")}),
        **{kind: as_columns({name: tables[kind] for name, tables in systems.items()}) for kind in OUTPUTS},
        target_items=TARGETS,
        metrics=list(asked(4, {})),
    )
    assert len(result.differences) == len(METRICS)
    for difference in result.differences:
        (before, own), (after, theirs) = (expected(each, *asked(4)[difference.metric]) for each in systems.values())
        gain = after - before if own is None else np.mean([theirs[user] - own[user] for user in own.keys() & theirs])
        assert difference.value == approx(gain, abs=1e-10), difference.metric
        assert difference.reason == "no user differs" or difference.low < difference.high, difference.metric


def test_compare_sees_that_one_system_predicts_fewer_rows(gauge):
    test = {"user": np.arange(200) // 2, "item": np.arange(200) % 2, "rating": np.ones(200)}
    whole = {"user": test["user"], "item": test["item"], "prediction": np.ones(200)}
    part = whole | {"prediction": np.where(np.arange(200) < 50, np.nan, 1)}
    result = gauge.compare(
        test=test, predictions={"whole": whole, "part": part}, metrics=["prediction_coverage", "mae"]
    )
    assert (result.differences[0].value, result.differences[0].verdict) == (-0.25, "worse")


def refitted_error(tables, name, k, users):
    values = [expected(among(tables, set(users) - {user}), name, k, {})[0] for user in users]
    return np.std(values) * np.sqrt(len(users) - 1)


@pytest.mark.parametrize("name", ["catalog_coverage", "gini", "entropy", "personalization"])
@pytest.mark.parametrize("seed", range(3))
def test_errors_of_exposure_are_those_of_refitting_without_each_user(gauge, name, seed):
    tables = world(seed, users=9)
    result = gauge.evaluate(**arguments(tables), metrics=[f"{name}@4"])[f"{name}@4"]
    assert result.standard_error == approx(refitted_error(tables, name, 4, range(1, 9)))


@pytest.mark.parametrize(("one_row_each", "tolerance"), [(True, 1e-9), (False, 0.1)])
def test_the_error_of_risk_coverage_is_that_of_refitting_exactly_for_one_row_each(gauge, one_row_each, tolerance):
    tables = world(8, users=30)
    if one_row_each:
        tables["predictions"] = list({row["user"]: row for row in tables["predictions"]}.values())
    users = {row["user"] for row in tables["predictions"]}
    result = gauge.evaluate(**arguments(tables), metrics=["risk_coverage"])["risk_coverage"]
    assert result.standard_error == approx(refitted_error(tables, "risk_coverage", None, users), rel=tolerance)


def test_cooccurrence_in_large_audiences_matches_a_full_matrix(gauge):
    """Here it is cheaper to take the items' overlaps, in two blocks, than to add up their audiences."""
    random = np.random.default_rng(0)
    item, user = random.integers(1200, size=160_000), np.arange(160_000) // 2
    has = sparse.csr_array((np.ones(len(item), bool), (item, user))).astype(float)
    lists = random.random((2000, 1200)).argsort(axis=1)[:, :4]
    shared, sizes = (has @ has.T).toarray(), has.sum(axis=1)
    both = sizes + sizes[:, None]
    distances = {
        "cosine": 1 - shared / np.sqrt(np.outer(sizes, sizes)),
        "jaccard": 1 - shared / (both - shared),
        "hamming": both - 2 * shared,
    }
    result = gauge.evaluate(
        train={"user": user, "item": item},
        recommendations={"user": np.arange(8000) // 4, "item": lists.ravel()},
        metrics=[f"diversity(distance={name})" for name in distances],
    )
    for found, matrix in zip(result.values(), distances.values(), strict=True):
        assert found.options["source"] == "cooccurrence"
        assert found.value == approx(matrix[lists[:, :, None], lists[:, None, :]].sum() / (2000 * 12), rel=1e-11)


def test_a_hundred_thousand_copies_of_some_users_score_as_those_users_do(gauge):
    """So many are worked on in several blocks."""
    tables, copies = world(9), 8000
    sent = as_columns(tables)
    many = {
        name: {
            "user": (np.array(sent[name]["user"]) + 14 * np.arange(copies)[:, None]).ravel(),
            "item": np.tile(sent[name]["item"], copies),
        }
        for name in ("train", "recommendations")
    }
    names = {"miscalibration": {}, "category_coverage": {}, "diversity": {"distance": "jaccard"}}
    result = gauge.evaluate(**many, items=sent["items"], metrics=[text_of(*each) for each in names.items()])
    for name, options in names.items():
        assert result[text_of(name, options)].value == approx(expected(tables, name, None, options)[0])
