"""A kernel gives the same result as plain Python as it does compiled."""

import json
import subprocess
import sys

import numpy as np
import pytest

import recgauge
from recgauge_server.arrays import id_kernels, kernels, roc_kernels
from recgauge_server.arrays.compiling import Kernel

GROUPS, ITEMS, ROWS = 7, 200, 300
KERNELS = vars(kernels) | vars(id_kernels) | vars(roc_kernels)


def arguments(seed):
    random = np.random.default_rng(seed)

    def codes(count):
        return random.integers(count, size=ROWS, dtype=np.int32)

    def longs(*shape):
        return random.integers(-(2**63), 2**63, size=shape)

    def offsets():
        return np.sort(np.r_[0, random.integers(ROWS, size=GROUPS - 1), ROWS])

    users, bounds = codes(GROUPS), offsets()
    ascending = np.concatenate([np.sort(group) for group in np.split(codes(ITEMS), bounds[1:-1])])
    keys = codes(ITEMS).astype([np.uint16, np.uint32, np.int64][seed % 3])
    tied = longs(20)[codes(20)]
    entries = np.sort(codes(100) << 10 | np.arange(ROWS) << 1 | codes(2))
    return {
        "mark": (keys, np.zeros(ITEMS, bool)),
        "look_up": (codes(2**31), keys, np.zeros(ROWS, np.int32)),
        "count_codes": (users, GROUPS),
        "order_by_code": (users, 5, np.r_[0, np.bincount(users, minlength=GROUPS).cumsum()], np.zeros(ROWS, np.int64)),
        "count_up_from": (longs(GROUPS) // 2, bounds, np.zeros(ROWS, np.int64)),
        "code_by_hashing": (tied, np.zeros(ROWS, np.uint32), 100, 5 + seed),
        "hash_numerals": (longs(ROWS) >> codes(64), np.zeros(ROWS, np.uint64)),
        "count_below": (np.sort(codes(ROWS)).astype(np.int64), bounds),
        "copy_stretches": (keys, np.array([100, 0]), np.array([0, 200, 300]), np.zeros_like(keys)),
        "has_repeats": (bounds, codes([ITEMS, 10**6][seed % 2]), 10**6),
        "read_numerals": (np.int32([0, 1, 4, 22]), codes(9 + seed // 4).astype(np.uint8) + 49, np.zeros(3, np.int64)),
        "order_within": (np.array([0, 5, ROWS]) if seed else bounds, tied, np.zeros(ROWS, np.int64)),
        "repeats": (bounds, codes(ITEMS), ITEMS),
        "join": (bounds, codes(ITEMS), offsets(), codes(ITEMS), ITEMS),
        "count_below_both": (np.sort(tied), codes(ROWS).astype(np.int64)),
        "hash_texts": (bounds, codes(256).astype(np.uint8)),
        "among_sorted": (users, codes(ITEMS), bounds, ascending),
        "among_largest": (users, tied, np.r_[0, random.integers(6, size=GROUPS).cumsum()]),
        "total_of_hashes": (users, longs(GROUPS), codes(ITEMS), longs(ITEMS), longs(2, ROWS), longs(2)),
        "outscored": (bounds, ascending.astype(np.int64), codes(2).astype(bool), codes(5), 5),
        "pack_entries": (tied, codes(2).astype(bool), 100, int(tied.min()), 12, 9, np.zeros(ROWS, np.int64)),
        "settle_close_entries": (entries, 9, tied[codes(3)].astype([np.int64, np.float64][seed % 2])),
        "count_positives": (bounds, codes(2).astype(bool)),
        "evenly_in_each_class": (codes(2).astype(bool), 1 + seed, 3),
        "unpack_entries": (entries, 9, 100, users, np.zeros(ROWS, bool), np.zeros(ROWS, np.int32)),
    }


@pytest.mark.parametrize("name", [name for name, each in KERNELS.items() if isinstance(each, Kernel) and each.linear])
@pytest.mark.parametrize("seed", range(6))
def test_both_ways_agree(name, seed):
    kernel, one, other = KERNELS[name], arguments(seed)[name], arguments(seed)[name]
    np.testing.assert_equal(kernel.interpreted(*one), kernel.compiled(*other))
    np.testing.assert_equal(one, other)  # Some write to an argument.


@pytest.mark.slow
def test_a_new_local_server_answers_as_a_compiled_one_does(server_address):
    random = np.random.default_rng(0)
    user, item = np.divmod(random.permutation(30 * 90)[:500], 90)
    pairs = {"user": [f"u{each}" for each in user], "item": item, "rating": random.integers(1, 6, 500)}
    request = {
        "test": {name: column[:200] for name, column in pairs.items()},
        "train": {name: column[200:] for name, column in pairs.items()},
        "recommendations": {"user": pairs["user"], "item": item, "score": random.integers(9, size=500)},
        "metrics": ["ndcg@5", "map@5", "gini@5", "novelty@5"],
    }
    with recgauge.Client.local() as new, recgauge.Client(server_address) as compiled:
        assert new.evaluate(**request).to_dict() == compiled.evaluate(**request).to_dict()


@pytest.mark.slow
def test_only_the_first_small_loops_are_interpreted():
    program = (
        "import json, numpy; from recgauge_server.arrays.kernels import count_codes\n"
        "def compiled(rows): count_codes(numpy.zeros(rows, 'int32'), 1); return 'compiled' in vars(count_codes)\n"
        "print(json.dumps([compiled(1000), compiled(10**6)]))"
    )
    assert json.loads(subprocess.check_output([sys.executable, "-c", program])) == [False, True]
