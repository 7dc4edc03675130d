"""`recgauge explain` defines a metric, and accounts for the gap to each other library."""

import json
import re

from pytest import approx

from recgauge import _explaining as explaining
from recgauge._show.terminal import as_text
from recgauge.v1.metric_pb2 import ConventionInfo


def rows(text):
    """The last table's rows by convention, with wrapped lines joined."""
    body = text.rpartition("─\n")[2]
    return {row.split()[0]: " ".join(row.split()[1:]) for row in re.split(r"\n(?=\S)", body.strip())}


def test_without_data_it_gives_the_formula_the_options_and_what_each_convention_sets(cli):
    shown = cli("explain", "MAP@10").stdout
    assert "/ min(k, R)" in shown
    assert re.search(r"\nno_list +zero", shown)
    assert rows(shown)["rectools"] == "denominator=relevant"
    assert "recbole" not in rows(shown)


def test_every_metric_has_an_explanation_that_names_its_options(gauge):
    catalog = gauge.list_metrics()
    for info in catalog.metrics:
        shown = as_text(explaining.definition(info) + explaining.presets(info, catalog.conventions))
        assert shown.startswith(info.name)
        assert all(f"\n{option.name} " in shown for option in info.options), info.name


def test_the_steps_add_up_to_each_gap(cli, tmp_path):
    # u has 1 hit in a list of 2, and v has no list. Precision@4 is 1/8; over n it is 1/4; without v, 1/2.
    (tmp_path / "test.csv").write_text("user,item\nu,a\nv,a\n")
    (tmp_path / "lists.csv").write_text("user,item,rank\nu,a,1\nu,b,2\n")
    found = rows(cli("explain", "precision@4", "--test=test.csv", "--recommendations=lists.csv", cwd=tmp_path).stdout)
    assert found["(default)"].endswith("0.125000")
    assert found["rectools"].endswith("0.125000")
    assert found["recommenders"].count("=") == 1
    assert "0.500000 denominator=length (+0.12)," in found["lenskit"]
    assert "no_list=skip (+0.25)" in found["lenskit"]


def test_on_real_data_it_gives_each_librarys_own_number(cli, data):
    folder = data / "movietweetings"
    tables = ["--test", folder / "test.csv", "--recommendations", folder / "recommendations_knn.csv"]
    found = rows(cli("explain", "ndcg@10", *tables).stdout)
    expected = json.loads((folder / "expected.json").read_text())["recommendations"]
    # LensKit was given the 3,859 lists of the file alone. It scores 0 for an empty list of each other test user.
    expected["lenskit"]["knn"]["ndcg@10"] *= 3859 / 6263
    for peer in ("rectools", "replay", "ranx", "pytrec_eval", "lenskit"):
        assert float(re.search(r"\] (\S+)", found[peer])[1]) == approx(expected[peer]["knn"]["ndcg@10"], rel=1e-5)


def test_a_misspelt_metric_gets_the_nearest_name(cli):
    ended = cli("explain", "ndgc")
    assert (ended.returncode, 'Did you mean "ndcg"?' in ended.stderr) == (2, True)


def test_a_fault_in_the_data_is_named_beside_the_values(cli, tmp_path):
    (tmp_path / "test.csv").write_text("user,item\nu,007\n")
    (tmp_path / "lists.csv").write_text("user,item,rank\nu,7,1\n")
    ended = cli("explain", "mrr", "--test=test.csv", "--recommendations=lists.csv", cwd=tmp_path)
    assert "severe   no_id_overlap" in ended.stdout


def test_a_convention_that_was_not_checked_for_the_metric_shows_no_number(cli, tmp_path):
    (tmp_path / "train.csv").write_text("user,item\nu,b\nv,a\n")
    (tmp_path / "lists.csv").write_text("user,item,rank\nu,a,1\nv,b,1\n")
    shown = cli("explain", "entropy@1", "--train=train.csv", "--recommendations=lists.csv", cwd=tmp_path).stdout
    assert rows(shown).keys() == {"(default)", "recommenders"}
    for text in (shown, cli("explain", "entropy").stdout):
        text = " ".join(text.split())
        assert "The convention recbole does not reproduce entropy. RecBole divides" in text
        assert "not checked for entropy: lenskit, pytrec_eval, ranx, rectools, replay, trec_eval." in text


def test_a_convention_that_declares_no_metrics_keeps_its_row_and_is_named_as_not_checked(gauge):
    (info,) = (each for each in gauge.list_metrics().metrics if each.name == "mrr")
    shown = as_text(explaining.presets(info, [ConventionInfo(name="ours", options={"no_list": "skip"})]))
    assert rows(shown) == {"ours": "no_list=skip"}
    assert "not checked for mrr: ours." in shown
