"""A plugin's fault fails one call, names the plugin, and leaves the server serving."""

import inspect
import typing
from pathlib import Path

import pytest
from scipy.sparse import csr_array

import recgauge
from recgauge_plugin import Flags, Floats, GradedSlots, Integers, Slots
from recgauge_plugin.testing.samples import sample
from recgauge_server.inputs.kinds import INPUT_KINDS
from tests.server.metrics import misbehaving
from tests.server.metrics.test_plugins import install
from tests.servers import running_server

pytestmark = pytest.mark.slow

WEIGHTS = {f"{table}.weight": [1, 2] for table in ("test", "train", "recommendations", "predictions", "items")}
TABLES = sample("ratings from 1 to 5", "a noisy model", WEIGHTS)
TABLES["target_items"] = TABLES["target_items"]["item"]
SMALL = {name: TABLES[name] for name in ("test", "recommendations")}
INPUTS = {
    name: kind for name, kind in typing.get_type_hints(misbehaving.scribble.function).items() if kind in INPUT_KINDS
}
# These are worked out for the caller, who may do as it likes with them.
COMPUTED = ("total", "labels", "holds", "rank_of")


def arrays(path, kind):
    """The path of every array that the contract offers under an input."""
    for name, member in inspect.getmembers(kind, lambda each: isinstance(each, property) or inspect.isfunction(each)):
        if not name.startswith("_"):
            result = typing.get_type_hints(getattr(member, "fget", member), {"csr_array": csr_array})["return"]
            if result in (Slots, GradedSlots):
                yield from arrays(f"{path}.{name}", result)
            elif result is csr_array:
                yield from (f"{path}.{name}.{part}" for part in ("data", "indices", "indptr"))
            elif result in (Flags, Floats, Integers):
                yield f"{path}.{name}"


PATHS = [path for name, kind in INPUTS.items() for path in arrays(name, kind)]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    environment = install(tmp_path_factory.mktemp("plugin"), "acme-faults", Path(misbehaving.__file__).read_text())
    with running_server(env=environment) as server, recgauge.Client(server.address) as client:
        yield server, client, client.evaluate(**SMALL, metrics="ndcg@5").reply


def fail(served, text, tables):
    """The error of a call that must fail, and what the server logged meanwhile."""
    server, client, before = served
    start = len(server.log)
    with pytest.raises(recgauge.ServerError, match=r"of the plugin acme-faults 1\.2") as raised:
        client.evaluate(**tables, metrics=text)
    assert raised.value.reason == "PLUGIN_FAILED"
    assert client.evaluate(**SMALL, metrics="ndcg@5").reply == before
    return str(raised.value), server.log[start:]


@pytest.mark.parametrize(
    ("how", "exception"),
    [
        ("raises", "ZeroDivisionError"),
        ("exits", "SystemExit"),
        ("raises_later", "AttributeError"),
        ("writes_later", "ValueError"),
    ],
)
def test_an_exception_is_named_to_the_caller_and_its_traceback_is_logged(served, how, exception):
    error, log = fail(served, f"misbehave(how={how})", SMALL)
    assert exception in error and "acme_faults.py" not in error
    assert f"{exception} at" in log and "acme_faults.py" in log


@pytest.mark.parametrize(
    ("how", "problem"),
    [
        ("wrong_length", "not one number per user"),
        ("wrong_unit", "not evidence per user"),
        ("no_evidence", "returned float"),
        ("infinite", "must be finite"),
        ("averaged", "not one number per user"),
        ("infinite_term", "an infinity"),
        ("infinite_finish", "an infinity"),
        ("complex_finish", "complex128"),
        ("no_terms", "no terms"),
        ("term_of_zero", "not 0 for an item that nobody is shown"),
        ("huge_count", "whole numbers from 0"),
        ("negative_count", "whole numbers from 0"),
        ("fractional_count", "whole numbers from 0"),
        ("taken_count", "users_without_list"),
        ("garbled_count", "UnicodeEncodeError"),
        ("garbled_option", "UnicodeEncodeError"),
    ],
)
def test_faulty_evidence_is_described_to_the_caller(served, how, problem):
    assert problem in fail(served, f"misbehave(how={how})", SMALL)[0]


