"""What an upload sends grows with its columns, and not with their square."""

import numpy as np

from recgauge._tables import wire
from recgauge._tables.arrays import Arrays


def test_short_dictionaries_share_one_piece():
    columns = [(f"column {at}", Arrays(np.arange(2), texts=["a", f"b{at}"])) for at in range(1000)]
    pieces = [piece for piece, _ in wire.pieces(columns)]
    assert len(pieces) == 3  # The dictionaries, the rows and the end.
    assert sum(piece.ByteSize() for piece in pieces) < 100 * len(columns)


def test_dictionaries_that_cross_pieces_arrive_whole(gauge):
    """The ids come last, behind 2 million characters, so their dictionaries share pieces with others."""
    notes = {f"note {at}": [f"{at}{row}" * 300 for row in "ab"] for at in range(1000)}
    users = [f"{row}" * 300_000 for row in "ab"]
    test = gauge.upload({**notes, "user": users, "item": ["x", "y"]})
    lists = {"user": users, "item": ["x", "x"]}
    assert gauge.evaluate(test=test, recommendations=lists, metrics="recall@1")["recall@1"].value == 0.5
