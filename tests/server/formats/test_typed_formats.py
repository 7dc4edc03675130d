import gzip
import io
import json
import zipfile

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.server.formats.reading import CSV, ROWS, TABLE, arrow, parquet, read, refusal, rows, values, zipped

JSON_LINES = "".join(json.dumps(row) + "\n" for row in TABLE.to_pylist())


def written(write, **options):
    sink = io.BytesIO()
    write(sink, **options)
    return sink.getvalue()


POLARS = pl.from_arrow(TABLE).with_columns(pl.col("item").cast(pl.Categorical))
SAVED = {
    "Parquet": parquet(),
    "Parquet in row groups": parquet(row_group_size=1),
    "Parquet without dictionaries": parquet(use_dictionary=False, compression="zstd"),
    "Parquet with prefix coding": parquet(use_dictionary=False, column_encoding={"item": "DELTA_BYTE_ARRAY"}),
    "Parquet with a pandas index": written(pd.DataFrame(TABLE.to_pydict(), index=[5, 0, 9]).to_parquet),
    "Parquet from polars": written(POLARS.write_parquet),
    "Arrow file": arrow(),
    "Arrow stream": arrow(writer=pa.ipc.new_stream, compression="zstd"),
    "Feather from pandas": written(TABLE.to_pandas().to_feather),
    "Arrow from polars": written(POLARS.write_ipc, compression="lz4"),
    "Arrow with text views": written(pl.from_arrow(TABLE).write_ipc),
    "JSON Lines": JSON_LINES.encode(),
    "JSON Lines from Windows": ("\ufeff" + JSON_LINES.replace("\n", "\r\n\r\n")).encode(),
    "a folder": zipped(
        {"part-10.parquet": parquet(TABLE[2:]), "part-2.parquet": parquet(TABLE[:2]), "_SUCCESS": "", ".a.crc": "x"}
    ),
    "a folder whose files differ in width of type": zipped(
        {
            "a": parquet(TABLE[:2], use_dictionary=False),
            "b": parquet(TABLE[2:].cast(pa.schema({"user": "int32", "item": "large_string", "rating": "float32"}))),
            "c": parquet(TABLE[:0]),
        },
        zipfile.ZIP_DEFLATED,
    ),
}


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
def test_each_format_is_told_from_its_content(way, pack):
    table = read(pack(SAVED[way]), name="misnamed.csv")
    assert rows(table, "rating") == ROWS
    assert table.headers == TABLE.column_names
    assert not table.raw.from_text


def test_hive_partitions_are_text_columns(tmp_path):
    table = TABLE.append_column("shelf", pa.array(["a/b c", "a/b c", None]))
    pq.write_to_dataset(table, tmp_path, partition_cols=["item", "shelf"])
    files = {str(path.relative_to(tmp_path)): path.read_bytes() for path in tmp_path.rglob("*.parquet")}
    folder = read(zipped(files))
    found = zip(rows(folder, "rating"), folder["shelf"].values.to_pylist(), strict=True)
    assert dict(found) == dict(zip(ROWS, ["a/b c", "a/b c", None], strict=True))


def test_joined_gzip_members_are_read_to_the_end():
    assert rows(read(gzip.compress(CSV[:30].encode()) + gzip.compress(CSV[30:].encode())), "rating") == ROWS


def test_json_text_that_looks_like_a_date_stays_text():
    assert values(read('{"user": 1, "item": "2024-01-31"}\n'), "item") == ["2024-01-31"]


def test_brackets_and_quotes_inside_json_text_are_text():
    item = '[{\\"": ' * 50 + "\\"
    assert values(read(json.dumps({"user": 1, "item": item})), "item") == [item]


@pytest.mark.parametrize("line", ['{"user": "3", "item": "7"}', '{"user": 3 "item": "7"}'])
def test_a_faulty_json_line_is_refused_by_its_number(line):
    error = refusal(JSON_LINES * 40_000 + line + "\n" + JSON_LINES)
    assert (error.reason, error.row) == ("MALFORMED_TABLE", 120_001)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps(TABLE.to_pylist(), indent=1), "one object per line"),
        (json.dumps(TABLE.to_pydict()), "one object per line"),
        ('{"user": 1, "item": ' + "[" * 100_000, "nest more than"),
        (parquet()[:-20], "cut short"),
        (arrow()[:-20], "cut short"),
        (gzip.compress(CSV.encode())[:-9], "cut short"),
        (zipped({"a.parquet": parquet()})[:-9], "damaged"),
        (zipped({"[Content_Types].xml": ""}), "Save the sheet as CSV"),
        (zipped({"ratings.csv": CSV}), '"ratings.csv" is not a Parquet file'),
        (zipped({"_SUCCESS": ""}), "no Parquet file"),
        (zipped({"a.parquet": parquet(), "_delta_log/0.json": "{}"}), "Delta Lake"),
        (zipped({"a": parquet(), "b": parquet(TABLE.select(["item"]))}), "one table in a folder"),
        (zipped({"a": parquet(), "b": parquet(TABLE.rename_columns(["item", "user", "rating"]))}), "one type"),
        (pa.compress(CSV.encode(), "zstd", asbytes=True), "Zstandard"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_what_cannot_be_read_is_refused_with_the_cause(content, cause):
    error = refusal(content)
    assert error.reason in ("UNREADABLE_FILE", "MALFORMED_TABLE")
    assert cause in str(error)


def test_a_stated_format_that_the_content_contradicts_is_refused():
    assert "--format test=parquet" in str(refusal(parquet(), format="csv"))


def test_the_header_option_is_refused_where_columns_have_names():
    assert "names its own columns" in str(refusal(parquet(), header=("item", "user", "rating")))


def test_text_that_is_stored_once_stays_coded_though_only_some_files_store_it_so():
    table = read(zipped({"a": parquet(TABLE[:2], use_dictionary=False), "b": parquet(TABLE[2:])}))
    assert rows(table, "rating") == ROWS
    assert pa.types.is_dictionary(table["item"].data.type)


def test_lists_of_text_are_read_from_files_that_code_them_differently():
    lists = pa.table({"user": [1, 2], "items": [["007", "20"], ["007"]]})
    prefix_coded = parquet(lists[1:], use_dictionary=False, column_encoding={"items.list.element": "DELTA_BYTE_ARRAY"})
    assert rows(read(zipped({"a": parquet(lists[:1]), "b": prefix_coded}))) == [row[:2] for row in ROWS]
