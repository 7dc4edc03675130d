"""A model's output as two matrices."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from recgauge._errors import InvalidInput
from recgauge._tables.arrays import as_numpy
from recgauge._tables.sources import Table


@dataclass(frozen=True, kw_only=True, eq=False)
class Embeddings:
    """Vectors of users and of items, which stand for lists: the server ranks every item for every test user.

    It leaves out what the user has in `train`, unless `repeats_normal` is set.

    Args:
        users: A matrix with a row for each of `user_ids`. Without ids, a table of user and vector.
        items: A matrix with a row for each of `item_ids`. Without ids, a table of item, vector and [bias].
        list_ids: With `list_by`, the request or basket that each row of `users` is for.
        item_biases: A number for each of `item_ids`, which is added to its score.
        candidates: The ids of the only items to rank, or a table of them.
        similarity: "dot" or "cosine".
    """

    users: Any
    items: Any
    user_ids: Any = None
    item_ids: Any = None
    list_ids: Any = None
    item_biases: Any = None
    candidates: Any = None
    similarity: str = "dot"

    def _tables(self) -> dict[str, Table]:
        """The tables to send, by their fields in the Embeddings message."""
        if self.item_biases is not None and self.item_ids is None:
            raise _invalid("item_biases goes with item_ids. In a table of items, add the column bias.")
        tables = {
            "user_vectors": _vector_table("users", self.users, {"user": self.user_ids, "list": self.list_ids}),
            "item_vectors": _vector_table("items", self.items, {"item": self.item_ids, "bias": self.item_biases}),
        }
        if self.candidates is not None:
            are_ids = isinstance(self.candidates, (set, frozenset, range)) or np.ndim(self.candidates) == 1
            ids = list(self.candidates) if isinstance(self.candidates, (set, frozenset)) else self.candidates
            tables["candidates"] = {"item": ids} if are_ids else self.candidates
        return tables


_ARGUMENTS = {"user": "user_ids", "list": "list_ids", "item": "item_ids", "bias": "item_biases"}


def _vector_table(side: str, vectors: Any, beside: dict[str, Any]) -> Table:
    columns = {name: values for name, values in beside.items() if values is not None}
    if not columns:
        if isinstance(vectors, (np.ndarray, list)) or hasattr(type(vectors), "detach"):
            raise _invalid(f"{side} is a matrix, so say whose each row is: pass {side[:-1]}_ids.")
        return vectors
    try:
        matrix = as_numpy(vectors)
    except ValueError as error:
        raise _invalid(f"{side} must be vectors of one width, but {error}.") from None
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise _invalid(f"{side} must be a matrix of numbers with a row for each id, and not of shape {matrix.shape}.")
    for name, values in columns.items():
        if len(values) != len(matrix):
            raise _invalid(
                f"{side} has {len(matrix):,} rows, but {_ARGUMENTS[name]} has {len(values):,}. Give one each."
            )
    return {**columns, "vector": matrix}


def _invalid(problem: str) -> InvalidInput:
    return InvalidInput(f"Embeddings: {problem}", reason="MALFORMED_TABLE")
