"""Rows come out of their blobs as they went in, whatever type they travelled in."""

import numpy as np
import pyarrow as pa
import pytest

from recgauge_server.partitions.blobs import from_blob, to_blobs

EDGES = [sign * 2**bits + step for bits in (7, 15, 31) for sign in (1, -1) for step in (-1, 0)]


@pytest.mark.parametrize("edge", [*EDGES, 2**63 - 1, -(2**63), None])
def test_each_partition_gets_its_rows_with_their_values_and_types(edge):
    columns = {
        "edge": pa.chunked_array([[None, edge], [edge, None if edge is None else 0]], pa.int64()),
        "narrow": pa.array([1, 2, 3, 4], pa.int8()),
        "time": pa.array([1, 2, 3, 4], pa.timestamp("s")),
        "text": ["a", None, "", "d"],
    }
    table = pa.table(columns)

    found = {partition: from_blob(blob) for partition, blob in to_blobs("test", table, np.array([2, 0, 2, 0]), 3)}

    assert found == {0: ("test", table.take([1, 3])), 2: ("test", table.take([0, 2]))}
