import gzip

import pytest

from tests.server.formats.reading import CSV, ROWS, read, refusal, rows, values

HEADER, BODY = CSV.split("\n", 1)
NAMES = ("user", "item", "rating")

SAVED = {
    "clean": CSV,
    "semicolons": CSV.replace(",", ";"),
    "tabs": CSV.replace(",", "\t"),
    "bars": CSV.replace(",", "|"),
    "spaces": CSV.replace(",", " "),
    "aligned with spaces": " user  item  rating\n    1   007     3.5 \n    1    20       4\n    2   007       1\n",
    "byte-order mark": "\ufeff" + CSV,
    "CRLF": CSV.replace("\n", "\r\n"),
    "CR": CSV.replace("\n", "\r"),
    "no final line end": CSV.rstrip(),
    "decimal commas": CSV.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CSV.replace("3.5", '"3,5"'),
    "padded and cased header": " User ID ,ITEM , Rating\n" + BODY,
    "padded cells": CSV.replace(",", " , "),
    "everything quoted": '"user","item","rating"\n"1","007","3.5"\n"1","20","4"\n"2","007","1"\n',
    "a space before each quote": '"user", "item", "rating"\n1, "007", 3.5\n1, "20", 4\n2, "007", 1\n',
    "blank lines": "\n\n" + CSV.replace("\n", "\n\n"),
    "a line of spaces": CSV.replace("4\n", "4\n   \n"),
    "rows of separators": CSV.replace("4\n", "4\n,,\n") + " , ,\n,,,\n",
    "a title": "Held-out ratings\n\n" + CSV,
    "a title with commas": "Ratings, spring, by user, final\n" + CSV,
    "a title padded by a spreadsheet": "Held-out ratings,,\n,,\n" + CSV,
    "export details": "User,Anna\nRows,3\n\n" + CSV,
    "comments": "# made by split.py\n# seed: 1\n" + CSV,
    "group names above the header": "ids,ids,feedback\n" + CSV,
    "dashes under the header": CSV.replace("rating\n", "rating\n----,----,------\n"),
    "a Markdown table": "|user|item|rating|\n|---|:--|--:|\n|1|007|3.5|\n|1|20|4|\n|2|007|1|\n",
    "a sep line": "sep=;\r\n" + CSV.replace(",", ";"),
    "a sep line with an unusual separator": "sep=^\n" + CSV.replace(",", "^"),
    "a pandas index": ",user,item,rating\n5,1,007,3.5\n0,1,20,4\n9,2,007,1\n",
    "a pandas index saved twice": ",Unnamed: 0,user,item,rating\n0,5,1,007,3.5\n1,0,1,20,4\n2,9,2,007,1\n",
    "R's row names": '"","user","item","rating"\n"1",1,"007",3.5\n"2",1,"20",4\n"3",2,"007",1\n',
    "a separator after each row": CSV.replace("\n", ",\n"),
    "a separator after each row but the header": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "files joined end to end": CSV.replace("4\n", f"4\n\ufeff{HEADER}\n"),
    "whole ids saved as floats": "user,item,rating\n1.0,007,3.5\n1.0,20,4\n2.0,007,1\n",
    "RecBole": "user_id:token\titem_id:token\trating:float\n" + BODY.replace(",", "\t"),
    "double colons with a header": CSV.replace(",", "::"),
}


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
def test_each_way_of_saving_gives_the_clean_table(way, pack):
    table = read(pack(SAVED[way].encode()))
    assert rows(table, "rating") == ROWS
    assert len(table.headers) == 3


def test_cells_keep_their_spelling():
    table = read('user,item,rating,note\n01, 007,3.50,NA\n2,1e3,TRUE,"a, ""b""\nc"\n')
    assert table.raw.from_text
    assert [list(row.values()) for row in table.raw.data.to_pylist()] == [
        ["01", " 007", "3.50", "NA"],
        ["2", "1e3", "TRUE", 'a, "b"\nc'],
    ]


def test_true_and_false_are_one_and_zero():
    assert values(read("user,item,label\n1,1,TRUE\n1,2,False\n"), "rating") == [1, 0]


def test_padding_does_not_split_a_group():
    codes, names = read("user,group\n1,A\n2, A \n3,B\n", "log")["group"].categories
    assert (codes.tolist(), names) == ([0, 0, 1], ["A", "B"])


