"""Expands a table that holds each user's items in one cell to one row per item."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recgauge_plugin import Integers
from recgauge_server.errors import Reason, quoted
from recgauge_server.limits import Limits
from recgauge_server.tables import roles
from recgauge_server.tables.column import Column, is_text
from recgauge_server.tables.finder import ColumnFinder
from recgauge_server.tables.kinds import TableKey
from recgauge_server.tables.list_text import is_bracketed, split_lists
from recgauge_server.tables.raw import RawTable
from recgauge_server.tables.sizes import decoded_bytes


def one_row_per_item(table: TableKey, raw: RawTable, assigned: Mapping[str, str], limits: Limits) -> RawTable:
    """The table with a row for each item of each list. A table that has no lists of items is returned as it is.

    In a ranked table, the order of a list becomes its `rank`.
    """
    traits, names = table.kind.traits, raw.data.column_names
    if not traits.holds_pairs:
        return raw
    finder = ColumnFinder(str(table), names, assigned)
    user, item = (_position(finder, role) for role in ("user", "item"))
    if user is None or item is None or pa.types.is_nested(_value_type(raw.data.column(user).type)):
        return raw

    def column(at: int) -> Column:
        numbers = raw.portion.rows if raw.portion else None
        return Column(str(table), names[at], raw.data.column(at), raw.from_text, row_numbers=numbers)

    def first_cells(at: int) -> pa.Array:
        """A column's first cells, which show at little cost whether it holds lists."""
        data = raw.portion.start if raw.portion and raw.portion.start is not None else raw.data
        return replace(column(at), data=pa.chunked_array([data.column(at)[:100].combine_chunks()])).values

    def new_header(at: int, role: str) -> str:
        """The column's header once it holds single values: "item_ids" becomes "item"."""
        return role if roles.plural_role_of(names[at]) == role and role not in assigned else names[at]

    lists = _lists(column(item), first_cells(item), limits)
    if lists is None and new_header(item, "item") == names[item]:
        return raw
    found = {role: _position(finder, role) for role in sorted(roles.ROLES - {"user", "item"})}
    if lists is None:
        # Each cell holds one value although the headers are plural, so only the headers change.
        singular = {at: new_header(at, role) for role, at in {**found, "item": item}.items() if at is not None}
        return replace(raw, data=raw.data.rename_columns([singular.get(at, name) for at, name in enumerate(names)]))
    lengths = _lengths(lists)
    rows = int(lengths.sum())
    limits.check("max_table_rows", rows, table=table)
    limits.check("max_table_bytes", 4 * rows * len(names), table=table)
    keys = [column(at) for role in ("fold", roles.LIST_BY, roles.REPLICATE_BY) if (at := found[role]) is not None]
    _check_one_list_each(column(user), keys, column(item), first_cells(item), ranked=traits.is_ranked)
    owners = np.repeat(np.arange(len(lengths)), lengths)  # For each new row, the row that it comes from.

    expanded = {item: _flattened(new_header(item, "item"), lists)}
    _, item_values = expanded[item][0]
    _check_filled(column(item), item_values, owners)
    # Other roles, such as scores, may have a list in each cell too.
    for role, at in found.items():
        if at is None or at in expanded:
            continue
        beside = _lists(column(at), first_cells(at), limits)
        if beside is not None:
            problem = f"its list is not as long as the one in {quoted(names[item])}"
            column(at).refuse_rows(Reason.MALFORMED_TABLE, _lengths(beside) != lengths, problem, "Give one per item.")
            expanded[at] = _flattened(new_header(at, role), beside)
    if traits.is_ranked and (at := found["rank"]) is not None and at not in expanded:
        column(at).refuse(Reason.MALFORMED_TABLE, "one rank cannot order a list of items. Drop the column.")

    columns, left_out = [], []
    for at in range(len(names)):
        own = expanded[at] if at in expanded else _repeated(column(at), owners)
        columns += own
        if not own:
            left_out.append(names[at])
    if traits.is_ranked and _position(replace(finder, headers=[name for name, _ in columns]), "rank") is None:
        list_starts = np.cumsum(lengths) - lengths
        columns.append(("rank", pa.array(np.arange(1, rows + 1) - list_starts[owners])))
    data = pa.table([values for _, values in columns], [name for name, _ in columns])
    limits.check("max_table_bytes", decoded_bytes(data), table=table)
    return replace(raw, data=data, left_out=tuple(left_out))


