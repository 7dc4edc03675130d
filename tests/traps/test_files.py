"""Layouts of files that are easy to misread."""

import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import recgauge
from recgauge import File, InvalidInput
from tests.traps.files import WAYS, parquet_file, text_file

LISTS = {"user": [40, 7, 19], "item": [512, 88, 6]}


def pairs(table):
    return sorted(zip(map(str, table["user"]), map(str, table["item"]), strict=True))


@pytest.mark.parametrize(
    ("row", "cells"), [("({0},9{0})\t61\t7{0}\t63", 4), ("{0};9{0};3,5", 3), ("{0}|9{0}|4|a,b", 4), ("{0},9\t5\t6", 3)]
)
def test_header_picks_wrong_separator(gauge, tmp_path, row, cells):
    path = text_file(tmp_path / "rows.txt", "\n".join(map(row.format, range(3, 30))))
    with pytest.raises(InvalidInput, match=f"names 2 columns, but the row has {cells}"):
        gauge.split(File(path, header="user,item"), "random")


@pytest.mark.parametrize(("row", "user"), [("auth0|{0},9{0},4", "auth0|3"), ("{0},9{0},a|b|c|d", "3")])
def test_a_header_still_settles_which_mark_is_the_separator(gauge, tmp_path, row, user):
    test = File(text_file(tmp_path / "rows.txt", "\n".join(map(row.format, range(3, 7)))), header="user,item,note")
    assert gauge.evaluate(test=test, recommendations={"user": [user], "item": [93]}, metrics="mrr")["mrr"].value == 0.25


@pytest.mark.parametrize("name", ["log.json", "log.txt"])
def test_json_named_nested_split(cli, tmp_path, name):
    rows = [{"user": "k", "item": item, "timestamp": at, "device": {"os": item * 2}} for at, item in enumerate("xyz")]
    log = text_file(tmp_path / name, "\n".join(map(json.dumps, rows)))
    cli("split", log, "--strategy", "leave_last", "--out", tmp_path / "out", check=True)
    assert pq.read_table(tmp_path / "out" / "train.parquet").to_pylist() == rows[:2]
    assert pq.read_table(tmp_path / "out" / "test.parquet").to_pylist() == rows[2:]


ADJACENCY = {
    "spaces": "40 512 3 77\n7 88 9\n19 6 9 10 512\n",
    "tabs": "40\t512\t3\t77\n7\t88\t9\n19\t6\t9\t10\t512\n",
    "a user with no items": "23\n40 512 3 77 \r\n7 88 9 \r\n19 6 9 10 512 \r\n",
    "equal lengths": "40 512 3 77\n7 88 9 4\n19 6 9 10\n",
    "words": "40 512 ab cd\n7 88 ef\n19 6 ab ef gh\n",
}


@pytest.mark.parametrize("layout", ADJACENCY)
def test_adjacency_lists(gauge, tmp_path, layout):
    path = text_file(tmp_path / "test.txt", ADJACENCY[layout])
    with pytest.raises(InvalidInput, match="--format test=adjacency"):
        gauge.evaluate(test=path, recommendations=LISTS, metrics="precision@1")
    result = gauge.evaluate(test=File(path, format="adjacency"), recommendations=LISTS, metrics="precision@1")
    assert (result["precision@1"].value, result["precision@1"].users) == (1, 3)
    assert {table.name: table.rows for table in result.reply.provenance.tables}["test"] == 9


def test_adjacency_lists_rank_by_the_order_of_a_line_and_can_be_split(gauge, tmp_path):
    file = File(text_file(tmp_path / "top.txt", "user items\n40 3 512\n7 88\n19 9 10 11 6\n"), format="adjacency")
    assert gauge.evaluate(test=LISTS, recommendations=file, metrics="mrr")["mrr"].value == pytest.approx(1.75 / 3)
    (fold,) = gauge.split(file, "random").folds
    rows = sorted(pairs(fold.train) + pairs(fold.test))
    assert rows == pairs({"user": [40, 40, 7, 19, 19, 19, 19], "item": [3, 512, 88, 9, 10, 11, 6]})


@pytest.mark.parametrize("line", ["7 88:0.9 9:0.1", "7: 88 9", "7 [88, 9]", "7 88 0.9", "Top items", "40 88"])
def test_a_line_that_only_passes_for_an_adjacency_list_is_refused(gauge, tmp_path, line):
    file = File(text_file(tmp_path / "top.txt", f"40 512 3\n{line}\n19 6\n"), format="adjacency")
    with pytest.raises(InvalidInput) as caught:
        gauge.evaluate(test=LISTS, recommendations=file, metrics="mrr")
    assert (caught.value.reason, caught.value.row) == ("MALFORMED_TABLE", 2)


