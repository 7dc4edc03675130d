"""Exposure by group, through a server: by hand, against the slow reference, and on bad input."""

import numpy as np
import pytest
from pytest import approx

import recgauge
from tests.plugins.metrics.fairness import reference

ITEMS = {"item": [10, 20, 30, 40, 50], "provider": ["Smith, Jones", "Smith, Jones", "NA", "unseen", None]}
LISTS = {"user": ["u", "u", "v", "v"], "item": [10, 30, 20, 50]}
TEST = {"user": ["u", "v", "v", "v"], "item": [30, 30, 40, 99]}


def test_shares_match_a_worked_example(gauge):
    """The exposures are 1 + 1, 1/2 and 0. The relevant items are 0, 2 and 1, and the catalog's 2, 1 and 1."""
    metrics = [f"{name}(discount=reciprocal)@2" for name in reference.METRICS]
    result = gauge.evaluate(test=TEST, recommendations=LISTS, items=ITEMS, metrics=metrics)
    by_catalog, by_relevance, gini = result.values()

    assert [each.value for each in result.values()] == approx([0.3, 0.8, (1.5 + 2 + 0.5) / (3 * 2.5)])
    rows = [
        (group, each.exposure.value, each.catalog, each.relevance.value, each.excess.value)
        for group, each in by_relevance.shares.items()
    ]
    assert rows == [
        ("Smith, Jones", approx(0.8), 0.5, 0, approx(0.8)),
        ("NA", approx(0.2), 0.25, approx(2 / 3), approx(0.2 - 2 / 3)),
        ("unseen", 0, 0.25, approx(1 / 3), approx(-1 / 3)),
    ]
    assert [each.excess.value for each in by_catalog.shares.values()] == approx([0.3, -0.05, -0.25])
    assert by_catalog.shares["NA"].relevance is None
    assert by_relevance.options["by"] == "provider"
    assert by_relevance.details["slots_without_group"] == by_relevance.details["relevant_items_without_group"] == 1
    assert gini.curves["group_exposure"].y == approx((0, 0.8, 1, 1))


def world(seed, most_lists):
    """Lists of uneven length, and items with no, one or two genres. Some of the listed items are not described."""
    random = np.random.default_rng(seed)
    ids = random.choice(10**6, 30, replace=False).tolist()
    genres = {item: random.choice(list("abcdefg"), random.integers(3), replace=False).tolist() for item in ids[:27]}

    def some_items(most):
        return random.choice(ids, random.integers(2, most), replace=False).tolist()

    users = random.choice(10**6, 25, replace=False).repeat(random.integers(1, most_lists + 1, 25)).tolist()
    lists = [(user, some_items(8), some_items(5)) for user in users]

    def table(part):
        rows = [(each[0], number, item) for number, each in enumerate(lists) for item in each[part]]
        return dict(zip(("user", "request", "item"), map(list, zip(*rows, strict=True)), strict=True))

    items = {"item": list(genres), "genres": ["|".join(each) for each in genres.values()]}
    return lists, genres, {"recommendations": table(1), "test": table(2), "items": items}


@pytest.mark.parametrize("discount", reference.DISCOUNTS)
@pytest.mark.parametrize("list_by", [None, "request"])
def test_values_and_errors_match_leaving_out_each_user_in_turn(gauge, discount, list_by):
    lists, genres, tables = world(len(discount), most_lists=4 if list_by else 1)
    metrics = [f"{name}(by=genres,discount={discount})@5" for name in reference.METRICS]
    result = gauge.evaluate(**tables, metrics=metrics, list_by=list_by)

    for name, metric in zip(reference.METRICS, metrics, strict=True):
        without = [
            reference.value(name, [each for each in lists if each[0] != user], genres, 5, discount)
            for user in {each[0] for each in lists}
        ]
        assert result[metric].value == approx(reference.value(name, lists, genres, 5, discount))
        assert result[metric].standard_error == approx(np.std(without) * np.sqrt(len(without) - 1))
    shares = result[metrics[1]].shares.values()
    assert {each.group: each.exposure.value for each in shares} == approx(
        reference.exposure(lists, genres, 5, discount)
    )
    assert {each.group: each.relevance.value for each in shares} == approx(reference.relevance(lists, genres))
    assert {each.group: each.catalog for each in shares} == approx(reference.catalog(genres))


def test_a_comparison_gives_each_systems_shares_and_says_how_many_groups_it_lists(gauge, tmp_path):
    items = {"item": [1, 2, 3], "provider": ["<b>big</b>", "small", "third"]}
    user = list(range(40))
    systems = {"old": {"user": user, "item": [1] * 40}, "new": {"user": user, "item": [1, 2, 1, 3] * 10}}
    metric = "exposure_vs_catalog(top=1)@1"
    result = gauge.compare(recommendations=systems, items=items, metrics=[metric])

    assert [result.systems[name][metric].shares["<b>big</b>"].exposure.value for name in systems] == approx([1, 0.5])
    assert result.differences[0].value == approx(1 / 6 - 2 / 3)
    assert "the largest 1 of 3 groups" in str(result)
    result.save_report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "Share of exposure minus share of the catalog, by provider." in page
    assert "&lt;b&gt;big" in page and "<b>big" not in page


@pytest.mark.parametrize(
    ("items", "metric", "message"),
    [
        (ITEMS, "exposure_gini(by=seller)@2", "seller"),
        ({"item": [10], "seller": ["a"]}, "exposure_gini@2", "provider"),
        ({"item": [10, 20], "provider": ["", ""]}, "exposure_gini@2", "no item is in a group"),
        ({"item": [10, 10], "provider": ["a", "b"]}, "exposure_gini@2", "contradicts an earlier row"),
        (ITEMS, "exposure_gini(average=user)@2", "Leave out average"),
        (None, "exposure_gini@2", "items"),
    ],
)
def test_groups_that_cannot_be_read_are_refused(gauge, items, metric, message):
    with pytest.raises(recgauge.InvalidInput, match=message) as raised:
        gauge.evaluate(recommendations=LISTS, items=items, metrics=[metric])
    print(raised.value)


def test_lists_with_no_item_in_any_group_have_no_value(gauge):
    metrics = [f"{name}@2" for name in reference.METRICS]
    result = gauge.evaluate(test=TEST, recommendations=LISTS, items={"item": [40], "provider": ["a"]}, metrics=metrics)
    assert [(each.value, each.shares) for each in result.values()] == [(None, None)] * 3


def test_a_share_over_training_runs_is_their_mean_and_as_uncertain_as_they_differ(gauge):
    user, shares = np.arange(1000), [0.2, 0.5, 0.65]
    runs = [{"user": user, "item": np.where(user < 1000 * share, 1, 2)} for share in shares]
    items, metric = {"item": [1, 2], "provider": ["a", "b"]}, "exposure_vs_catalog@1"
    share = gauge.evaluate(recommendations=recgauge.Runs(runs), items=items, metrics=[metric])[metric].shares["a"]

    assert (share.exposure.value, share.excess.value) == approx((0.45, -0.05))
    for estimate in (share.exposure, share.excess):
        assert estimate.standard_error == approx(np.std(shares, ddof=1) / np.sqrt(3), rel=0.02)
    assert share.excess.low < -0.3 and share.excess.high > 0.3
