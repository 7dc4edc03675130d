"""The timestamps of `train` and `test`, on one scale."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recgauge_server.errors import CallError
from recgauge_server.tables.kinds import TEST, TRAIN, TableKey
from recgauge_server.tables.table import Table
from recgauge_server.tables.timestamps import on_one_scale, read_timestamps


@dataclass(frozen=True)
class SplitTimes:
    """Each row's time in `train` and in `test`, or the reason why those cannot be had."""

    by_table: Mapping[TableKey, NDArray[Any]] = field(default_factory=dict)
    lacking: str = ""
    """If there are no times: what a check on time would need, in words."""


def read_split_times(tables: Mapping[TableKey, Table]) -> SplitTimes:
    """The tables' times. A fault in them does not refuse the call here, since most calls use them only for checks."""
    if not all(key in tables and tables[key].has("timestamp") for key in (TRAIN, TEST)):
        return SplitTimes(lacking="timestamps in train and test")
    try:
        columns = [tables[key]["timestamp"] for key in (TRAIN, TEST)]
        scaled = on_one_scale(*map(read_timestamps, columns))
    except CallError as error:
        return SplitTimes(lacking=f"readable timestamps ({error})")
    if scaled is None:
        return SplitTimes(lacking="timestamps of one kind in train and test")
    kind = np.result_type(*scaled)
    return SplitTimes({TRAIN: scaled[0].astype(kind, copy=False), TEST: scaled[1].astype(kind, copy=False)})
