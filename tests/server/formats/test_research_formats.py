import pytest

from tests.server.formats.reading import read, refusal, rows

RATINGS = "1::0104257::3.5::978300760\n2::20::10::1365029107\n"
QRELS = "301 0 FT-1 2\n301  0\tFT-2 0\r\n\n302 0 FT-1 -1\n"
RUN = "# comment\n301\tQ0\tFT-2\t0\t  2.5\tmine and more words\n301 Q0 FT-1 0 -1e-3 mine\n"


@pytest.mark.parametrize("separator", ["::", "\t"], ids=["ratings.dat", "u.data"])
@pytest.mark.parametrize("form", ["", "movielens"])
def test_movielens_ratings_need_no_header(separator, form):
    table = read(RATINGS.replace("::", separator), "interactions", format=form)
    assert rows(table, "rating", "timestamp") == [("1", "0104257", 3.5, 978300760), ("2", "20", 10, 1365029107)]


def test_movies_are_items_and_their_titles_are_not_quoted():
    table = read('07::"Crocodile" Dundee: 2, The (1988)::Action|Comedy\r\n8::Up (2009)::\r\n', "items")
    assert table.raw.data.to_pydict() == {
        "item": ["07", "8"],
        "title": ['"Crocodile" Dundee: 2, The (1988)', "Up (2009)"],
        "categories": ["Action|Comedy", ""],
    }


def test_movielens_users_have_their_own_columns():
    assert read("1::F::1::10::48067\n", "users").headers == ["user", "gender", "age", "occupation", "zip"]


@pytest.mark.parametrize(
    ("content", "table"),
    [
        ("1\t7\t3\n2\t8\t4\n", "test"),
        ("1\t7\t978300760\t3\n", "test"),
        ("1\t7\n2\t8\t4\t978300760\n2\t9\t4\t978300760\n", "test"),
        (RATINGS.replace("::", "\t"), "recommendations"),
        ("15::4973::excellent!::1215184630\n", "test"),
        ("1::Up (2009)::Comedy\n", "test"),
    ],
)
def test_other_files_without_a_header_are_not_taken_for_movielens(content, table):
    assert "--header" in str(refusal(content, table))


def test_the_header_option_names_the_columns_between_double_colons():
    assert rows(read("7::1::2\n", "recommendations", header=("item", "user", "rank")), "rank") == [("1", "7", 2)]


def test_a_short_movielens_row_is_refused_by_its_number():
    assert refusal(RATINGS + "3::7\n").row == 3


@pytest.mark.parametrize("form", ["", "trec"])
def test_qrels_are_a_test_table(form):
    expected = [("301", "FT-1", 2), ("301", "FT-2", 0), ("302", "FT-1", -1)]
    assert rows(read(QRELS, format=form), "relevance") == expected


def test_a_trec_run_is_ordered_by_its_scores():
    table = read(RUN, "recommendations")
    assert rows(table, "score") == [("301", "FT-2", 2.5), ("301", "FT-1", -0.001)]
    assert not table.has("rank")


def test_qrels_with_other_iterations_are_known_by_their_name():
    assert rows(read("1 4.5 abc 2\n", name="qrels-covid.txt"), "relevance") == [("1", "abc", 2)]


@pytest.mark.parametrize(("content", "table", "place"), [(RUN, "test", "recommendations"), (QRELS, "baseline", "test")])
def test_swapped_trec_files_are_refused(content, table, place):
    assert f"Send it as {place}" in str(refusal(content, table))


def test_a_short_trec_line_is_refused_by_its_number():
    assert refusal(QRELS * 10 + "303 0 FT-9\n").row == 31


def test_the_real_movies_file_is_read_whole(data):
    content = (data / "movietweetings" / "movies.dat").read_bytes()
    expected = [line.split("::") for line in content.decode().splitlines()]
    assert [list(row.values()) for row in read(content, "items").raw.data.to_pylist()] == expected
