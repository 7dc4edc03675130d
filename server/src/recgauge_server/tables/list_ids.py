"""Reads the `list_by` column as ids, and gives each list that has no user a user of its own."""

import dataclasses

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recgauge_plugin import Flags
from recgauge_server.tables.column import Column, is_text
from recgauge_server.tables.ids import code_ids

_ANONYMOUS = "(no user) "


def as_list_ids(column: Column) -> Column:
    """The column as ids. A date or a time may name a basket, and has one spelling whatever its type or unit."""
    kind = column.runs[0].type
    if not pa.types.is_temporal(kind.value_type if pa.types.is_dictionary(kind) else kind):
        return column
    coded = pc.dictionary_encode(column.values)
    moments = coded.dictionary
    if pa.types.is_timestamp(moments.type):
        moments = moments.cast(pa.timestamp(moments.type.unit))  # A time with a zone becomes UTC.
    texts = moments.cast(pa.large_string())
    for needless, kept in ((r"(\.\d*?)0+$", r"\1"), (r"\.$", ""), (r" 00:00:00$", "")):
        texts = pc.replace_substring_regex(texts, needless, kept)
    return dataclasses.replace(column, data=pa.chunked_array([pa.DictionaryArray.from_arrays(coded.indices, texts)]))


def with_anonymous_users(users: Column, lists: Column) -> Column:
    """The user column, in which a row that has no user has one that is named after the row's list."""
    is_blank = _is_blank(users.runs[0])
    if not is_blank.any():
        return users
    is_blank = users.per_row(is_blank)
    lists = as_list_ids(lists)
    list_ids, (list_runs,) = code_ids([lists])
    names, codes = pc.utf8_replace_slice(list_ids.texts, 0, 0, _ANONYMOUS), lists.per_row(list_runs)
    if not is_blank.all():
        # A known id stands in for the blanks, so that the column is read whole and errors name the right rows.
        rows = np.where(is_blank, is_blank.argmin(), np.arange(len(is_blank)))
        user_ids, (user_codes,) = code_ids(
            [dataclasses.replace(users, data=pa.chunked_array([users.values.take(rows)]))]
        )
        codes = np.where(is_blank, codes, len(names) + user_codes)
        names = pa.concat_arrays([names, user_ids.texts])
    data = pa.chunked_array([pa.DictionaryArray.from_arrays(codes, names)])
    return dataclasses.replace(users, data=data, from_text=False)


def _is_blank(values: pa.Array) -> Flags:
    """Whether each value is null, NaN or an empty text."""
    if pa.types.is_dictionary(values.type):
        blanks = pa.array(_is_blank(values.dictionary)).take(values.indices)
    elif is_text(values.type):
        blanks = pc.equal(values.cast(pa.large_string()), "")
    elif values.null_count or pa.types.is_floating(values.type):
        blanks = values.is_null(nan_is_null=True)
    else:
        return np.zeros(len(values), bool)
    return np.asarray(blanks.fill_null(True))
