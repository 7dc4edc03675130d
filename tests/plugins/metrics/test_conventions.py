"""Each convention gives its library's recorded numbers for the metrics that it declares, and says so of the rest."""

import csv
import io
import json
import math
import re
from pathlib import Path

import pytest
from pytest import approx

import recgauge

PEERS = Path(__file__).parent / "peers"
RECORDS = {path.stem: json.loads(path.read_text())["cases"] for path in sorted((PEERS / "outputs").glob("*.json"))}


def tables(**names):
    return {kind: PEERS / "tables" / f"{name}.csv" for kind, name in names.items()}


def column(table, header):
    return [row[header] for row in csv.DictReader((PEERS / "tables" / f"{table}.csv").read_text().splitlines())]


def name_of(text):
    return re.match(r"\w+", text)[0]


def codes(result):
    return [finding.code for finding in result.findings]


@pytest.fixture(scope="module")
def conventions(gauge):
    return {each.name: each for each in gauge.list_metrics().conventions}


def test_every_convention_has_a_record(conventions):
    assert conventions.keys() == RECORDS.keys()


@pytest.mark.parametrize("name", RECORDS)
def test_a_convention_is_checked_for_just_the_metrics_that_match_its_library(gauge, conventions, name):
    recorded, mismatches = set(), {}
    for case in RECORDS[name]:
        result = gauge.evaluate(**tables(**case["tables"]), metrics=list(case["values"]), convention=name)
        for text, theirs in case["values"].items():
            recorded.add(name_of(text))
            assert bool(result[text].convention_caveat) == (name_of(text) not in conventions[name].checked)
            # Two libraries let coverage pass 1, and their conventions say that ours does not.
            expected = min(theirs, 1) if name_of(text) == "catalog_coverage" else theirs
            # LensKit keeps predictions in single precision.
            tolerance = 1e-7 if name == "lenskit" and "predictions" in case["tables"] else 1e-9
            if result[text].value != approx(expected, rel=tolerance):
                mismatches.setdefault(name_of(text), []).append((text, result[text].value, theirs))
    assert mismatches.keys() == set(conventions[name].differences), mismatches
    assert recorded - mismatches.keys() == set(conventions[name].checked)


def test_recboles_coverage_gini_and_entropy_differ_in_the_way_that_its_convention_says(gauge):
    theirs = RECORDS["recbole"][0]["values"]
    padded = {"item": [*column("items", "item"), "[PAD]"]}
    metrics = ["catalog_coverage@10", "gini@10", "entropy@10"]
    result = gauge.evaluate(**tables(recommendations="full_lists"), items=padded, metrics=metrics, convention="recbole")
    coverage, gini, bits = (result[text].value for text in metrics)
    entropy = bits * math.log(2) / len(set(column("full_lists", "item")))
    assert [coverage, gini, entropy] == approx([theirs[text] for text in metrics])


def test_the_r_precision_of_rectools_is_the_metric_that_its_convention_names(gauge):
    text = "precision(denominator=min_k_relevant)@3"
    result = gauge.evaluate(**tables(test="test", recommendations="lists"), metrics=text, convention="rectools")
    assert result[text].value == approx(RECORDS["rectools"][0]["values"]["r_precision@3"])


@pytest.mark.parametrize("name", ["lenskit", "ranx", "recommenders"])
def test_the_canonical_text_gives_a_conventions_number_under_any_other(gauge, name):
    sent = tables(train="train", test="test", recommendations="lists")
    result = gauge.evaluate(**sent, metrics=["precision@10", "ndcg(relevant=4)@10", "novelty@10"], convention=name)
    again = gauge.evaluate(**sent, metrics=[each.canonical for each in result.values()], convention="trec_eval")
    assert [each.value for each in again.values()] == [each.value for each in result.values()]


GRADED = {"user": ["q"] * 3, "item": ["a", "b", "c"], "relevance": [1, 2, 3]}
WORST_FIRST = {"user": ["q"] * 3, "item": ["a", "b", "c"], "score": [3.0, 2.0, 1.0]}


def test_the_relevance_level_of_trec_eval_leaves_the_gains_of_ndcg_alone(gauge):
    metrics = ["ndcg(relevant=2)@10", "mrr(relevant=2)", "ndcg(relevant=2,gains_of=relevant)@10"]
    result = gauge.evaluate(test=GRADED, recommendations=WORST_FIRST, metrics=metrics, convention="trec_eval")
    second = 1 / math.log2(3)
    with_all, without_a = (1 + 2 * second + 1.5) / (3 + 2 * second + 0.5), (2 * second + 1.5) / (3 + 2 * second)
    assert [result[text].value for text in metrics] == approx([with_all, 1 / 2, without_a])


