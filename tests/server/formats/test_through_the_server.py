import gzip
import math

import pandas as pd
import pyarrow.parquet as pq
import pytest

import recgauge
from tests.server.formats.reading import CSV, TABLE

# User 1 has one of two relevant items, at rank 2. User 2 has their only one at rank 1.
NDCG = ((1 / math.log2(3)) / (1 + 1 / math.log2(3)) + 1) / 2
LISTS = "user,items\n1,7 007\n2,007 20\n"


@pytest.fixture
def save(tmp_path):
    def saved(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return saved


def ndcg(gauge, test, recommendations, **options):
    return gauge.evaluate(test=test, recommendations=recommendations, metrics=["ndcg@10"], **options)["ndcg@10"]


def test_a_spreadsheet_export_is_scored_against_lists_in_cells(gauge, save):
    export = "\ufeffSpring;;\r\n" + CSV.replace(",", "; ").replace(".", ",").replace("\n", "\r\n") + ";;\r\n"
    found = ndcg(gauge, save("test.csv", export), save("lists.csv.gz", gzip.compress(LISTS.encode())))
    assert found.value == pytest.approx(NDCG)


def test_a_partitioned_parquet_folder_is_one_table(gauge, save, tmp_path):
    pq.write_to_dataset(TABLE, tmp_path / "test", partition_cols=["item"])
    assert ndcg(gauge, tmp_path / "test", save("lists.csv", LISTS)).value == pytest.approx(NDCG)


def test_the_options_that_the_messages_name_settle_a_file(gauge, save):
    path = save("predictions.csv", "Zoé;1,250;2\nAnn;3;3\n".encode("cp1252"))
    options = {}
    for name, value in [("encoding", "cp1252"), ("header", ["user", "prediction", "rating"]), ("decimal", ",")]:
        with pytest.raises(recgauge.InvalidInput, match=f"--{name}"):
            gauge.evaluate(predictions=recgauge.File(path, **options), metrics=["mae"])
        options[name] = value
    assert gauge.evaluate(predictions=recgauge.File(path, **options), metrics=["mae"])["mae"].value == 0.375


@pytest.mark.parametrize(("run", "output"), [("results.test", "out.test.aq"), ("results.trunc", "out.test.aqc")])
def test_trec_evals_own_files_give_its_own_figure(gauge, data, run, output):
    folder = data / "trec_eval"
    lines = map(str.split, (folder / output).read_text().splitlines())
    (expected,) = (float(line[2]) for line in lines if line[:2] == ["ndcg_cut_10", "all"])
    found = ndcg(gauge, folder / "qrels.test", folder / run, convention="trec_eval")
    assert found.value == pytest.approx(expected, abs=5e-5)


def test_ratings_dat_is_a_test_table(gauge, data):
    folder = data / "movietweetings"
    assert ndcg(gauge, folder / "ratings.dat", folder / "recommendations_als.csv").users == 16_554


def test_a_row_of_totals_is_not_one_more_item(gauge, save):
    items = save("items.csv", "item,title,price\n7,Up,2.5\n20,Heat,4\nTotal,,6.5\n,,\n")
    with pytest.raises(recgauge.InvalidInput, match='row 3: "Total" starts a row of totals'):
        gauge.evaluate(recommendations=save("lists.csv", LISTS), items=items, metrics="catalog_coverage@1")


def test_points_between_thousands_in_a_semicolon_file_are_not_taken_for_fractions(gauge, save):
    log = save("log.csv", "group;revenue\na;800\na;900\nb;1.200\nb;1.500\n")
    with pytest.raises(recgauge.InvalidInput, match="--decimal"):
        gauge.compare_experiment(log, metrics="revenue", assignment="random")
    result = gauge.compare_experiment(recgauge.File(log, decimal=","), metrics="revenue", assignment="random")
    assert result.differences[0].value == 500


def test_recboles_categories_are_separated_by_spaces(gauge, save):
    items = save("a.item", "item_id:token\tgenre:token_seq\n1\tAction Comedy\n2\tComedy\n")
    lists = {"user": [1, 1], "item": [1, 2], "rank": [1, 2]}
    (result,) = gauge.evaluate(recommendations=lists, items=items, metrics="diversity(distance=jaccard)@2").values()
    assert result.value == pytest.approx(1 / 2)


@pytest.mark.parametrize("method", ["to_parquet", "to_feather"])
def test_consecutive_ids_that_pandas_kept_as_its_index_are_a_column(gauge, save, tmp_path, method):
    lists = pd.DataFrame({"items": [["007", "20"], ["7", "007"]]}, pd.RangeIndex(2, 0, -1, name="user_id"))
    getattr(lists, method)(tmp_path / "lists")
    assert ndcg(gauge, save("test.csv", CSV), tmp_path / "lists").value == pytest.approx(NDCG)
