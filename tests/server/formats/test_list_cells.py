import pyarrow as pa
import pytest

from recgauge_server.limits import Limits
from recgauge_server.tables.list_cells import one_row_per_item
from recgauge_server.tables.raw import RawTable
from tests.server.formats.reading import arrow, parquet, read, refusal, rows, table_key, values

RANKED = [("1", "30", 1), ("1", "007", 2), ("3", "9", 1)]
LISTS = [["30", "007"], [], ["9"]]


def saved(header, *cells):
    quoted = ('"' + cell.replace('"', '""') + '"' for cell in cells)
    return f"user,{header}\n" + "".join(f"{user},{cell}\n" for user, cell in enumerate(quoted, 1))


def lists(content, **options):
    return read(content, 'recommendations "new"', **options)


IN_BRACKETS = {
    "Python": ["[30, 007]", "[]", "[9]"],
    "Python text": ["['30', '007']", "", "['9']"],
    "JSON": ['["30","007"]', "[]", '["9"]'],
    "NumPy": ["[ 30\n 007]", "[]", "[  9]"],
    "NumPy text": ["['30' '007']", "[]", "['9']"],
    "NumPy scalars": ["[np.int64(30), np.str_('007')]", "[]", "[np.int64(9)]"],
    "tuples": ["(30, 007)", "()", "(9,)"],
    "PostgreSQL": ["{30,007}", "{}", "{9}"],
}


@pytest.mark.parametrize("way", IN_BRACKETS)
@pytest.mark.parametrize("header", ["item_id", "items", "Recommendations"])
def test_a_list_in_brackets_is_ranked_in_its_order(way, header):
    assert rows(lists(saved(header, *IN_BRACKETS[way])), "rank") == RANKED


@pytest.mark.parametrize("separator", [" ", ",", ", ", "|", ";"])
@pytest.mark.parametrize("header", ["items", "item_ids", "movie_id_list", "recs"])
def test_a_plural_header_needs_no_brackets(separator, header):
    assert rows(lists(saved(header, f"30{separator}007", "", "9")), "rank") == RANKED


@pytest.mark.parametrize(
    "kind", [pa.list_(pa.string()), pa.large_list(pa.large_string()), pa.list_view(pa.string())], ids=str
)
def test_an_array_is_ranked_in_its_order(kind):
    table = pa.table({"user": [1, 2, 3, 4], "item": pa.array([*LISTS, None], kind)})
    assert rows(lists(arrow(table)), "rank") == RANKED


def test_arrays_are_read_across_row_groups():
    assert rows(lists(parquet(pa.table({"user": [1, 2, 3], "items": LISTS}), row_group_size=1)), "rank") == RANKED


def test_a_column_of_any_name_can_be_mapped():
    assert rows(lists(saved("shelf", *IN_BRACKETS["JSON"]), columns={"item": "shelf"}), "rank") == RANKED


@pytest.mark.parametrize(
    "content",
    [
        '{"user": 1, "items": [7, 8], "scores": [0.25, 0.5], "history": [1, 2, 3]}',
        '{"user": 1, "recommendations": [{"item": 7, "score": 0.25}, {"item": 8, "score": 0.5}]}',
        'user,item,score\n1,"[7, 8]","[0.25, 0.5]"\n',
        "user;items;scores\n1;7|8;0,25|0,5\n",
    ],
)
def test_scores_beside_the_items_follow_them_and_do_not_reorder_them(content):
    assert rows(lists(content), "score", "rank") == [("1", "7", 0.25, 1), ("1", "8", 0.5, 2)]


def test_quoted_items_may_hold_separators():
    assert values(lists(saved("items", """['a, b', "it's", '[c]']""")), "item") == ["a, b", "it's", "[c]"]


def test_baskets_in_a_test_table_keep_their_other_columns_and_get_no_rank():
    table = read('user,items,timestamp\n1,"[7, 8]",5\n1,[9],6\n')
    assert rows(table, "timestamp") == [("1", "7", 5), ("1", "8", 5), ("1", "9", 6)]
    assert not table.has("rank")


def test_a_plural_header_over_single_ids_is_the_item():
    assert rows(read("user,items\n1,7\n1,8\n")) == [("1", "7"), ("1", "8")]


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("test", {"user": [1, 2], "item": ["[REC]", "Toy Story, The"]}),
        ("items", {"item": ["[1]"], "user": [1], "vector": [[0.5]]}),
        ("log", {"user": [1], "items": ["1 2"]}),
    ],
)
def test_any_other_table_is_returned_as_it_is(name, columns):
    raw = RawTable(pa.table(columns))
    assert one_row_per_item(table_key(name), raw, {}, Limits()) is raw


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("[1 2 ... 8 9]", "shortened"),
        ("[1, 2", "not a whole list"),
        ("[(1, 0.9), (2, 0.8)]", "not a plain list"),
        ("{1: 0.9, 2: 0.8}", "not a plain list"),
        ("['a', 'b]", "cannot be read"),
        (r'["caf\u00e9"]', "cannot be read"),
        ("[1, , 2]", "missing value"),
    ],
)
def test_a_list_that_would_be_misread_is_refused_by_its_row(cell, cause):
    error = refusal(saved("items", "[5, 6]", cell), "recommendations")
    assert (error.column, error.row) == ("items", 2)
    assert cause in str(error)


@pytest.mark.parametrize(
    ("content", "table", "cause"),
    [
        ("user,items,scores\n1,7 8,0.5 0.2\n2,7 8,0.5\n", "recommendations", "not as long"),
        ("user,items\n1,[7]\n1,[8]\n", "recommendations", "second list"),
        ("user,movies\n1,Toy Story\n1,Heat\n", "test", "second list"),
    ],
)
def test_lists_that_do_not_fit_their_table_are_refused_by_row(content, table, cause):
    error = refusal(content, table)
    assert error.row == 2
    assert cause in str(error)


def test_one_rank_for_a_whole_list_is_refused():
    assert refusal("user,items,rank\n1,7 8,1\n", "recommendations").column == "rank"
