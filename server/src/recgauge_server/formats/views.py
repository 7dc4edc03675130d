"""Replaces the text views that Polars writes, which few of Arrow's kernels accept."""

import pyarrow as pa


def without_views(data: pa.Table) -> pa.Table:
    """The table with ordinary text and binary columns in place of views, and without its schema's metadata."""
    kinds = [_plain(field.type) for field in data.schema]
    columns = [old if old.type == kind else old.cast(kind) for old, kind in zip(data.columns, kinds, strict=True)]
    return pa.table(columns, data.column_names)


def _plain(kind: pa.DataType) -> pa.DataType:
    """The type with every view in it replaced, however deeply it is nested."""
    if pa.types.is_string_view(kind):
        return pa.large_string()
    if pa.types.is_binary_view(kind):
        return pa.large_binary()
    if pa.types.is_dictionary(kind):
        return pa.dictionary(kind.index_type, _plain(kind.value_type), kind.ordered)
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_plain(field.type)) for field in kind])
    if isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType) and not pa.types.is_map(kind):
        values = _plain(kind.value_type)
        return kind if values == kind.value_type else pa.large_list(values)
    if (
        isinstance(kind, pa.ListViewType | pa.LargeListViewType | pa.RunEndEncodedType)
        and _plain(kind.value_type) != kind.value_type
    ):
        raise pa.ArrowNotImplementedError(f"A column holds {kind}")
    return kind
