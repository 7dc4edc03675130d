"""From a file's bytes to a table."""

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from recgauge_server.errors import CallError, Reason, quoted
from recgauge_server.limits import Limits
from recgauge_server.tables.files.options import FileOptions
from recgauge_server.tables.raw import RawTable

__all__ = ["FileOptions", "read_file"]


def read_file(table: str, content: pa.Buffer, options: FileOptions, limits: Limits) -> RawTable:
    """`table` is the request's name for the file, perhaps followed by a system's."""
    try:
        if content[:4].to_pybytes() == b"PAR1":
            raw = RawTable(pq.read_table(pa.BufferReader(content)))
        else:
            tabs = b"\t" in content[:65536].to_pybytes().partition(b"\n")[0]
            parse = pa.csv.ParseOptions(delimiter="\t" if tabs else ",")
            names = pa.csv.open_csv(content, parse_options=parse).schema.names
            convert = pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
            raw = RawTable(pa.csv.read_csv(content, parse_options=parse, convert_options=convert), from_text=True)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise CallError(Reason.UNREADABLE_FILE, f"it cannot be read: {quoted(error, 200)}", table=table) from error
    limits.check("max_table_rows", raw.data.num_rows, table=table)
    return raw
