"""What an upload's id stands for: columns, a file's bytes, or some rows of another upload.

A fold is stored as one label per row of its source. `ID.train` is then the source's rows in that part, and
`ID.train.rows` their numbers, so no fold is a copy of the table.
"""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from recgauge_plugin import Integers
from recgauge_server.formats.options import FileOptions
from recgauge_server.formats.read import read_file
from recgauge_server.limits import Limits
from recgauge_server.storage.cache import Cache, not_found
from recgauge_server.tables.kept import Kept, MemoryCache
from recgauge_server.tables.kinds import INTERACTIONS, TableKey
from recgauge_server.tables.raw import RawTable
from recgauge_server.tables.roles import role_of
from recgauge_server.tables.taking import take_rows


@dataclass(frozen=True)
class Store:
    """Keeps uploads and folds in the cache, and turns their ids back into tables."""

    cache: Cache
    limits: Limits
    memory: MemoryCache | None = None

    def put(self, raw: RawTable) -> str:
        """Stores a table of columns, and returns its id."""
        about = {name: value for name, value in vars(raw).items() if name not in ("data", "kept")}
        return self._put(raw.data, columns=about)

    def put_file(self, content: pa.Buffer, options: FileOptions) -> str:
        """Stores a file, and returns its id.

        It is kept as it came, because how it is read depends on the kind of table that it is later used as.
        """
        return self._put(pa.table({"bytes": np.frombuffer(content, np.uint8)}), file=dataclasses.asdict(options))

    def put_fold(self, labels: pa.Table, source: str, parts: Mapping[str, Sequence[int]], list_by: str | None) -> str:
        """Stores a fold as one label for each row of the upload `source`, and returns its id.

        `parts` gives the values in the column "part" that make up each part. If `list_by` is set, the test part gains a
        column of that name, which holds the steps.
        """
        return self._put(labels, columns={}, source=source, parts=parts, list_by=list_by)

    def get(self, upload_id: str, table: TableKey, read_as: TableKey | None = None) -> RawTable:
        """The table that an id stands for. Errors name it as `table`, and a file is read as that or as `read_as`."""
        raw = self._read(upload_id, table, read_as)
        return dataclasses.replace(raw, kept=Kept(raw.data, self.memory, (upload_id, (read_as or table).kind)))

    def _read(self, upload_id: str, table: TableKey, read_as: TableKey | None) -> RawTable:
        entry, _, view = upload_id.partition(".")
        data = self.cache.get(entry, str(table))
        about = json.loads(data.schema.metadata[b"recgauge"])
        data = data.replace_schema_metadata()
        if view:
            part = self._view(data, about, view, upload_id, table)
            return part if (read_as or table) == INTERACTIONS else _without_fold(part)
        if "file" in about:
            options = FileOptions(**{**about["file"], "header": tuple(about["file"]["header"])})
            return read_file(read_as or table, pa.py_buffer(data["bytes"].to_numpy()), options, self.limits)
        return RawTable(data, **about["columns"])

    def _view(self, labels: pa.Table, about: Mapping[str, Any], view: str, upload_id: str, table: TableKey) -> RawTable:
        """One part of a fold. The view "train" is its rows of the source, and "train.rows" is their numbers."""
        part = view.removesuffix(".rows")
        if part not in about.get("parts", ()):
            raise not_found(upload_id, str(table))
        rows = np.flatnonzero(np.isin(labels["part"].to_numpy(), about["parts"][part]))
        if part != view:
            return RawTable(row_numbers(labels, part, rows))
        source = self.get(about["source"], table, INTERACTIONS)
        data = take_rows(source.data, rows)
        if part == "test" and about.get("list_by"):
            steps = labels["step"].take(rows)
            data = data.append_column(about["list_by"], steps.cast(pa.string()) if source.from_text else steps)
        return dataclasses.replace(source, data=data)

    def _put(self, data: pa.Table, **about: object) -> str:
        """Stores data, with a note in its metadata that tells `get` how to read it."""
        return self.cache.put(data.replace_schema_metadata({"recgauge": json.dumps(about)}))


def row_numbers(labels: pa.Table, part: str, rows: Integers) -> pa.Table:
    """A table of the numbers of a part's rows. For test rows it also has their steps, if the split has steps."""
    steps = {"step": labels["step"].take(rows)} if part == "test" and "step" in labels.column_names else {}
    return pa.table({"row": rows, **steps})


def _without_fold(part: RawTable) -> RawTable:
    """The part without the source's `fold` column, which is from another split and would make Evaluate divide it."""
    kept = [at for at, header in enumerate(part.data.column_names) if role_of(header) != "fold"]
    return dataclasses.replace(part, data=part.data.select(kept))
