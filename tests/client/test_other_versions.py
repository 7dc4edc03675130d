"""The client reads the replies of earlier and later versions."""

import copy
import json
import pickle

import pytest
import typer

import recgauge
from recgauge._cli.gates import FailIf, Requirements
from recgauge._explaining import signature
from recgauge._replies.upgrading import table_key, upgrade_catalog
from recgauge._tables.keys import TableKey
from recgauge.v1.evaluate_pb2 import TableSummary
from recgauge.v1.metric_pb2 import ListMetricsResponse, MetricInfo
from tests.released.surface import SAVED


def saved(name):
    return json.loads((SAVED / f"{name}.json").read_bytes())


def loaded(reply, folder):
    (folder / "reply.json").write_text(json.dumps(reply))
    return recgauge.load(folder / "reply.json")


@pytest.mark.parametrize(
    ("display", "rounded", "at_users"),
    [
        ("0.873 [0.861, 0.886]", "0.873 [0.861, 0.886]", None),
        ("0.41 [0.38, 0.44] at 12,345 users", "0.41 [0.38, 0.44]", 12345),
        ("-1.00 (no interval: fewer than two users) at 1 users", "-1.00", 1),
        ("undefined: nobody could be scored", "undefined", None),
    ],
)
def test_an_old_estimate_gains_its_rounded_text_and_its_users(tmp_path, display, rounded, at_users):
    reply = {"results": [{"metric": "m", "estimate": {"display": display}}], "provenance": {}}
    result = loaded(reply, tmp_path)
    assert (result["m"].rounded, result["m"].at_users, result.titles) == (rounded, at_users, {})
    assert result.to_dict() == reply


def test_the_server_sends_the_rounded_text_and_the_users(gauge):
    lists, items = {"user": ["u7"], "item": ["a"]}, {"item": ["a", "b", "c", "d"]}
    result = gauge.evaluate(recommendations=lists, items=items, metrics="catalog_coverage@1")
    sent = result.reply.results[0].estimate
    assert (sent.rounded, sent.at_users) == ("0.250", 1)


def test_old_needs_become_tables():
    needs = ["predictions", "test, unless predictions has a rating column", "train, or items"]
    catalog = ListMetricsResponse(metrics=[MetricInfo(needs=needs)])
    upgrade_catalog(catalog)
    found = [(list(need.any_of), need.optional) for need in catalog.metrics[0].tables]
    assert found == [(["predictions"], False), (["test"], True), (["train", "items"], False)]


def test_a_tables_kind_and_system_come_from_the_reply_or_else_from_its_name():
    assert table_key(TableSummary(name="other", kind="log", system="B")) == TableKey("log", "B")
    assert table_key(TableSummary(name='recommendations "a \\"b\\""')) == TableKey("recommendations", 'a "b"')
    assert table_key(TableSummary(name="test")) == TableKey("test")


def test_titles_are_on_the_result_and_in_the_report(tmp_path):
    reply = saved("plan") | {"checks": {"passed": ["leak"], "titles": {"leak": "No <b>test</b> row is in train"}}}
    result = loaded(reply, tmp_path)
    assert result.titles == {"leak": "No <b>test</b> row is in train"}
    result.save_report(tmp_path / "page.html")
    assert "<li>No &lt;b&gt;test&lt;/b&gt; row is in train</li>" in (tmp_path / "page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("verdict", [99, "VERDICT_MUCH_BETTER"])
def test_an_unknown_verdict_prints_and_fails_a_gate(tmp_path, verdict):
    reply = saved("scores")
    reply["differences"] = [reply["differences"][0] | {"verdict": "VERDICT_BETTER"}]
    FailIf(["worse"]).enforce(loaded(reply, tmp_path), None)
    reply["differences"][0]["verdict"] = verdict
    result = loaded(reply, tmp_path)
    assert result.differences[0].verdict == "unknown"
    assert repr(result).startswith("unknown")
    with pytest.raises(typer.Exit):
        FailIf(["worse"]).enforce(result, None)


@pytest.mark.parametrize("severity", [99, "SEVERITY_FATAL"])
def test_an_unknown_severity_prints_and_fails_a_gate(tmp_path, severity):
    reply = {"results": [{"metric": "m", "estimate": {"value": 1, "display": "1.00"}}], "provenance": {}}
    gate = Requirements(["m>0"], "value")
    gate.enforce(loaded(reply, tmp_path))
    result = loaded(reply | {"checks": {"findings": [{"code": "novel", "severity": severity}]}}, tmp_path)
    assert result.findings[0].severity == "unknown"
    assert "novel" in repr(result)
    with pytest.raises(typer.Exit):
        gate.enforce(result)


def test_a_metric_with_an_unknown_kind_of_cut_off_is_listed_by_its_name():
    assert signature(MetricInfo(name="novel", cutoff=99)) == "novel"


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.json")), ids=lambda path: path.stem)
def test_a_result_survives_pickling_and_copying(path):
    result = recgauge.load(path)
    for again in (pickle.loads(pickle.dumps(result)), copy.deepcopy(result)):
        assert (type(again), again.to_markdown()) == (type(result), result.to_markdown())


def test_a_pickle_of_version_0_1_finds_its_classes_and_gains_the_new_fields():
    # Protocol 0, by hand: make an Estimate from the module that it had then, and set its state.
    old = (
        b"ccopyreg\n_reconstructor\n(crecgauge._results.estimates\nEstimate\ncbuiltins\nobject\nNtR"
        b"(Vdisplay\nV0.5 [0.4, 0.6] at 9 users\ndb."
    )
    estimate = pickle.loads(old)
    assert (estimate.rounded, estimate.at_users) == ("0.5 [0.4, 0.6]", 9)
