"""Ways to write a table, and to name what was written."""

import pyarrow as pa
import pyarrow.parquet as pq

import recgauge


def text_file(path, text):
    path.write_text(text)
    return path


def parquet_file(path, table):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(table), path)
    return path


def as_path(path):
    return path


WAYS = {"path": as_path, "location": recgauge.Location}
