import gzip
import subprocess
import sys
import zipfile

import numpy as np
import pyarrow as pa
import pytest

from recgauge_server.limits import MIB, Limits
from tests.server.formats.reading import CSV, arrow, parquet, read, refusal, zipped

# Reads each file in a process of its own, whose peak memory is therefore that of the reading.
READER = """
import pathlib, sys, tracemalloc
import pyarrow as pa
from recgauge_server.errors import CallError
from recgauge_server.limits import Limits
from recgauge_server.tables.kinds import TEST
from recgauge_server.formats.read import FileOptions, read_file

pa.array([0])  # The first array imports pandas, which is no part of the reading.
tracemalloc.start()
for path in pathlib.Path(sys.argv[1]).iterdir():
    try:
        read_file(TEST, pa.py_buffer(path.read_bytes()), FileOptions(), Limits(max_table_bytes=8 * 2**20))
    except CallError as error:
        print(path.name, error.reason, pa.default_memory_pool().max_memory() + tracemalloc.get_traced_memory()[1])
"""


def small_files_of_100_mib():
    zeros = pa.table({"user": np.zeros(100 * MIB // 8, np.int64)})
    long_text = pa.array(["x" * 10_240])
    one_text = pa.table({"item": pa.DictionaryArray.from_arrays(np.zeros(10_240, np.int32), long_text)})
    prefix_coded = {"use_dictionary": False, "column_encoding": {"item": "DELTA_BYTE_ARRAY"}}
    return {
        "gzip": gzip.compress(b"user,item\n") + gzip.compress(b"1,1\n" * (MIB // 4)) * 100,
        "zip": zipped({"a.parquet": b"PAR1" + bytes(100 * MIB)}, zipfile.ZIP_DEFLATED),
        "parquet": parquet(zeros),
        "folder": zipped(dict.fromkeys(map(str, range(25)), parquet(zeros[: MIB // 2]))),
        "parquet-dictionary": parquet(one_text, store_schema=False),
        "parquet-prefixes": parquet(one_text.cast(pa.schema({"item": "string"})), **prefix_coded),
        "parquet-dictionary-beside-prefixes": zipped(
            {"a": parquet(one_text, store_schema=False), "b": parquet(pa.table({"item": ["x"]}), **prefix_coded)}
        ),
        "parquet-prefixes-in-row-groups": parquet(
            one_text.cast(pa.schema({"item": "string"})), row_group_size=512, **prefix_coded
        ),
        "parquet-list": parquet(pa.table({"items": pa.ListArray.from_arrays([0, len(zeros)], zeros[0].chunk(0))})),
        "arrow-file": arrow(zeros, compression="zstd"),
        "arrow-stream": arrow(zeros, pa.ipc.new_stream, compression="lz4"),
        "arrow-dictionary": arrow(one_text),
        "arrow-runs": arrow(pa.table({"item": pa.RunEndEncodedArray.from_arrays([10_240], long_text)})),
        "arrow-views": arrow(pa.table({"item": pa.ListViewArray.from_arrays([0] * 10_240, [1] * 10_240, long_text)})),
        "json-keys": "".join(f'{{"key{row}": 1}}\n' for row in range(3600)).encode(),
    }


@pytest.mark.slow
def test_a_small_file_that_expands_past_the_limit_is_refused_before_the_memory_is_spent(tmp_path):
    files = small_files_of_100_mib()
    for name, content in files.items():
        assert len(content) < MIB, name
        (tmp_path / name).write_bytes(content)
    output = subprocess.run([sys.executable, "-c", READER, tmp_path], capture_output=True, text=True, check=True)
    results = [line.split() for line in output.stdout.splitlines()]
    assert {name: reason for name, reason, _ in results} == dict.fromkeys(files, "LIMIT_EXCEEDED")
    assert [name for name, _, peak in results if int(peak) > 25 * MIB] == []


@pytest.mark.parametrize(
    "content",
    [CSV, gzip.compress(CSV.encode()), parquet(), arrow(), '{"user": 1, "item": 2}\n' * 3, "1 0 a 1\n" * 3],
    ids=["csv", "gzip", "parquet", "arrow", "jsonl", "trec"],
)
def test_the_limit_on_rows_is_exact(content):
    assert len(read(content, limits=Limits(max_table_rows=3))) == 3
    assert "--max-table-rows" in str(refusal(content, limits=Limits(max_table_rows=2)))


def test_too_many_rows_are_refused_before_the_rest_is_inflated():
    cut_short = gzip.compress(b"1,1\n" * MIB)[:-9]
    assert "--max-table-rows" in str(refusal(cut_short, limits=Limits(max_table_rows=1000)))


def test_a_gzip_that_shrank_unusually_far_is_read_whole():
    assert len(read(gzip.compress(b"user,item\n" + b"1,1\n" * MIB))) == MIB


@pytest.mark.parametrize("content", [f'user,items\n1,"{[1] * 50}"\n', f'{{"user": 1, "items": {[1] * 50}}}'])
def test_the_items_of_lists_count_as_rows(content):
    assert "--max-table-rows" in str(refusal(content, limits=Limits(max_table_rows=49)))


def test_an_absurd_number_of_columns_is_refused():
    assert "more than 10,000 columns" in str(refusal("user,item" + ",a" * 100_000))
