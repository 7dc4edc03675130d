"""Copies of a pair get their keys from their order in time and content, as a slow reference finds it."""

import collections

import numpy as np
import pyarrow as pa
import pytest

from recgauge_server.arrays.hashing import combine
from recgauge_server.limits import Limits
from recgauge_server.splitting.copies import equal_hashes
from recgauge_server.splitting.log import read_log
from recgauge_server.splitting.options import SplitOptions
from recgauge_server.splitting.split import interactions_table
from recgauge_server.tables.coded import CodedTables
from recgauge_server.tables.raw import RawTable


@pytest.mark.parametrize(("rows", "distinct"), [(0, 1), (1, 1), (50, 1), (50, 10**6), (5000, 3000), (5000, 10**6)])
def test_equal_hashes_are_those_that_a_dict_finds(rows, distinct):
    random = np.random.default_rng(rows)
    hashes = random.choice(random.integers(2**64, size=distinct, dtype=np.uint64), rows)
    positions = collections.defaultdict(list)
    for position, value in enumerate(hashes.tolist()):
        positions[value].append(position)

    groups, found = equal_hashes(hashes)

    each = [found[start:end].tolist() for start, end in zip(groups.starts, groups.offsets[1:], strict=True)]
    assert sorted(each) == [own for own in positions.values() if len(own) > 1]


@pytest.mark.parametrize("times", [None, 1, 5, 10**6])
@pytest.mark.parametrize("has_filter", [False, True])
def test_copies_are_numbered_by_time_then_by_content_then_by_row(times, has_filter):
    random, rows = np.random.default_rng(1), 3000 if times != 5 else 80_000  # The larger is hashed in blocks.
    columns = {
        "user": random.choice(random.integers(10**9, size=40), rows),
        "item": random.choice(random.integers(10**9, size=30), rows),
        **({"timestamp": random.integers(times, size=rows)} if times else {}),
        "device": random.choice(["phone", "tv"], rows),
        "rating": random.integers(1, 3, rows),
    }
    options = SplitOptions(seed=3)
    table = interactions_table(RawTable(pa.table(columns)), {}, options, Limits())
    is_kept = random.random(rows) < (0.7 if has_filter else 1)
    log = read_log(table, CodedTables({table.key: table}), options).keep(is_kept)

    expected = combine(log.user_keys.view(np.uint64)[log.events.user], log.coded.items.hashes[log.events.item])
    by_pair = collections.defaultdict(list)
    for row, (user, item, *content) in enumerate(zip(*(each[is_kept] for each in columns.values()), strict=True)):
        by_pair[user, item].append((*content, row))
    for copies in by_pair.values():
        if len(copies) > 1:
            in_order = [row for *_, row in sorted(copies)]
            expected[in_order] = combine(expected[in_order], np.arange(len(copies), dtype=np.uint64))

    assert log.row_keys.tolist() == expected.view(np.int64).tolist()
