"""What an upload's id stands for: columns, or a file's bytes."""

import dataclasses
import json
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from recgauge_server.limits import Limits
from recgauge_server.tables.cache import Cache
from recgauge_server.tables.files.read import FileOptions, read_file
from recgauge_server.tables.raw import RawTable


@dataclass(frozen=True)
class Store:
    cache: Cache
    limits: Limits

    def put(self, raw: RawTable) -> str:
        return self._put(raw.data, {"columns": {name: value for name, value in vars(raw).items() if name != "data"}})

    def put_file(self, content: pa.Buffer, options: FileOptions) -> str:
        """A file is kept as it came, because how it is read depends on the table that it is used as."""
        data = pa.table({"bytes": np.frombuffer(content, np.uint8)})
        return self._put(data, {"file": dataclasses.asdict(options)})

    def get(self, upload_id: str, table: str) -> RawTable:
        """`table` is the request's name for it."""
        data = self.cache.get(upload_id, table)
        about = json.loads(data.schema.metadata[b"recgauge"])
        if "file" in about:
            options = FileOptions(**{**about["file"], "header": tuple(about["file"]["header"])})
            return read_file(table, pa.py_buffer(data["bytes"].to_numpy()), options, self.limits)
        return RawTable(data.replace_schema_metadata(), **about["columns"])

    def _put(self, data: pa.Table, about: dict[str, object]) -> str:
        return self.cache.put(data.replace_schema_metadata({"recgauge": json.dumps(about)}))