@pytest.mark.parametrize(
    ("how", "problem"),
    [
        ("averaged", "not one number per row"),
        ("no_terms", "no terms"),
        ("bare_bins", "not a pair"),
        ("garbled_curve", "UnicodeEncodeError"),
    ],
)
def test_faulty_evidence_about_rows_is_described_to_the_caller(served, how, problem):
    assert problem in fail(served, f"misbehave_on_rows(how={how})", TABLES)[0]


ONE_PERFECT = {"user": [1, 2, 3], "item": [1, 2, 3], "rating": [0, 0, 0], "prediction": [0, 4, 8]}


@pytest.mark.parametrize("average", ["user", "item"])
def test_an_infinity_is_not_skipped_in_an_average(served, average):
    assert "an infinity" in fail(served, f"log_error(average={average})", {"predictions": ONE_PERFECT})[0]


def test_an_infinity_in_a_value_that_was_not_asked_for_is_undefined(served):
    result = served[1].evaluate(predictions=ONE_PERFECT, metrics="log_error", per_user=True)["log_error"]
    assert (result.value, result.per_user) == (2, {"2": 2, "3": 3})


def test_a_user_without_a_list_is_skipped_where_zero_is_the_best_score(served):
    tables = {"test": {"user": [1, 2], "item": ["a", "a"]}, "recommendations": {"user": [1], "item": ["b"]}}
    result = served[1].evaluate(**tables, metrics="minus_misses")["minus_misses"]
    assert (result.value, result.users, result.users_skipped) == (-1, 1, 1)


def test_the_writing_metric_takes_every_kind_of_input():
    assert set(INPUTS.values()) == set(INPUT_KINDS)
    assert {"ranked.hits.item", "items.categories.data", "pairs.actual"} < set(PATHS)


@pytest.mark.parametrize("path", [path for path in PATHS if not path.endswith(COMPUTED)])
@pytest.mark.parametrize("cutoff", ["", "@3"])
def test_writing_to_an_input_fails_the_call(served, path, cutoff):
    error, log = fail(served, f"scribble(path={path}){cutoff}", TABLES)
    assert "ValueError" in error and "array[...] = 0" in log


def test_writing_to_a_computed_array_changes_no_other_metric(served):
    others = ["ndcg@3", "precision@3", "rank_stability@3", "serendipity@3", "novelty@3", "auc(positive=3)"]
    writers = [f"scribble(path={path})@3" for path in PATHS if path.endswith(COMPUTED)]
    clean, after = (served[1].evaluate(**TABLES, metrics=metrics) for metrics in (others, writers + others))
    assert [after[name] for name in others] == list(clean.values())


def test_labels_must_be_0_or_1(served):
    assert "neither 0 nor 1" in fail(served, "rating_as_label", TABLES)[0]


def test_the_number_of_bins_must_be_whole(served):
    assert "TypeError" in fail(served, "float_bins", TABLES)[0]


BY_HAND = {
    "test": {"user": [1, 1, 2], "item": ["a", "c", "d"]},
    "recommendations": {"user": [1, 1, 1, 2, 2, 2], "item": list("abcabc")},
}


def test_a_masked_value_is_undefined(served):
    result = served[1].evaluate(**BY_HAND, metrics="hits_of_hitters")["hits_of_hitters"]
    assert (result.value, result.users, result.users_skipped) == (2, 1, 1)


@pytest.mark.parametrize(("text", "value"), [("hits_beyond@1", 0.5), ("slots_served@3", 3)])
def test_the_cutoffs_of_other_metrics_do_not_shorten_the_lists_that_a_metric_sees(served, text, value):
    for other in ("ndcg@1", "ndcg"):
        assert served[1].evaluate(**BY_HAND, metrics=[other, text])[text].value == value


def test_a_total_of_masked_slots_is_undefined(served):
    result = served[1].evaluate(**BY_HAND, metrics="masked_slots")["masked_slots"]
    assert (result.value, result.users, result.users_skipped) == (0, 1, 1)


def test_a_fault_on_a_baseline_does_not_just_drop_the_baseline(served):
    tables = {**BY_HAND, "train": {"user": [3] * 6, "item": list("abcdef")}}
    assert served[1].evaluate(**tables, metrics="needs_short_lists@4")["needs_short_lists@4"].value == 3
    assert "AssertionError" in fail(served, "needs_short_lists@4", {**tables, "baselines": True})[0]
