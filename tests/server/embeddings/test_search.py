"""Over enough items to fill each shortlist many times, the search finds what a full sort finds."""

import numpy as np
import pytest

from recgauge_server.arrays.grouping import Groups
from recgauge_server.embeddings.search import Pairs, Queries, Search

RANDOM = np.random.default_rng(0)
USERS, ITEMS, SEEN = 20, 5003, 30
WHOLE = RANDOM.integers(-1000, 1000, (ITEMS, 6))
VECTORS = {
    "spread out": WHOLE,
    "many ties": WHOLE // 700,
    "one far longer": np.vstack([WHOLE[:1] * 2**20, WHOLE[1:]]),
    "too close for single precision": WHOLE + 2**33,
    "in a line": np.arange(1, ITEMS + 1)[:, None] * np.ones(6),
}


@pytest.mark.parametrize("depth", [1, 11, 101, 2000])
@pytest.mark.parametrize("name", VECTORS)
def test_the_best_items_are_those_of_a_full_sort(name, depth):
    # Whole numbers make every score exact, in whatever order it is summed.
    items = VECTORS[name].astype(np.float64)
    items = items[np.argsort(-np.linalg.norm(items, axis=1))]
    users = np.vstack([np.zeros(6), RANDOM.integers(-9, 10, (USERS - 1, 6))])
    seen = np.array([RANDOM.choice(ITEMS, SEEN, replace=False) for _ in users], np.int32)
    queries = Queries(users, Pairs(Groups.of_sizes(np.full(USERS, SEEN)), seen.ravel()), np.arange(USERS))

    found, _ = Search(items, tie_keys=lambda user, item: item).best(queries, depth)

    scores = users @ items.T
    np.put_along_axis(scores, seen, -np.inf, axis=1)
    assert found.item.tolist() == np.argsort(-scores, axis=1, kind="stable")[:, :depth].ravel().tolist()
