"""The things that a caller may pass as a table."""

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, TypeAlias

from recgauge._errors import InvalidInput


@dataclass(frozen=True)
class File:
    """A file or a folder of Parquet files, with options for reading it. Usually its path alone will do.

    Args:
        format: csv, tsv, parquet, arrow, jsonl, movielens, trec, adjacency or ranx.
        header: The columns' names, for a text file that has none.
        encoding: A text file's encoding, if it is not UTF-8.
        decimal: "." or ",", where the file leaves it in doubt.
        date_order: "day_first" or "month_first", where dates such as 01/02/2024 leave it in doubt.
    """

    path: str | os.PathLike[str]
    _: KW_ONLY
    format: str = ""
    header: Sequence[str] = ()
    encoding: str = ""
    decimal: str = ""
    date_order: str = ""


@dataclass(frozen=True)
class Upload:
    """A table in the server's cache. One from `Client.upload` is sent again by itself if it has expired."""

    id: str
    _source: Any = field(default=None, repr=False, compare=False)


@dataclass(frozen=True)
class Location:
    """A Parquet file or folder that the server reads itself, under one of its --data-root folders.

    It is worked on in partitions, so it need not fit in memory.
    """

    path: str | os.PathLike[str]


@dataclass(frozen=True)
class Runs:
    """One system's output from several training runs, such as with different seeds: a table for each.

    A value is then the mean over the runs, and its interval includes their variation.
    """

    tables: Sequence[Any]

    def __post_init__(self) -> None:
        if not isinstance(self.tables, (list, tuple)) or not self.tables:
            raise InvalidInput("Runs takes a list of tables, one for each training run.", reason="INVALID_REQUEST")


@dataclass(frozen=True, eq=False)
class Sparse:
    """A SciPy sparse matrix with a row for each of `user_ids` and a column for each of `item_ids`.

    It stands for a table with a row for each entry that is not zero.
    """

    matrix: Any
    _: KW_ONLY
    user_ids: Any
    item_ids: Any


Table: TypeAlias = Any
"""A path, a `File`, an `Upload`, a `Location`, or a container in memory such as a dict of columns or a dataframe."""

TOP_K_FORM = '{"user": ids, "item": array_2d}'
"""How errors show the best form for a model's top k items."""


def is_file(table: Table) -> bool:
    return isinstance(table, (str, os.PathLike, File))
