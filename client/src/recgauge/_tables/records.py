"""A list of records as a dict of columns."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from recgauge._tables.sources import Table


def records_as_columns(table: Table) -> Table:
    """A list of dicts, named tuples or dataclasses, or a structured array, as a dict of columns.

    A field that a record lacks is a missing value. Any other table is returned as it is.
    """
    if isinstance(table, np.ndarray) and table.dtype.names:
        return {name: table[name] for name in table.dtype.names}
    if not isinstance(table, (list, tuple)):
        return table
    records = [fields for record in table if (fields := _fields(record)) is not None]
    if len(records) < len(table):
        return table
    headers = dict.fromkeys(header for record in records for header in record)
    return {header: [record.get(header) for record in records] for header in headers}


def _fields(record: Any) -> Mapping[Any, Any] | None:
    """A record's values by name; None if it is no record."""
    if isinstance(record, Mapping):
        return record
    if dataclasses.is_dataclass(record):
        return {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}
    return record._asdict() if hasattr(record, "_asdict") else None
