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
STRIDE = 64
"""Scores are tested this many at a time, in a loop that the compiler turns into a few vector instructions."""
_BEYOND_ANY_SCORE = np.float32(2)  # The vectors behind a block are at most 1 long.
_HALVINGS = 26  # They narrow the scores' whole range to less than any slack.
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

    A shortlist's last `STRIDE` places are spare. When the others are full, the floor rises to `slack` below a score
    that at least `depth` items reach, and what is under that goes. If ties leave it nearly full even so, the user's
    floor becomes infinite, which asks for a longer shortlist.
    """
    room, width = kept_scores.shape[1] - STRIDE, block.shape[1]
    for user in range(block.shape[0]):
        scores, own_scores, own_items = block[user], kept_scores[user], kept_items[user]
        floor, count = floors[user], counts[user]
        for start in range(0, width, STRIDE):
            if start + STRIDE <= width:
                passing = np.int32(0)
                for offset in range(STRIDE):
                    passing |= np.int32(scores[_at(start + offset)] > floor)
                if not passing:
                    continue
            # Every item is written, and one under the floor is overwritten by the next. That is quicker than a branch.
            for item in range(start, min(start + STRIDE, width)):
                score = scores[_at(item)]
                own_scores[_at(count)], own_items[_at(count)] = score, first_item + item
                count += int(score > floor)
            if count < room:
                continue

            # Bisect for the new floor, since counting is far quicker than selecting. `depth` scores always reach `low`.
            low, high = max(floor, -_BEYOND_ANY_SCORE), _BEYOND_ANY_SCORE
            for _ in range(_HALVINGS):
                middle, reaching = np.float32((low + high) / 2), np.int32(0)
                for kept in range(count):
                    reaching = np.int32(reaching + np.int32(own_scores[_at(kept)] >= middle))
                if reaching < depth:
                    high = middle
                else:
                    low = middle
                    if 16 * (reaching - depth) < room - depth:
                        break
            floor, filled, count = max(floor, low - slack), count, 0
            for kept in range(filled):
                score = own_scores[_at(kept)]
                own_scores[_at(count)], own_items[_at(count)] = score, own_items[_at(kept)]
                count += int(score > floor)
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
