"""Containers that hold each user's items, such as `{user: [items]}` or a sparse matrix, as dicts of columns."""

import numbers
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from typing import Any

import numpy as np

from recgauge._errors import InvalidInput
from recgauge._tables.arrays import as_numpy, is_array
from recgauge._tables.keys import TableKey
from recgauge._tables.records import records_as_columns
from recgauge._tables.sources import TOP_K_FORM, Runs, Sparse, Table

_RANKED = ("recommendations", "perturbed_recommendations", "baseline", "policy")
_PREDICTED = ("predictions", "perturbed_predictions")
# The columns that a pair's number becomes, for each kind of table that pairs users with items.
_VALUE_HEADERS = {
    **dict.fromkeys(_RANKED, ("score",)),
    **dict.fromkeys(_PREDICTED, ("prediction",)),
    "policy": ("probability",),
    "test": ("rating", "relevance"),
    "train": ("rating",),
    "interactions": ("rating",),
}
# A key that is one of these nouns, perhaps followed by "id" or "idx", is a header and not a user's id.
_HEADER_NOUNS = (
    *("user", "uid", "customer", "visitor", "query", "qid", "topic"),
    *("item", "iid", "movie", "product", "article", "doc", "sku", "asin", "isbn", "track", "song", "book"),
    *("rating", "rank", "score", "prediction", "timestamp"),
)
HEADERS = frozenset(noun + ending for noun in _HEADER_NOUNS for ending in ("", "id", "idx"))


def as_columns(key: TableKey, table: Table, columns: Mapping[str, str] | None) -> Table:
    """A container of each user's items, or a list of records, as a dict of columns.

    Any other table is returned as it is.
    `columns` holds the caller's names for roles, which show that a dict's keys are headers.
    """
    if key.kind not in _VALUE_HEADERS:
        return table
    if isinstance(table, Runs):
        return Runs([as_columns(key, run, columns) for run in table.tables])
    if isinstance(table, Sparse):
        return _of_sparse(key, table)
    if isinstance(table, Mapping) and _is_by_user(key, table, columns):
        return _of_entries(key, table.items())
    if type(table).__name__ == "Series" and hasattr(table, "index"):
        return _of_series(key, table)
    return records_as_columns(table)


def _is_by_user(key: TableKey, table: Mapping[Any, Any], columns: Mapping[str, str] | None) -> bool:
    """Whether a dict's keys are users. In doubt they are headers, and the server says which column it misses."""
    named = columns.values() if isinstance(columns, Mapping) else ()
    headers = HEADERS | set(map(_plain, named))
    if not table or any(_plain(name) in headers for name in table):
        return False
    if any(isinstance(entry, Mapping) for entry in table.values()):
        return True
    if key.kind in _PREDICTED:
        return False
    return not all(isinstance(name, str) for name in table) or not _look_like_columns(list(table.values()))


def _plain(name: object) -> str:
    return "".join(filter(str.isalnum, str(name).casefold()))


def _look_like_columns(entries: Sequence[Any]) -> bool:
    """Whether these could be columns under unknown headers: of one length, and of mixed types or with repeats."""
    if any(isinstance(entry, Set) for entry in entries):
        return False
    try:
        lists = [_members(entry) for entry in entries]
    except ValueError:
        return True
    if len(set(map(len, lists))) > 1:
        return False
    if any(_is_nested(member) for members in lists for member in members[:1]):
        return True
    if len({isinstance(member, str) for members in lists for member in members[:1]}) > 1:
        return True
    return len(lists[0]) > len(lists) and any(len(set(map(str, members))) < len(members) for members in lists)


def _members(entry: Any) -> list[Any]:
    """One user's items. Raises ValueError if the entry is no collection of them."""
    if entry is None:
        return []
    if is_array(entry) and (array := as_numpy(entry)).ndim:
        # A narrow float stays narrow, so that the server can tell when it is too coarse for an id.
        return list(array) if array.dtype.kind == "f" else array.tolist()
    if is_array(entry) or isinstance(entry, (str, bytes)) or not isinstance(entry, Collection):
        raise ValueError(f"a {type(entry).__name__} is not a list of items")
    return list(entry)


def _is_nested(member: object) -> bool:
    return isinstance(member, (list, tuple, dict, set)) or getattr(member, "ndim", 0) > 0


