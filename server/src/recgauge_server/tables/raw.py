"""A table as it arrived, before any column has a role."""

from dataclasses import dataclass

import pyarrow as pa

from recgauge_plugin import Floats, Integers


@dataclass(frozen=True)
class Portion:
    """How some rows stand to the whole table that they are a part of."""

    rows: Integers
    """Each one's number there."""
    total: int
    ratings: Floats | None = None
    """The whole table's distinct ratings."""
    start: pa.Table | None = None
    """The whole table's first rows, which show whether its cells hold lists."""


@dataclass(frozen=True)
class RawTable:
    """Columns may be chunked, dictionary-coded or run-end-coded, and names may repeat."""

    data: pa.Table
    from_text: bool = False
    """Whether it was read from delimited text, so that every column is text, exactly as it was spelt."""
    decimal_comma: bool = False
    """Whether that text has numbers such as 3,5, or semicolons between cells, which leaves 1.234 in doubt."""
    decimal: str = ""
    """The decimal mark, if the caller stated it."""
    date_order: str = ""
    """Whether dates such as 01/02/2024 are "day_first" or "month_first", if the caller stated it."""
    portion: Portion | None = None
