"""A column as NumPy arrays: the one form between callers' tables and the wire."""

import datetime
import decimal
import numbers
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

_LISTS = (list, tuple, np.ndarray)
_UNITS = ("s", "ms", "us", "ns")


@dataclass(frozen=True)
class Arrays:
    """One column's values."""

    values: NDArray[Any]
    """Numbers, moments, or positions in `texts`. The entry of a missing row may be anything."""
    missing: NDArray[np.bool_] | None = None
    texts: Sequence[str] | None = None
    offsets: NDArray[np.int64] | None = None
    """For a column of lists: row i is values[offsets[i]:offsets[i + 1]]."""
    ordered: bool = False
    """Whether `texts` are ordered categories, from first to last."""

    def __len__(self) -> int:
        return len(self.values) if self.offsets is None else len(self.offsets) - 1

    def take(self, rows: NDArray[Any]) -> "Arrays":
        missing = None if self.missing is None else self.missing[rows]
        if self.offsets is None:
            return Arrays(self.values[rows], missing, self.texts, ordered=self.ordered)
        lengths = np.diff(self.offsets)[rows]
        offsets = np.append(0, lengths.cumsum())
        members = np.repeat(self.offsets[rows] - offsets[:-1], lengths) + np.arange(offsets[-1])
        return Arrays(self.values[members], missing, self.texts, offsets)


class Columns(list[tuple[str, Arrays]]):
    """A table that has been read: its headers and their columns."""


def end_to_end(parts: Sequence[Arrays]) -> Arrays:
    """The parts joined into one column. Raises ValueError if they are not of one kind."""
    if len({(part.texts is None, part.offsets is None, part.values.dtype.kind == "M") for part in parts}) > 1:
        raise ValueError("its type changes")
    values, texts, offsets = [part.values for part in parts], parts[0].texts, None
    if any(part.texts is not texts for part in parts):
        starts = np.cumsum([0, *(len(part.texts or ()) for part in parts)])
        values = [codes.astype(np.int64) + start for codes, start in zip(values, starts, strict=False)]
        texts = [text for part in parts for text in part.texts or ()]
    if parts[0].offsets is not None:
        offsets = np.append(0, np.concatenate([np.diff(np.asarray(part.offsets)) for part in parts]).cumsum())
    missing = [np.zeros(len(part), bool) if part.missing is None else part.missing for part in parts]
    return Arrays(np.concatenate(values), np.concatenate(missing), texts, offsets, parts[0].ordered)


def is_array(values: object) -> bool:
    """Whether this is an array or a tensor of any library: something that offers `__array__` or DLPack."""
    return hasattr(type(values), "__array__") or hasattr(type(values), "__dlpack__")


def as_numpy(values: Any) -> NDArray[Any]:
    """An array or tensor of any library, or nested lists, as a NumPy array. It shares memory where it can.

    A tensor may need a gradient or be on another device. bfloat16, which NumPy lacks, becomes float32 exactly.
    Raises ValueError, with a phrase that says why, if the values make no array.
    """
    try:
        if hasattr(type(values), "detach"):
            values = values.detach().cpu()
            if str(values.dtype).endswith("bfloat16"):
                values = values.float()
        if is_array(values) and not hasattr(type(values), "__array__"):
            return np.from_dlpack(values)
        array: NDArray[Any] = np.asanyarray(values)
    except (TypeError, ValueError, RuntimeError, BufferError) as error:
        raise ValueError(f"this {type(values).__name__} cannot become a NumPy array ({error})") from None
    return array.astype(np.float32) if array.dtype.name == "bfloat16" else array


def of_array(array: NDArray[Any]) -> Arrays:
    """A column from a NumPy array. With more than one dimension, each row is a list."""
    if isinstance(array, np.ma.MaskedArray):
        return of_objects(array.tolist())
    if array.ndim > 1:
        return replace(of_array(np.asarray(array).ravel()), offsets=np.arange(len(array) + 1) * array[0:1].size)
    if array.dtype.kind == "M":
        unit = np.datetime_data(array.dtype)[0]
        return Arrays(array.astype(f"M8[{unit if unit in _UNITS else 's'}]", copy=False), np.isnat(array))
    return Arrays(array) if array.dtype.kind in "biuf" else of_objects(array.tolist())


