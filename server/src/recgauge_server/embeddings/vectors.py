"""Reads a model's user and item vectors, and finds the vector of each list and of each item."""

from typing import Literal

import numpy as np

from recgauge_plugin import Floats, Integers
from recgauge_server.errors import CallError, Reason, quoted, refuse
from recgauge_server.inputs.features import find_features
from recgauge_server.inputs.fold_data import FoldData
from recgauge_server.limits import Limits
from recgauge_server.tables.column import Column
from recgauge_server.tables.ids import Ids, code_ids
from recgauge_server.tables.list_index import ListIndex
from recgauge_server.tables.roles import LIST_BY
from recgauge_server.tables.table import Table

Similarity = Literal["dot", "cosine"]
_BIAS = "bias"
_NONE = -1
_SHORTEST = 1e-100
"""The squares and products of much shorter vectors underflow, which would spoil their ranking."""


def checked_similarity(name: str) -> Similarity:
    word = name.strip().lower() or "dot"
    if word not in ("dot", "cosine"):
        refuse(f"similarity is dot or cosine, not {quoted(name)}.")
    return "cosine" if word == "cosine" else "dot"


def read_vectors(users: Table, items: Table, similarity: Similarity, limits: Limits) -> tuple[Floats, Floats]:
    """Each row's vector in both tables, such that a user's score of an item is their dot product."""
    user_vectors, item_vectors = _vectors(users, limits), _vectors(items, limits)
    if user_vectors.shape[1] != item_vectors.shape[1]:
        problem = (
            f"its vectors have {item_vectors.shape[1]:,} numbers, but those of {users.name} have "
            f"{user_vectors.shape[1]:,}. Send two matrices of one width, and any item biases apart, as bias."
        )
        raise CallError(Reason.MALFORMED_TABLE, problem, table=items.key)
    if similarity == "cosine":
        user_vectors, item_vectors = _of_unit_length(user_vectors), _of_unit_length(item_vectors)
    if items.has(_BIAS):
        user_vectors = np.column_stack([user_vectors, np.ones(len(user_vectors))])
        item_vectors = np.column_stack([item_vectors, items[_BIAS].numbers])
    return user_vectors, item_vectors


def _vectors(table: Table, limits: Limits) -> Floats:
    if not len(table):
        raise CallError(Reason.EMPTY_TABLE, "it has no rows, so nothing can be ranked.", table=table.key)
    parts = find_features(table, besides=("user", "list", LIST_BY, _BIAS)).read(limits)
    for column, values in parts:
        problem = "the vector is missing or holds a NaN"
        column.refuse_rows(Reason.MISSING_VALUE, np.isnan(values.sum(axis=1)), problem, "Mend it or drop the row.")
    vectors = np.ascontiguousarray(parts[0][1] if len(parts) == 1 else np.hstack([values for _, values in parts]))
    _refuse_tiny(vectors, parts[0][0])
    return vectors


def _refuse_tiny(vectors: Floats, column: Column) -> None:
    """Refuse the call if a vector is too short to rank by. One of zeros is allowed."""
    is_tiny = np.einsum("ij,ij->i", vectors, vectors) < _SHORTEST**2
    is_tiny[is_tiny] = vectors[is_tiny].any(axis=1)
    problem = f"the vector is shorter than {_SHORTEST}"
    column.refuse_rows(Reason.INVALID_VALUE, is_tiny, problem, "Rescale the vectors, or make this one all zeros.")


def _of_unit_length(vectors: Floats) -> Floats:
    """The vectors at length 1. One of zeros stays as it is."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    scaled: Floats = vectors / np.where(lengths > 0, lengths, 1.0)
    return scaled


def row_of_each_item(items: Table, data: FoldData) -> Integers:
    """For each item of the call, its row among the item vectors of this fold; -1 if it has none."""
    rows = _rows_of_fold(items, data)
    codes = data.coded.item_codes(items)[rows]
    _refuse_repeats(items["item"], rows, codes)
    found = np.full(len(data.coded.items), _NONE)
    found[codes] = rows
    return found


def row_of_each_list(users: Table, data: FoldData) -> Integers:
    """For each list of the call, its row among the user vectors of this fold; -1 if it has none."""
    rows, lists = _rows_of_fold(users, data), data.coded.lists
    own, wanted = np.zeros(len(rows), np.int64), np.zeros(len(lists), np.int64)
    keys = _key_columns(users, lists)
    for column, ids, of_list in keys:
        all_ids, (known, runs) = code_ids([ids.as_column(), column])
        own, wanted = own * len(all_ids) + column.per_row(runs)[rows], wanted * len(all_ids) + known[of_list]
    _refuse_repeats(keys[-1][0], rows, own)
    if not len(rows):
        return np.full(len(lists), _NONE)
    order = np.argsort(own)
    nearest = order[np.searchsorted(own[order], wanted).clip(max=len(own) - 1)]
    return np.where(own[nearest] == wanted, rows[nearest], _NONE)


def _key_columns(users: Table, lists: ListIndex) -> list[tuple[Column, Ids, Integers]]:
    """The columns that say whose each vector is. Each comes with the call's own ids of that kind, and each list's."""
    of_user = lists.spread(np.arange(len(lists.users)))
    list_role = next(filter(users.has, (LIST_BY, "list")), None)
    if lists.names is None or lists.name is None:  # A session with no user is its own user.
        return [(users["user" if users.has("user") or not list_role else list_role], lists.users, of_user)]
    if list_role:
        by_name = (users[list_role], lists.names, lists.name)
        if users.has("user"):
            return [(users["user"], lists.users, of_user), by_name]
        if len(lists.names) < len(lists):
            problem = "several users have a list of the same name. Give each vector its user too."
            raise CallError(Reason.MISSING_COLUMN, problem, table=users.key, column="user")
        return [by_name]
    column = users["user"]
    are_users, are_lists = (_shares_an_id(column, ids) for ids in (lists.users, lists.names))
    if are_lists and (are_users or len(lists.names) < len(lists)):
        problem = (
            "these ids could be of users or of lists. Give each vector its list's id too, as list_ids or a column."
        )
        column.refuse(Reason.AMBIGUOUS_COLUMN, problem)
    return [(column, lists.names, lists.name) if are_lists else (column, lists.users, of_user)]


def _shares_an_id(column: Column, ids: Ids) -> bool:
    _, (known, own) = code_ids([ids.as_column(), column])
    return bool(np.isin(own, known).any())


def _rows_of_fold(table: Table, data: FoldData) -> Integers:
    rows = data.folds.select(table, None, data.fold)
    return np.arange(len(table)) if rows is None else rows


def _refuse_repeats(column: Column, rows: Integers, codes: Integers) -> None:
    is_repeat = np.zeros(len(column.data), bool)
    is_repeat[rows] = True
    is_repeat[rows[np.unique(codes, return_index=True)[1]]] = False
    column.refuse_rows(Reason.CONFLICTING_ROWS, is_repeat, "{} has a vector already", "Send one for each id.")
