"""Tables that are small enough to score by hand. Run as a script, it writes them as Parquet into a folder."""

import sys
from pathlib import Path


def lists(**items):
    """Ranked lists from one letter per item, as in `lists(ann="acb")`."""
    rows = [(user, item, rank) for user, own in items.items() for rank, item in enumerate(own, 1)]
    return dict(zip(("user", "item", "rank"), map(list, zip(*rows, strict=True)), strict=True))


TEST = {
    "user": ["ann", "ann", "bob", "cy", "cy", "di"],
    "item": ["a", "b", "c", "d", "a", "b"],
    "rating": [5, 3, 4, 2, 1, 5],
    "minutes": [50, 200, 40, 20, 10, 50],
}
TRAIN = {"user": ["ann", "ann", "bob", "bob", "cy", "di"], "item": ["d", "e", "b", "e", "f", "e"], "rating": [3] * 6}
USERS = {"user": ["ann", "bob", "cy", "di"], "plan": ["paid", "paid", "free", "free"]}
ITEMS = {"item": list("abcdef"), "categories": ["x", "x|y", "y", "y", "z", "z"], "length": [1, 2, 3, 4, 5, 6]}

# Ann has hits at ranks 1 and 3, Bob has one at rank 2, Cy has none, and Di has no list.
LISTS = {**lists(ann="acb", bob="acd", cy="bce"), "cost": [1, 2, 3, 4, 5, 6, 7, 8, 9]}
OTHER_LISTS = {**lists(ann="abc", bob="acd", cy="adf"), "cost": [1] * 9}

# The absolute errors are 1, 0, 1, 0 and 2. Di's row has no prediction.
PREDICTIONS = {
    "user": TEST["user"][:5],
    "item": TEST["item"][:5],
    "prediction": [4, 3, 5, 2, 3],
    "confidence": [3, 5, 2, 4, 1],
}
SHIFTED_PREDICTIONS = {**PREDICTIONS, "prediction": [4.5, 3.5, 5.5, 2.5, 3.5]}

# Each of three users has four rows, and the times are 1 to 12.
LOG = {
    "user": ["ann", "bob", "cy"] * 4,
    "item": list("abcbcdcdadab"),
    "rating": [1, 2, 3, 4] * 3,
    "timestamp": list(range(1, 13)),
}


def write_parquet(root):
    """Writes each table as Spark would: a folder of two parts and a marker file."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    for name, columns in {"test": TEST, "lists": LISTS, "other": OTHER_LISTS, "log": LOG}.items():
        folder, table = root / name, pa.table(columns)
        folder.mkdir(parents=True)
        pq.write_table(table.slice(0, 3), folder / "part-0.parquet")
        pq.write_table(table.slice(3), folder / "part-1.parquet")
        (folder / "_SUCCESS").touch()


if __name__ == "__main__":
    write_parquet(Path(sys.argv[1]))