def _is_number(value: object) -> bool:
    return isinstance(value, numbers.Number) or (is_array(value) and not _is_nested(value))


def _of_entries(key: TableKey, entries: Iterable[tuple[Any, Any]]) -> dict[str, Any]:
    """A row for each item of each user, with its number if it has one, and else with its rank if order matters."""
    users: list[Any] = []
    items: list[Any] = []
    ranks: list[int] = []
    values: list[Any] = []
    for user, entry in entries:
        try:
            members = _checked_members(key, entry)
        except ValueError as error:
            forms = f"Give each user [items], or each user {{item: number}}, or pass {TOP_K_FORM}."
            raise _malformed(key, f"for the user {user!r}, {error}. {forms}") from None
        users += [user] * len(members)
        items += members
        ranks += range(1, len(members) + 1)
        if isinstance(entry, Mapping):
            values += entry.values()
    if values and len(values) < len(items):
        raise _malformed(key, "some users have [items], and others {item: number}. Give all of them one form.")
    table = {"user": users, "item": items}
    if values or key.kind in _PREDICTED:
        return table | dict.fromkeys(_VALUE_HEADERS[key.kind], values)
    return table | {"rank": ranks} if key.kind in _RANKED else table


def _checked_members(key: TableKey, entry: Any) -> list[Any]:
    """One user's items. Raises ValueError if they do not suit this kind of table."""
    members = _members(entry)
    if any(map(_is_nested, members)):
        raise ValueError("an item is itself a collection")
    if isinstance(entry, Mapping):
        if not all(map(_is_number, entry.values())):
            raise ValueError("an item's value is not a number")
    elif members and key.kind in _PREDICTED:
        raise ValueError("the items have no predictions")
    elif isinstance(entry, (set, frozenset)) and key.kind in _RANKED:
        raise ValueError("the items are a set, which has no order")
    return members


def _of_series(key: TableKey, series: Any) -> dict[str, Any]:
    """The rows of a pandas Series whose index holds the users."""
    index = series.index
    if index.nlevels > 1 or not index.is_unique:
        raise _malformed(key, "a Series needs an index with each user once. Pass series.reset_index(name='item').")
    if index.name is None and type(index).__name__ == "RangeIndex" and (index.start, index.step) == (0, 1):
        raise _malformed(
            key,
            "the index of this Series holds row numbers. Set it to the users' ids or, if those are the ids, "
            "pass series.rename_axis('user').",
        )
    return _of_entries(key, series.dropna().items())


def _of_sparse(key: TableKey, sparse: Sparse) -> dict[str, Any]:
    """A row for each entry of the matrix that is not zero."""
    if not hasattr(sparse.matrix, "tocsr") or len(sparse.matrix.shape) != 2:
        raise _malformed(key, f"Sparse takes a SciPy sparse matrix, and not this {type(sparse.matrix).__name__}.")
    users = _ids(key, "user_ids", sparse.user_ids, sparse.matrix.shape[0])
    items = _ids(key, "item_ids", sparse.item_ids, sparse.matrix.shape[1])
    matrix = sparse.matrix.tocsr(copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    pairs = {"user": users.repeat(np.diff(matrix.indptr)), "item": items[matrix.indices]}
    return pairs | dict.fromkeys(_VALUE_HEADERS[key.kind], matrix.data)


def _ids(key: TableKey, argument: str, given: Any, count: int) -> Any:
    """The ids of a matrix's rows or columns, as an array."""
    if not (is_array(given) or isinstance(given, (list, tuple, range))):
        raise _malformed(key, f"{argument} is a {type(given).__name__}. Pass a list of ids in the matrix's order.")
    try:
        ids = as_numpy(given) if is_array(given) else np.fromiter(given, object, len(given))
    except ValueError as error:
        raise _malformed(key, f"{argument}: {error}.") from None
    if ids.shape != (count,):
        raise _malformed(key, f"the matrix needs {count:,} {argument}, but they have the shape {ids.shape}.")
    if len(set(map(str, ids.tolist()))) < count:
        raise _malformed(key, f"{argument} holds an id twice. Give each row and each column an id of its own.")
    return ids


def _malformed(key: TableKey, problem: str) -> InvalidInput:
    return InvalidInput(f"{key}: {problem}", reason="MALFORMED_TABLE", table=str(key))
