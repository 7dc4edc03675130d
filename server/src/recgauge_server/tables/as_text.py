"""Writes values as text, so that decimals, UUIDs and bytes in a file equal those that a dataframe sends."""

import uuid

import pyarrow as pa
import pyarrow.compute as pc

_BYTES = (pa.types.is_binary, pa.types.is_large_binary, pa.types.is_fixed_size_binary, pa.types.is_binary_view)


def is_bytes(kind: pa.DataType) -> bool:
    """Whether the values are bytes or UUIDs."""
    return kind == pa.uuid() or any(is_kind(kind) for is_kind in _BYTES)


def as_text(values: pa.Array) -> pa.Array:
    """The values as large strings. A missing one stays missing."""
    if pa.types.is_decimal(values.type):
        return _of_decimals(values)
    if values.type == pa.uuid():
        cells = values.storage.to_pylist()
        return pa.array([cell and str(uuid.UUID(bytes=cell)) for cell in cells], pa.large_string())
    if is_bytes(values.type):
        return _of_bytes(values)
    return values.cast(pa.large_string())


def _of_decimals(values: pa.Array) -> pa.Array:
    """Decimals with no exponent and no zeros at the end of a fraction. Arrow writes 0 as 0E-10."""
    texts = values.cast(pa.large_string())
    has_exponent = pc.match_substring(texts, "E").fill_null(False)
    in_full = [f"{number:f}" for number in values.filter(has_exponent).to_pylist()]
    texts = pc.replace_with_mask(texts, has_exponent, pa.array(in_full, texts.type))
    return pc.replace_substring_regex(texts, r"(\.\d*[1-9])0+$|\.0*$", r"\1")


def _of_bytes(values: pa.Array) -> pa.Array:
    """Bytes as UTF-8, with an escape for each byte that is not part of a character."""
    try:
        return values.cast(pa.large_binary()).cast(pa.large_string())
    except pa.ArrowInvalid:
        texts = [None if cell is None else cell.decode(errors="backslashreplace") for cell in values.to_pylist()]
        return pa.array(texts, pa.large_string())
