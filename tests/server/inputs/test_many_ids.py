"""Long columns of whole ids are coded by hashing or by sorting, and must come out as short ones do."""

import numpy as np
import pyarrow as pa
import pytest

from recgauge_server.tables.column import Column
from recgauge_server.tables.ids import Ids, code_ids

ROWS = 700_000


@pytest.mark.parametrize("distinct", [1, 3_000, 200_000, 10**7], ids="{} to draw from".format)
@pytest.mark.parametrize(
    ("kind", "least", "most"),
    [(np.int64, -(2**63), 2**63), (np.int32, -(2**31), 2**31), (np.uint32, 2**30, 2**32), (np.int32, 10**8, 10**9)],
)
def test_codes_are_the_places_among_the_sorted_ids(distinct, kind, least, most):
    random = np.random.default_rng(distinct)
    pool = random.integers(least, most, min(distinct, 2 * ROWS)).astype(kind)
    long, short = random.choice(pool, ROWS), random.choice(pool, 500)
    ids, codes = code_ids([Column("test", "item", pa.chunked_array([each])) for each in (long, short)])
    expected_ids, expected_codes = np.unique(np.concatenate([long, short]), return_inverse=True)
    np.testing.assert_array_equal(ids.values, expected_ids)
    np.testing.assert_array_equal(np.concatenate(codes), expected_codes)


def test_a_number_has_the_hash_of_its_text():
    random = np.random.default_rng(0)
    drawn = random.integers(-(2**63), 2**63, 70_000) >> random.integers(64, size=70_000)
    numbers = [0, -1, 9, 10, -10, 2**63 - 1, -(2**63), *drawn.tolist()]
    np.testing.assert_array_equal(Ids(pa.array(numbers)).hashes, Ids(pa.array(list(map(str, numbers)))).hashes)
