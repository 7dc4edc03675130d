"""Every built-in metric, option and convention against the slow references."""

from itertools import permutations

import pytest
from hypothesis import given, settings
from pytest import approx

from tests.plugins.metrics import awkward, list_reference, prediction_reference
from tests.plugins.metrics.beyond import reference as beyond
from tests.plugins.metrics.expectation import as_columns, assert_matches, text_of
from tests.plugins.metrics.fairness import reference as by_group

pytestmark = pytest.mark.slow


def test_every_built_in_metric_has_a_reference(declared):
    assert declared.keys() == {
        *list_reference.METRICS,
        *prediction_reference.METRICS,
        *beyond.METRICS,
        *by_group.METRICS,
    }


def test_every_convention_has_a_reference(gauge):
    assert {convention.name for convention in gauge.list_metrics().conventions} == list_reference.CONVENTIONS.keys()


def test_every_option_and_every_choice_is_tried(declared):
    for metric in declared.values():
        for option in metric.options:
            if metric.name in beyond.METRICS and not option.shared:
                tried = [each[option.name] for each in beyond.CHOICES[metric.name] if option.name in each]
                tried += [option.default_value] if tried else []
            elif metric.name in by_group.METRICS and not option.shared:
                tried = by_group.OPTIONS[option.name]
            else:
                tried = awkward.OPTIONS[option.name]
            assert tried and set(option.choices) <= set(tried), (metric.name, option.name)


def check_lists(gauge, declared, tables, asked, convention=None):
    asked = {text_of(name, options, k): (name, k, options) for name, k, options in asked}
    result = gauge.evaluate(**as_columns(tables), metrics=list(asked), convention=convention, per_user=True)
    for text, (name, k, options) in asked.items():
        expected = list_reference.expected(tables, name, k, options, convention)
        assert_matches(result[text], expected, declared[name], text)


def cutoffs(random):
    """Lists are cut at a request's largest k, unless a metric has none. Both must be tried."""
    return random.choice([awkward.CUTOFFS, awkward.CUTOFFS[1:4]])


@pytest.mark.parametrize("convention", [None, *list_reference.CONVENTIONS])
@settings(max_examples=15)
@given(random=awkward.randoms)
def test_list_metrics_match_the_reference_under_each_convention(gauge, declared, convention, random):
    tables = awkward.lists(random, tied="ties" in list_reference.CONVENTIONS.get(convention, {}))
    ks = cutoffs(random)
    check_lists(gauge, declared, tables, [(name, random.choice(ks), {}) for name in list_reference.METRICS], convention)


@settings(max_examples=100)
@given(random=awkward.randoms)
def test_list_metrics_match_the_reference_with_any_options_over_any_convention(gauge, declared, random):
    tied = random.random() < 0.5
    tables, ks, asked = awkward.lists(random, tied=tied), cutoffs(random), []
    for name in [*list_reference.METRICS, "ndcg", "ndcg", "half_life_utility"]:
        options = awkward.some_options(random, declared[name])
        if tied:
            options["ties"] = random.choice([rule for rule in awkward.OPTIONS["ties"] if rule != "shuffle"])
        if not tables["test"][0].keys() & {"rating", "relevance"}:
            options.pop("relevant", None)
        asked.append((name, random.choice(ks), options))
    check_lists(gauge, declared, tables, asked, random.choice([None, None, *list_reference.CONVENTIONS]))


@settings(max_examples=15)
@given(random=awkward.randoms)
def test_shuffled_ties_give_every_metric_one_order_that_respects_the_scores(gauge, random):
    items = random.sample(awkward.CATALOGS[1], 5)
    test = [{"user": "u", "item": item, "relevance": grade} for grade, item in enumerate(items)]
    rows = [{"user": "u", "item": item, "score": random.choice([1, 2])} for item in items]
    asked = [(name, 3, {}) for name in list_reference.METRICS] + [("dcg", None, {"gain": "linear"})]
    texts = [text_of(name, options, k) for name, k, options in asked]
    result = gauge.evaluate(**as_columns({"test": test, "recommendations": rows}), metrics=texts)

    def values(order):
        tables = {"test": test, "recommendations": order}
        return [
            list_reference.expected(tables, name, k, options | {"ties": "input"}).value for name, k, options in asked
        ]

    orders = [order for order in permutations(rows) if list(order) == sorted(order, key=lambda row: -row["score"])]
    assert any([result[text].value for text in texts] == approx(values(order)) for order in orders)


@pytest.mark.parametrize("average", [None, *awkward.OPTIONS["average"]])
@settings(max_examples=25)
@given(random=awkward.randoms)
def test_prediction_metrics_match_the_reference_under_each_averaging(gauge, declared, average, random):
    ratings = random.choice([[0, 1], [0, 0, 0, 1], [1, 2, 3, 5], [0.5, 1, 2.5, 3, 4.5]])
    probabilities = random.random() < 0.6
    tables, asked = awkward.predictions(random, ratings=ratings, probabilities=probabilities), {}
    for name, function in prediction_reference.METRICS.items():
        options = awkward.some_options(random, declared[name])
        if average:
            options["average"] = average
        if function not in prediction_reference.ON_ANY_SCALE and ratings[-1] > 1:
            options["positive"] = random.choice(awkward.OPTIONS["positive"])
        if probabilities or function not in prediction_reference.ON_PROBABILITIES:
            asked[text_of(name, options)] = (name, options)
    result = gauge.evaluate(**as_columns(tables), metrics=list(asked), per_user=True)
    for text, (name, options) in asked.items():
        assert_matches(result[text], prediction_reference.expected(tables, name, options), declared[name], text)
