"""Reads bytes as the server does, and gives back what a metric would see."""

import io
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from recgauge_server.errors import CallError
from recgauge_server.formats.options import FileOptions
from recgauge_server.formats.read import read_file
from recgauge_server.limits import Limits
from recgauge_server.tables.ids import code_ids
from recgauge_server.tables.kinds import Kind, TableKey
from recgauge_server.tables.table import with_roles

ROWS = [("1", "007", 3.5), ("1", "20", 4.0), ("2", "007", 1.0)]
TABLE = pa.table({"user": [1, 1, 2], "item": ["007", "20", "007"], "rating": [3.5, 4.0, 1.0]})
CSV = "user,item,rating\n1,007,3.5\n1,20,4\n2,007,1\n"


def table_key(name):
    """The key of `test`, or of `recommendations "new"`."""
    kind, _, system = name.partition(" ")
    return TableKey(Kind(kind), system.strip('"') or None)


def read(content, table="test", *, columns=None, limits=None, **options):
    content = content.encode() if isinstance(content, str) else content
    limits = limits or Limits()
    key = table_key(table)
    raw = read_file(key, pa.py_buffer(content), FileOptions(**options), limits)
    return with_roles({key: raw}, columns or {}, limits)[key]


def values(table, role):
    if role not in ("user", "item"):
        return table[role].numbers.tolist()
    ids, (codes,) = code_ids([table[role]])
    return ids.texts.take(table[role].per_row(codes)).to_pylist()


def rows(table, *numbers):
    """Each row's user, item and these numbers."""
    return list(zip(*(values(table, role) for role in ("user", "item", *numbers)), strict=True))


def refusal(content, table="test", *, numbers=(), **options):
    with pytest.raises(CallError) as caught:
        rows(read(content, table, **options), *numbers)
    return caught.value


def parquet(table=TABLE, **options):
    sink = io.BytesIO()
    pq.write_table(table, sink, **options)
    return sink.getvalue()


def arrow(table=TABLE, writer=pa.ipc.new_file, **options):
    sink = io.BytesIO()
    with writer(sink, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as stream:
        stream.write_table(table)
    return sink.getvalue()


def zipped(files, method=zipfile.ZIP_STORED):
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return sink.getvalue()
