"""The loops that rank items by their scores, one block of users by one block of items at a time.

The blocks are single-precision products, which only sift. Whatever is too close to call is scored again by
`exact_scores`, so no block size or number of threads can change a result. As in `kernels`, nothing here checks its
arguments.
"""

import numpy as np
from numpy.typing import NDArray

from recgauge_plugin import Floats, Integers
from recgauge_server.arrays.compiling import array, kernel

Singles = NDArray[np.float32]

_BLOCK = array("float32", 2)
_CODES = array("int32")
_VECTORS = array("float64", 2)
_STRIDE = 64
"""Scores are tested this many at a time, in a loop that the compiler turns into a few vector instructions."""
_at = np.uint64


@kernel(_VECTORS, _VECTORS, _CODES, _CODES, linear=False)
def exact_scores(users: Floats, items: Floats, user: Integers, item: Integers) -> Floats:
    """The dot product of each pair of a user and an item, in double precision and always summed in one order."""
    scores, width = np.empty(len(user)), users.shape[1]
    for pair in range(len(user)):
        one, other = users[user[pair]], items[item[pair]]
        even = odd = 0.0
        for at in range(width // 2):
            even += one[_at(2 * at)] * other[_at(2 * at)]
            odd += one[_at(2 * at + 1)] * other[_at(2 * at + 1)]
        if width % 2:
            even += one[width - 1] * other[width - 1]
        scores[pair] = even + odd
    return scores


@kernel(
    _BLOCK,
    "int64",
    "int64",
    "float32",
    array("float32", readonly=False),
    array("float32", 2, readonly=False),
    array("int32", 2, readonly=False),
    array("int64", readonly=False),
    linear=False,
)
def keep_best(
    block: Singles,
    first_item: int,
    depth: int,
    slack: np.float32,
    floors: Singles,
    kept_scores: Singles,
    kept_items: Integers,
    counts: Integers,
) -> None:
    """Add to each user's shortlist the block's items that score above the user's floor.

    When a shortlist is full, the floor rises to `slack` below its `depth`-th best score, and what is under that goes.
    If ties leave it nearly full even so, the user's floor becomes infinite, which asks for a longer shortlist.
    """
    room, width = kept_scores.shape[1], block.shape[1]
    for user in range(block.shape[0]):
        scores, own_scores, own_items = block[user], kept_scores[user], kept_items[user]
        floor, count = floors[user], counts[user]
        for start in range(0, width, _STRIDE):
            if start + _STRIDE <= width:
                passing = np.int32(0)
                for offset in range(_STRIDE):
                    passing |= np.int32(scores[_at(start + offset)] > floor)
                if not passing:
                    continue
            for item in range(start, min(start + _STRIDE, width)):
                if scores[_at(item)] > floor:
                    own_scores[count], own_items[count] = scores[_at(item)], first_item + item
                    count += 1
                    if count < room:
                        continue
                    floor, count = np.partition(own_scores, room - depth)[room - depth] - slack, 0
                    for kept in range(room):
                        if own_scores[kept] > floor:
                            own_scores[count], own_items[count] = own_scores[kept], own_items[kept]
                            count += 1
                    if 4 * (count - depth) > 3 * (room - depth):
                        floor, count = np.float32(np.inf), 0
        floors[user], counts[user] = floor, count


@kernel(
    _BLOCK,
    _CODES,
    array("float32"),
    "float32",
    array("int64", readonly=False),
    array("int32", 2, readonly=False),
    linear=False,
)
def count_above(
    block: Singles, user: Integers, targets: Singles, slack: np.float32, above: Integers, close: Integers
) -> int:
    """Add to `above` the block's scores that clearly beat each target, a score of the user beside it.

    Each score within `slack` of a target is written to `close`, as the target's place and the block's column. Returns
    their number.
    """
    found, width = 0, block.shape[1]
    for target in range(len(targets)):
        scores, low, high = block[user[target]], targets[target] - slack, targets[target] + slack
        past_low = past_high = np.int32(0)
        for item in range(width):
            past_low = np.int32(past_low + np.int32(scores[_at(item)] > low))
            past_high = np.int32(past_high + np.int32(scores[_at(item)] > high))
        above[target] += past_high
        if past_low > past_high:
            for item in range(width):
                if low < scores[_at(item)] <= high:
                    close[found, 0], close[found, 1] = target, item
                    found += 1
    return found
