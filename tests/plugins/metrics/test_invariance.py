"""What must not change a result."""

import pytest
from hypothesis import given, settings
from pytest import approx

from tests.plugins.metrics import awkward, list_reference, prediction_reference
from tests.plugins.metrics.expectation import as_columns

pytestmark = pytest.mark.slow

LIST_METRICS = [f"{name}@3" for name in list_reference.METRICS] + ["ndcg(gain=linear,exclude_seen=true)"]
PREDICTION_METRICS = [*prediction_reference.METRICS, "rmse(average=item)", "auc(average=user)"]


def numbers(gauge, tables, metrics):
    result = gauge.evaluate(**as_columns(tables), metrics=metrics)
    fields = ("value", "low", "high", "users", "users_skipped", "users_zeroed", "rows")
    return {(text, field): getattr(result[text], field) for text in metrics for field in fields}


def requests(random, *, tied):
    yield awkward.lists(random, tied=tied, ordered_by=random.choice([["rank"], ["score"]])), LIST_METRICS
    yield awkward.predictions(random, ratings=[0, 1], probabilities=True), PREDICTION_METRICS


def respelt(rows, spell):
    return [row | {"user": spell(row["user"]), "item": spell(row["item"])} for row in rows]


@settings(max_examples=15)
@given(random=awkward.randoms)
def test_row_order_changes_nothing_even_among_ties(gauge, random):
    for tables, metrics in requests(random, tied=True):
        shuffled = {name: random.sample(rows, len(rows)) for name, rows in tables.items()}
        assert numbers(gauge, shuffled, metrics) == approx(numbers(gauge, tables, metrics), abs=1e-9)


@settings(max_examples=15)
@given(random=awkward.randoms)
def test_ids_sent_as_integers_floats_or_text_change_nothing_even_among_ties(gauge, random):
    ids = [*dict.fromkeys(awkward.USERS + awkward.CATALOGS[0] + awkward.CATALOGS[1])]
    number = dict(zip(ids, random.sample(range(10**12), len(ids)), strict=True))
    for tables, metrics in requests(random, tied=True):
        integers = {name: respelt(rows, number.get) for name, rows in tables.items()}
        mixed = {name: respelt(rows, random.choice([float, str])) for name, rows in integers.items()}
        assert numbers(gauge, mixed, metrics) == approx(numbers(gauge, integers, metrics), abs=1e-9)


@settings(max_examples=15)
@given(random=awkward.randoms)
def test_renaming_users_and_items_changes_nothing_without_ties(gauge, random):
    ids = [*dict.fromkeys(awkward.USERS + awkward.CATALOGS[0] + awkward.CATALOGS[1])]
    alias = dict(zip(ids, (f"{at:03} ü" for at in random.sample(range(1000), len(ids))), strict=True))
    for tables, metrics in requests(random, tied=False):
        renamed = {name: respelt(rows, alias.get) for name, rows in tables.items()}
        assert numbers(gauge, renamed, metrics) == approx(numbers(gauge, tables, metrics), abs=1e-9)


@settings(max_examples=5)
@given(random=awkward.randoms)
def test_the_other_metrics_of_a_request_change_nothing(gauge, random):
    tables = awkward.lists(random, tied=True)
    together = numbers(gauge, tables, LIST_METRICS)
    for text in LIST_METRICS:
        assert numbers(gauge, tables, [text]).items() <= together.items()
