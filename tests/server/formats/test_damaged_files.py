import gzip

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recgauge_server.errors import CallError
from tests.server.formats.reading import CSV, TABLE, arrow, parquet, read, refusal, rows, zipped

LISTS = pa.table({"user": pa.array(["a", "b"]).dictionary_encode(), "items": [["7"], ["8", "9"]]})
WHOLE_FILES = [
    CSV.encode(),
    b'sep=;\r\nTitle\r\n;user;item;rating\r\n0;1;"a;b";1.234,5\r\n;;;\r\n',
    b"user,items,ratings\n1,\"['a', 'b']\",1|2\n2,[np.int64(3)],3\n",
    b"1::007::3.5::978300760\n2::20::4::978300761\n",
    b"1\t7\t3\t978300760\n",
    b"301 0 FT-1 2\n301 0 FT-2 0\n",
    b"301 Q0 FT-2 1 2.5 mine\n",
    b'{"user": 1, "items": [{"item": "a", "rating": 1.5}]}\n{"user": 2, "items": []}\n',
    gzip.compress(CSV.encode(), mtime=0),
    parquet(compression="none", store_schema=False),
    parquet(LISTS),
    arrow(),
    arrow(LISTS, pa.ipc.new_stream, compression="zstd"),
    zipped({"day=1/a.parquet": parquet(TABLE[:1]), "day=2/a.parquet": parquet(TABLE[1:])}),
]
MARKS = [bytes([mark]) for mark in b",;\t| \"'\r\n[]{}:.\\0\0\x7f\xff"]


@st.composite
def damaged_files(draw):
    content = bytearray(draw(st.sampled_from(WHOLE_FILES)))
    for _ in range(draw(st.integers(1, 4))):
        at = draw(st.integers(0, len(content)))
        new = draw(st.sampled_from(MARKS) | st.binary(max_size=4))
        content[at : at + draw(st.sampled_from([len(new), len(new), 0, 10_000]))] = new
    return bytes(content)


def read_or_refused(content, table="test", **options):
    """Anything but a refusal that names the table escapes to fail the test."""
    try:
        found = read(content, table, **options)
        assert len(rows(found, *filter(found.has, ["rating", "score", "rank"]))) == len(found)
    except CallError as error:
        assert error.table == table
        assert len(str(error).encode()) < 4000


@settings(max_examples=400)
@given(
    damaged_files() | st.binary() | st.lists(st.sampled_from([*MARKS, b"user", b"items", b"1"])).map(b"".join),
    st.sampled_from(["test", "recommendations"]),
    st.just("")
    | st.sampled_from(["", "csv", "tsv", "parquet", "arrow", "jsonl", "movielens", "trec", "adjacency", "ranx"]),
    st.sampled_from([{}, {}, {}, {"header": ("user", "item", "rating")}, {"encoding": "utf-16"}, {"decimal": ","}]),
)
def test_any_bytes_are_read_or_refused(content, table, form, options):
    read_or_refused(content, table, format=form, **options)


def test_a_parquet_footer_whose_schema_contradicts_its_statistics_does_not_abort_the_process():
    optional, required = b"\x35\x02\x18\x05items", b"\x35\x00\x18\x05items"
    assert refusal(parquet(LISTS).replace(optional, required)).reason == "UNREADABLE_FILE"


ODD_COLUMNS = [
    pa.nulls(2),
    pa.array([b"\xff", b"a"]),
    pa.array([b"\xff", b"a"], pa.binary_view()),
    pa.array([1, 2], pa.float16()),
    pa.array([1, 2], pa.date32()),
    pa.array([(1, 2, 3)] * 2, pa.month_day_nano_interval()),
    pa.array([bytes(16)] * 2, pa.uuid()),
    pa.array([{"a": "x"}] * 2, pa.struct({"a": pa.string_view()})),
    pa.array([[("a", 1)], []], pa.map_(pa.string(), pa.int8())),
    pa.array([[], []]),
    pa.array([[[1]], [[2]]]),
    pa.array([["a"], ["b"]], pa.list_(pa.string_view(), 1)),
    pa.array([["a"], ["b"]], pa.list_view(pa.string_view())),
    pa.array([[{}], [{}]]),
    pa.array([["a"], ["b", "c"]]),
    pa.array([[1], [2, 3]]),
    pa.DictionaryArray.from_arrays([0, 0], pa.array([[1]])),
    pa.DictionaryArray.from_arrays([0, 1], pa.array(["[1]", None])),
    pa.RunEndEncodedArray.from_arrays([2], pa.array(["[1, 2]"])),
    pa.RunEndEncodedArray.from_arrays([2], pa.array(["a"], pa.string_view())),
    pa.RunEndEncodedArray.from_arrays([2], pa.array([[1]])),
    pa.UnionArray.from_sparse(pa.array([0, 0], pa.int8()), [pa.array([1, 2])]),
]


@pytest.mark.parametrize("odd", ODD_COLUMNS, ids=lambda column: str(column.type))
@pytest.mark.parametrize("name", ["user", "item", "score", "note"])
def test_a_column_of_any_arrow_type_is_read_or_refused(odd, name):
    for items in ([7, 8], [[7], [8, 9]]):
        table = pa.table({"user": [1, 2], "item": items, name: odd})
        for batches in (table, pa.concat_tables([table[:1], table[1:]])):
            read_or_refused(arrow(batches), "recommendations")