def of_objects(objects: Sequence[Any]) -> Arrays:
    """A column from Python values of any mix of types.

    Nothing is rounded: a value that no number type holds exactly becomes text.
    """
    kinds = set(map(type, objects))
    if kinds == {str}:
        return _coded(objects)
    if np.ndarray in kinds and not all(getattr(value, "ndim", 1) for value in objects if type(value) is np.ndarray):
        return of_objects([value[()] if type(value) is np.ndarray else value for value in objects])
    if arrays := set(filter(_is_other_array, kinds)):
        return of_objects([as_numpy(value) if type(value) in arrays else value for value in objects])
    if any(issubclass(kind, _LISTS) for kind in kinds):
        return _lists(objects)
    missing = None
    if not kinds <= {int, bool}:
        missing = np.fromiter(map(_is_missing, objects), bool, len(objects))
        if missing.all():
            return Arrays(np.full(len(objects), np.nan))
        filler = objects[int(missing.argmin())]
        objects = [filler if absent else value for value, absent in zip(objects, missing.tolist(), strict=True)]
        kinds = set(map(type, objects))
    if all(issubclass(kind, (numbers.Integral, np.bool_)) for kind in kinds):
        if min(objects, default=0) >= -(2**63) and max(objects, default=0) < 2**63:
            return Arrays(np.array(objects, np.int64), missing)
    elif all(issubclass(kind, (numbers.Real, np.bool_)) for kind in kinds) and not any(map(_is_huge, objects)):
        # A narrow float stays narrow, so that the server can tell when it is too coarse for an id.
        return Arrays(np.array(objects, np.float32 if kinds == {np.float32} else np.float64), missing)
    return replace(_coded(list(map(_text, objects))), missing=missing)


def _is_other_array(kind: type) -> bool:
    """Whether this type is an array other than NumPy's, such as a tensor, whose text would pass for one id."""
    offers_array = hasattr(kind, "__array__") or hasattr(kind, "__dlpack__")
    return kind is range or (offers_array and not issubclass(kind, (np.ndarray, np.generic)))


def _as_list(value: Any) -> tuple[Any, ...]:
    """A single value as a list of one, or of none if it is missing."""
    return () if _is_missing(value) else (value,)


def _lists(objects: Sequence[Any]) -> Arrays:
    """A column in which each row is a list."""
    rows = [row if isinstance(row, _LISTS) else _as_list(row) for row in objects]
    offsets = np.append(0, np.cumsum([len(row) for row in rows]))
    if all(isinstance(row, np.ndarray) and row.ndim == 1 and row.dtype.kind == "f" for row in rows):
        return Arrays(np.concatenate(rows), offsets=offsets)
    members = [member for row in rows for member in row]
    flat = of_objects([str(member) if isinstance(member, _LISTS) else member for member in members])
    if flat.missing is not None and flat.missing.any():  # The wire has no flag for one member of a list.
        flat = _coded(["" if _is_missing(member) else _text(member) for member in members])
    return Arrays(flat.values, None, flat.texts, offsets)


def _coded(texts: Sequence[str]) -> Arrays:
    """A column of texts, as positions in a list of the distinct ones."""
    codes = {text: code for code, text in enumerate(dict.fromkeys(texts))}
    return Arrays(np.fromiter(map(codes.__getitem__, texts), np.int64, len(texts)), texts=list(codes))


def _is_missing(value: object) -> bool:
    if isinstance(value, (float, np.floating, np.datetime64, decimal.Decimal)):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def _is_huge(value: object) -> bool:
    """Whether this is an integer that a float might not hold exactly."""
    return isinstance(value, (int, np.integer)) and abs(int(value)) >= 2**53


def _text(value: object) -> str:
    if isinstance(value, (float, np.floating)) and float(value).is_integer() and abs(float(value)) < 2**53:
        return str(int(value))
    if isinstance(value, decimal.Decimal) and value.is_finite():
        return f"{value:f}".rstrip("0").removesuffix(".") if "." in f"{value:f}" else f"{value:f}"
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return value.isoformat() if isinstance(value, datetime.date) else str(value)