def _position(finder: ColumnFinder, role: str) -> int | None:
    """The one column with this role; None if there is none or there are several, which whoever needs it reports."""
    found = finder.with_role(role, or_plural=True)
    return found[0] if len(found) == 1 else None


def _value_type(kind: pa.DataType) -> pa.DataType:
    """The type of a column's values, beneath any dictionary or run-end coding."""
    while pa.types.is_dictionary(kind) or pa.types.is_run_end_encoded(kind):
        kind = kind.value_type
    return kind


def _is_array(kind: pa.DataType) -> bool:
    lists = (pa.ListType, pa.LargeListType, pa.FixedSizeListType, pa.ListViewType, pa.LargeListViewType)
    return isinstance(kind, lists) and not pa.types.is_map(kind)


def _lists(column: Column, first_cells: pa.Array, limits: Limits) -> pa.Array | None:
    """A column's cells as Arrow lists; None if they are single values."""
    if _is_array(column.data.type):
        return column.values
    if not is_text(_value_type(column.data.type)):
        return None
    if not (roles.plural_role_of(column.name) or is_bracketed(first_cells)):
        return None
    length = len(column.data)
    # Some rows alone may not show how the lists are written, so the whole table's first cells are read with them.
    if column.row_numbers is not None:
        cells = pa.chunked_array([values.cast(pa.large_string()) for values in (first_cells, column.values)])
        column = replace(column, data=cells, row_numbers=np.append(np.arange(len(first_cells)), column.row_numbers))
    lists = split_lists(column, limits, needs_brackets=not roles.plural_role_of(column.name))
    return None if lists is None else lists[len(lists) - length :]


def _lengths(lists: pa.Array) -> Integers:
    return np.asarray(pc.list_value_length(lists).fill_null(0), np.int64)


def _flattened(name: str, lists: pa.Array) -> list[tuple[str, pa.Array]]:
    """The lists' values end to end, as named columns.

    Plain values give one column. Records, such as Spark's recommenders write, give a column for each field.
    """
    values = lists.flatten()
    if pa.types.is_struct(values.type) and values.type.num_fields:
        return [(field.name, part) for field, part in zip(values.type, values.flatten(), strict=True)]
    return [(name, values)]


def _repeated(column: Column, owners: Integers) -> list[tuple[str, pa.Array]]:
    """The column with each row's value repeated for each of its items.

    A column of other lists, such as a history, is left out, and the result is then empty.
    """
    kind = _value_type(column.data.type)
    if pa.types.is_nested(kind) or pa.types.is_binary_view(kind):
        return []
    flat = is_text(kind) or kind in (pa.binary(), pa.large_binary()) or pa.types.is_fixed_size_binary(kind)
    return [(column.name, (pc.dictionary_encode(column.values) if flat else column.values).take(owners))]


def _check_filled(items: Column, values: pa.Array, owners: Integers) -> None:
    """Refuses a list with a missing item. A later check would name the expanded row, and not the caller's."""
    if pa.types.is_dictionary(values.type) and is_text(values.type.value_type):
        values = values.dictionary_decode() if pc.any(pc.equal(values.dictionary, "")).as_py() else values
    missing = values.is_null()
    if values.type in (pa.string(), pa.large_string()):
        missing = pc.equal(values, "").fill_null(True)
    if (at := pc.index(missing, True).as_py()) >= 0:
        items.refuse(Reason.MISSING_VALUE, "the list has a missing value. Fill it in or take it out.", owners[at])


def _check_one_list_each(
    users: Column, keys: Sequence[Column], items: Column, first_cells: pa.Array, *, ranked: bool
) -> None:
    """Refuses a second list for one user, unless the table is unranked and its cells are surely lists.

    `keys` are the columns that tell a user's lists apart: the fold, the request and the run.
    Two rankings for one user have no order between them. Bare words on many rows are more likely titles than lists.
    """
    if not ranked and (_is_array(items.data.type) or is_bracketed(first_cells)):
        return
    codes, _ = users.categories
    for key in keys:
        _, codes = np.unique(codes.astype(np.int64) * len(key.categories[1]) + key.categories[0], return_inverse=True)
    again = np.ones(len(codes), bool)
    again[np.unique(codes, return_index=True)[1]] = False
    cure = 'Give each user one row, or give each row one item and name its column "item".'
    if ranked:
        cure += " If the rows are several requests, name their column in list_by."
    users.refuse_rows(Reason.CONFLICTING_ROWS, again, "{} has a second list of items", cure)
