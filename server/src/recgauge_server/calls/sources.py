"""The four ways in which a request can give a table."""

from collections.abc import Mapping
from dataclasses import dataclass

import pyarrow as pa

from recgauge_server.formats.options import FileOptions
from recgauge_server.tables.kinds import Kind
from recgauge_server.tables.raw import RawTable


@dataclass(frozen=True)
class SentFile:
    """A file's bytes, in the request itself."""

    content: pa.Buffer
    options: FileOptions


@dataclass(frozen=True)
class Uploaded:
    """A table that the upload cache holds."""

    upload_id: str


@dataclass(frozen=True)
class Location:
    """A Parquet file or folder on the server's side."""

    path: str


TableSource = RawTable | SentFile | Uploaded | Location


@dataclass(frozen=True)
class Embeddings:
    """Lists that are given as the vectors of users and of items, for the server to rank."""

    tables: Mapping[Kind, TableSource]
    similarity: str


ScoredSource = TableSource | Embeddings