def test_a_header_alone_is_a_table_with_no_rows():
    table = read(HEADER)
    assert (table.headers, len(table)) == (list(NAMES), 0)


@pytest.mark.parametrize("above", ["", "Spring ratings\n", "Spring ratings,,\n\n"])
def test_a_header_of_the_callers_own_names_is_found(above):
    table = read(above + "household,film,liking\n" + BODY, columns={"user": "household", "item": "film"})
    assert rows(table, "liking") == ROWS


def test_a_value_that_spells_a_role_is_not_taken_for_the_header():
    table = read("household,kind\nh1,customer\nh2,visitor\nh3,staff\n", "users")
    assert (table.headers, len(table)) == (["household", "kind"], 3)


def test_a_file_of_one_column_is_not_split_at_spaces():
    assert values(read("Item ID\nToy Story\nHeat\nUp\n", "items"), "item") == ["Toy Story", "Heat", "Up"]


def test_numbered_feature_columns_are_a_header():
    assert read("item,0,1\n7,0.5,0.25\n", "items").headers == ["item", "0", "1"]


def test_an_unnamed_index_of_text_is_kept():
    table = read(",item\nann,7\nbob,8\n", columns={"user": "index"})
    assert rows(table) == [("ann", "7"), ("bob", "8")]


def test_a_file_of_many_blocks_keeps_every_row_and_its_line_breaks():
    table = read("user,item,note\n" + '1,007,"two\nlines"\n' * 600_000)
    assert table.raw.data["note"].value_counts().to_pylist() == [{"values": "two\nlines", "counts": 600_000}]


@pytest.mark.parametrize("content", [BODY, "u1,i1\nu2,i7\n", "ann,heat\nann,up\n", "17,customer\n18,staff\n"])
def test_a_file_with_no_header_is_refused_with_the_option(content):
    error = refusal(content, 'recommendations "new"')
    assert error.reason == "MALFORMED_TABLE"
    assert "no header" in str(error)
    assert "--header new=" in str(error)


def test_columns_that_pandas_numbered_are_not_taken_for_a_row():
    assert "may number the columns" in str(refusal("0,1,2\n" + BODY))


@pytest.mark.parametrize("content", [BODY, BODY.replace(",", ";").replace(".", ","), BODY.replace("\n", ",\n"), CSV])
def test_the_header_option_names_the_columns(content):
    assert rows(read(content, header=NAMES), "rating") == ROWS


@pytest.mark.parametrize("own", ["userId,movieId,stars", "a,b,c"])
def test_the_header_option_never_turns_a_header_into_a_row(own):
    assert "header of its own" in str(refusal(f"{own}\n{BODY}", header=NAMES))


def test_the_header_option_must_name_every_column():
    assert "names 2 columns, but the row has 3" in str(refusal(BODY, header=("user", "item")))


@pytest.mark.parametrize(("line", "cause"), [("1,20", "2 cells"), ("1,20,4,5", "4 cells"), ('1,20,"4', "not closed")])
def test_a_broken_row_is_refused_by_its_number(line, cause):
    error = refusal(CSV.replace("1,20,4", "  \n" * (cause != "not closed") + line))
    assert (error.reason, error.row) == ("MALFORMED_TABLE", 2)
    assert cause in str(error)


def test_two_stray_quotes_do_not_swallow_the_rows_between_them():
    assert refusal('user,item\n1,a\n2,"b\n3,c\n4,"d\n').row == 2


@pytest.mark.parametrize("content", ["user,items\n1,7,8,9\n2,8,7,9\n", "revenue\n3,5\n12,25\n4,75\n"])
def test_a_header_above_wider_rows_is_not_said_to_be_absent(content):
    assert "put quotes around any cell that holds a list or a decimal comma" in str(refusal(content))


@pytest.mark.parametrize(
    "content", ["user,item\nsum,7\nsum,8\n", "user,item\n1,7\nTotal,Recall\n", "item\nup\ntotal\n"]
)
def test_an_id_may_be_spelt_like_a_total(content):
    assert len(read(content)) == 2


