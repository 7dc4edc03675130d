"""A table as it arrived, before any column has a role."""

from dataclasses import dataclass

import pyarrow as pa

from recgauge_plugin import Floats, Integers
from recgauge_server.tables.kept import NOTHING_KEPT, Kept


@dataclass(frozen=True)
class Portion:
    """Where the rows of one partition lie in the whole table, and what must be known of that table to read them."""

    rows: Integers
    """Each row's number in the whole table."""
    total: int
    """The number of rows in the whole table."""
    ratings: Floats | None = None
    """The whole table's distinct ratings."""
    start: pa.Table | None = None
    """The whole table's first rows, which show whether its cells hold lists."""


@dataclass(frozen=True)
class Ranking:
    """What is known about lists that the server made from embeddings. They are the top of a ranking of all items."""

    depth: int
    """The rank down to which the lists are whole."""
    test_items: int
    test_items_without_vector: int
    stored_as: str = ""
    """The lists' id for Download, if the caller asked to keep them."""


@dataclass(frozen=True)
class RawTable:
    """A table's data, with what is known of how it was saved.

    Its columns may be chunked, dictionary-coded or run-end-coded, and their names may repeat.
    """

    data: pa.Table
    from_text: bool = False
    """Whether it was read from delimited text, so that every column is text, exactly as it was spelt."""
    decimal_comma: bool = False
    """Whether that text has numbers such as 3,5, or semicolons between cells, which leaves 1.234 in doubt."""
    decimal: str = ""
    """The decimal mark, if the caller stated it."""
    date_order: str = ""
    """Whether dates such as 01/02/2024 are "day_first" or "month_first", if the caller stated it."""
    ranking: Ranking | None = None
    portion: Portion | None = None
    left_out: tuple[str, ...] = ()
    """The headers of columns that were sent, but could not be kept when lists of items were expanded to rows."""
    kept: Kept = NOTHING_KEPT