def test_under_trec_eval_a_threshold_still_decides_which_ratings_are_relevant(gauge):
    rated = {"user": GRADED["user"], "item": GRADED["item"], "rating": [1, 2, 5]}
    result = gauge.evaluate(test=rated, recommendations=WORST_FIRST, metrics="ndcg(relevant=4)", convention="trec_eval")
    assert result["ndcg(relevant=4)"].value == approx(1 / 2)


QRELS = {"query-id": ["q1", "q1", "q2", "q2"], "doc_id": ["a", "b", "c", "d"], "Score": [0, 2, 0, 1]}
RUN = {"user": ["q1", "q2"], "item": ["a", "c"], "rank": [1, 1]}


@pytest.mark.parametrize(
    ("convention", "more_columns", "mapped", "precision"),
    [
        ("ranx", {}, {}, 0),
        ("trec_eval", {}, {}, 0),
        ("pytrec_eval", {}, {}, 0),
        ("lenskit", {}, {}, 1),
        ("ranx", {"rel": [1, 0, 0, 1]}, {}, 0.5),
        ("ranx", {"judged": [1, 0, 0, 1]}, {"relevance": "judged"}, 0.5),
        ("ranx", {"rating": [4, 5, 4, 5]}, {}, 1),
        ("ranx", {}, {"test.value": "Score"}, 1),
    ],
)
def test_score_is_the_grade_where_the_library_reads_it_so_and_test_has_no_other(
    gauge, convention, more_columns, mapped, precision
):
    result = gauge.evaluate(
        test=QRELS | more_columns, recommendations=RUN, metrics="precision@1", convention=convention, columns=mapped
    )
    assert result["precision@1"].value == precision


def test_score_is_the_grade_in_a_comparison(gauge):
    systems = {"old": RUN, "new": RUN | {"item": ["b", "d"]}}
    result = gauge.compare(test=QRELS, recommendations=systems, metrics="precision@1", convention="ranx")
    assert [result.systems[name]["precision@1"].value for name in systems] == [0, 1]


SENT = tables(train="train", test="test", recommendations="full_lists")
MIXED = ["recall@10", "entropy@10", "personalization@10"]


def test_every_form_of_a_result_names_the_metrics_that_were_not_checked(gauge, tmp_path):
    result = gauge.evaluate(**SENT, metrics=MIXED, convention="recbole")
    caveats = [result[text].convention_caveat for text in MIXED]
    assert caveats[0] == ""
    assert "RecBole divides the entropy" in caveats[1]
    assert "not checked for personalization" in caveats[2]
    (note,) = (finding for finding in result.findings if finding.code == "convention_not_checked")
    assert (note.severity, note.message) == ("note", f"{caveats[1]} {caveats[2]}")
    assert [row["convention_caveat"] for row in csv.DictReader(io.StringIO(result.to_csv()))] == caveats

    result.save_report(tmp_path / "report.html")
    (tmp_path / "saved.json").write_text(result.to_json())
    forms = [str(result), result.to_markdown(), result.to_latex(), (tmp_path / "report.html").read_text()]
    for shown in [*forms, str(recgauge.load(tmp_path / "saved.json"))]:
        shown = " ".join(shown.split())
        assert "not known to match its library on entropy@10, personalization@10" in shown
        assert "RecBole divides the entropy" in shown


def test_a_comparison_names_the_metrics_that_were_not_checked(gauge):
    systems = tables(old="lists", new="full_lists")
    result = gauge.compare(**SENT | {"recommendations": systems}, metrics=MIXED[:2], convention="recbole")
    assert "convention_not_checked" in codes(result)
    assert "not known to match its library on entropy@10." in " ".join(str(result).split())
    assert [bool(row["convention_caveat"]) for row in csv.DictReader(io.StringIO(result.to_csv()))] == [False, True]


@pytest.mark.parametrize(("convention", "metrics"), [("recbole", MIXED[:1]), (None, MIXED)])
def test_nothing_is_flagged_if_every_metric_was_checked_or_there_is_no_convention(gauge, convention, metrics):
    result = gauge.evaluate(**SENT, metrics=metrics, convention=convention)
    assert "convention_not_checked" not in codes(result)
    assert ("convention_not_checked" in result.passed) == bool(convention)
    assert "convention_caveat" not in result.to_csv()