@pytest.mark.parametrize("indent", [None, 2])
def test_ranx_json(gauge, tmp_path, indent):
    qrels = {"qa": {"x": 1, "007": 2}, "qb": {"x": "1", "y": 0}, "qc": {}}
    run = {"qa": {"x": 0.1, "007": 9e-1}, "qb": {"y": 5, "x": -2}}
    paths = {
        name: text_file(tmp_path / f"{name}.json", json.dumps(content, indent=indent))
        for name, content in (("test", qrels), ("recommendations", run))
    }
    files = {name: File(path, format="ranx") for name, path in paths.items()}
    for name, path in paths.items():
        with pytest.raises(InvalidInput, match=f"--format {name}=ranx"):
            gauge.evaluate(**{**files, name: path}, metrics="mrr")
    result = gauge.evaluate(**files, metrics=["mrr", "precision(relevant=2)@1"])
    assert (result["mrr"].value, result["precision(relevant=2)@1"].value) == (0.75, 1)


def test_ranx_json_with_more_keys_than_a_table_has_columns_is_offered_the_format(gauge, tmp_path):
    path = text_file(tmp_path / "qrels.json", json.dumps({f"q{n}": {f"d{n}": 1} for n in range(6000)}))
    with pytest.raises(InvalidInput, match="--format test=ranx"):
        gauge.evaluate(test=path, recommendations=LISTS, metrics="mrr")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (pd.DataFrame(LISTS).to_json(), "name columns and not users"),
        ('{"a": {"x": 1}, "a": {"y": 1}}', "more than once"),
        ('{"a": ["x", "y"]}', "not one JSON object of users"),
        ('{\n"a": {"x": 1},\n"b": {"x": 2,\n"y": null}\n}', "line 4, .*null"),
        ('{"a": {"x": 1.2.3}}', "not valid JSON"),
    ],
)
def test_json_that_only_passes_for_ranx_is_refused(gauge, tmp_path, text, cause):
    file = File(text_file(tmp_path / "qrels.json", text), format="ranx")
    with pytest.raises(InvalidInput, match=cause):
        gauge.evaluate(test=file, recommendations=LISTS, metrics="mrr")


@pytest.mark.parametrize("more", [{}, {"error": None}])
def test_nested_json_fields(gauge, tmp_path, more):
    row = {"input": {"userId": "2024-03-01"}, "output": {"recommendedItems": ["p", "q"], "scores": [0.7, 0.3]}, **more}
    tables = {"test": {"user": ["2024-03-01"], "item": ["p"]}}
    tables["recommendations"] = text_file(tmp_path / "batch.json", json.dumps(row))
    with pytest.raises(InvalidInput, match=r"input\.userId.*output\.recommendedItems"):
        gauge.evaluate(**tables, metrics="mrr@2")
    columns = {"user": "input.userId", "item": "output.recommendedItems"}
    assert gauge.evaluate(**tables, columns=columns, metrics="mrr@2")["mrr@2"].value == 1


@pytest.mark.parametrize("way", WAYS)
def test_nested_fields_of_parquet_lead_through_lists_of_records(locating, tmp_path, way):
    users = range(1000, 1900, 9)
    ranked = [{"sku": "low", "p": 0.1}, {"sku": "high", "p": 0.8}]
    rows = [{"call": {"who": {"id": user}}, "reply": {"ranked": ranked} if user % 2 else None} for user in users]
    lists = WAYS[way](parquet_file(tmp_path / "lists", pa.Table.from_pylist(rows)))
    columns = {"user": "call.who.id", "item": "reply.ranked.sku", "score": "reply.ranked.p"}
    test = {"user": list(users), "item": ["high"] * 100}
    result = locating.evaluate(test=test, recommendations=lists, columns=columns, metrics="mrr(order=score)")
    assert result["mrr(order=score)"].value == 0.5


def test_nested_fields_can_be_split_by_location(locating, tmp_path):
    rows = [{"by": {"id": user}, "item": day, "timestamp": day} for user in range(7, 700, 7) for day in (3, 1, 2)]
    log = recgauge.Location(parquet_file(tmp_path / "log", pa.Table.from_pylist(rows)))
    locating.split(log, "leave_last", columns={"user": "by.id"}, out=str(tmp_path / "out"))
    held_out = pq.read_table(tmp_path / "out" / "fold_0" / "test", columns=["by", "item", "timestamp"]).to_pylist()
    assert sorted(held_out, key=lambda row: row["by"]["id"]) == rows[::3]


def test_recbole_float_seq(gauge, tmp_path):
    items = text_file(tmp_path / "shop.item", "item_id:token\tlook:float_seq\n512\t1 0\n88\t0.6 0.8\n6\t\n")
    result = gauge.evaluate(items=items, recommendations={"user": [7, 7], "item": [512, 88]}, metrics="diversity@2")
    assert result["diversity@2"].value == pytest.approx(1 - 0.6)


def test_segment_by_group_beside_a_column_variant(gauge):
    users = {"user": LISTS["user"], "group": ["kids", "kids", "adults"], "variant": ["A", "B", "B"]}

    def segments(**options):
        result = gauge.evaluate(
            test=LISTS, recommendations=LISTS, users=users, segment_by="group", metrics="mrr", **options
        )
        return {each.segment: each.users for each in result["mrr"].segments}

    assert segments() == {"kids": 2, "adults": 1}
    assert segments(columns={"group": "variant"}) == {"A": 1, "B": 2}