def test_unquoted_decimal_commas_between_commas_are_refused():
    assert refusal("user,item,rating\n1,7,3,5\n1,8,4,0\n").row == 1


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", 3), ("utf-16", 1)])
def test_another_encoding_is_refused_until_it_is_named(encoding, line):
    content = "user,item\n1,Heat\n1,Amélie\n".encode(encoding)
    error = refusal(content)
    assert error.reason == "UNREADABLE_FILE"
    assert f"line {line} is not valid UTF-8" in str(error)
    assert "--encoding" in str(error)
    assert values(read(content, encoding=encoding), "item") == ["Heat", "Amélie"]


def test_utf16_without_a_mark_is_refused():
    assert "--encoding utf-16-le" in str(refusal(CSV.encode("utf-16-le")))


@pytest.mark.parametrize(
    "options", [{"encoding": "utf-9"}, {"encoding": "zlib"}, {"encoding": "a\0"}, {"decimal": ";"}, {"format": "xls"}]
)
def test_an_option_with_an_unknown_value_is_refused(options):
    assert refusal(CSV, **options).reason == "INVALID_REQUEST"


def scores(*cells):
    return "user;item;score\n" + "".join(f"1;{item};{cell}\n" for item, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cells", "decimal", "expected"),
    [
        (["1,234", "0,5"], "", [1.234, 0.5]),
        (["1,234", "0.5"], "", [1234, 0.5]),
        (["1.234,5", "2.000"], "", [1234.5, 2000]),
        (["1,234,567", "2,000"], "", [1234567, 2000]),
        (["1.234", "2"], ".", [1.234, 2]),
        (["1.234", "0.125"], "", [1.234, 0.125]),
        (["1,5E-02", "-0,125"], "", [0.015, -0.125]),
        (["1,234", "2"], ",", [1.234, 2]),
        (["1,234", "2"], ".", [1234, 2]),
        (["1.234", "2"], ",", [1234, 2]),
        (["3.5", "1.234"], ",", [3.5, 1.234]),
    ],
)
def test_the_decimal_mark_is_the_one_that_the_column_shows_or_else_the_stated_one(cells, decimal, expected):
    assert values(read(scores(*cells), decimal=decimal), "score") == expected


@pytest.mark.parametrize("content", [scores("2", "1.234").replace(";", ","), "user;rating;score\n1;3.5;2\n1;4;1.234\n"])
def test_a_point_is_decimal_where_nothing_suggests_decimal_commas(content):
    assert values(read(content), "score") == [2, 1.234]


@pytest.mark.parametrize(
    "content", [scores("2", "1,234"), scores("2", "1.234"), "user;item;rating;score\n1;1;3,5;2\n1;2;4;1.234\n"]
)
def test_a_mark_that_may_separate_thousands_is_refused_with_the_option(content):
    error = refusal(content, numbers=["score"])
    assert (error.reason, error.column, error.row) == ("MALFORMED_TABLE", "score", 2)
    assert "--decimal" in str(error)


def test_a_column_with_both_decimal_marks_is_refused():
    assert refusal(scores("0.5", "1.5", "2,5"), numbers=["score"]).row == 3


@pytest.mark.parametrize("damaged", ["1.23457E+11", "1e+05", '"1,234"', "12.0", "NA", "NULL"])
def test_an_id_that_a_program_reformatted_is_refused(damaged):
    error = refusal(f"user,item\n1,7\n1,{damaged}\n")
    assert (error.column, error.row) == ("item", 2)


def test_such_spellings_are_ordinary_among_ids_that_are_words():
    assert values(read("user,item\n1,FR\n1,NA\n1,2.0\n"), "item") == ["FR", "NA", "2.0"]


@pytest.mark.parametrize("content", ["", "\ufeff", " \n\n", gzip.compress(b"", mtime=0)])
def test_an_empty_file_is_refused(content):
    assert "is empty" in str(refusal(content))


@pytest.mark.parametrize("word", ["NA", "n/a", "#N/A", "<NA>", "NaN", "NULL", "None", "\\N"])
def test_a_word_for_null_is_missing_among_numbers_and_among_whole_ids_alike(word):
    number = refusal(f"user,item,rating\n1,7,4\n2,7,{word}\n", numbers=["rating"])
    whole_id = refusal(f"user,item,rating\n1,7,4\n2,{word},3\n")
    assert (number.reason, number.row) == (whole_id.reason, whole_id.row) == ("MISSING_VALUE", 2)
