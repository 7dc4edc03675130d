"""Holds records of large arrays compressed, for a call that has far more of them than it works on at once.

Nothing is lost. An array with an entry for every user packs into little if few users have a value of their own, and
equal arrays are held once.
"""

import dataclasses
import functools
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping, Sequence
from typing import Any, Generic, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Key = TypeVar("Key")
Value = TypeVar("Value")
Other = TypeVar("Other")

_WORTH_PACKING = 1024  # Bytes.
_CODEC = pa.Codec("zstd", compression_level=1)


class Packable:
    """The base of a dataclass whose arrays a `PackedDict` may pack. Its arrays must never be changed in place."""


class PackedArray:
    """An array's compressed bytes. All who unpack it while it is in use get the same array."""

    def __init__(self, dtype: np.dtype[Any], shape: tuple[int, ...], data: bytes) -> None:
        self._dtype, self._shape, self._data = dtype, shape, data
        self._in_use: Callable[[], NDArray[Any] | None] = lambda: None

    def __reduce__(self) -> tuple[type["PackedArray"], tuple[Any, ...]]:
        return PackedArray, (self._dtype, self._shape, self._data)

    def unpacked(self) -> NDArray[Any]:
        array = self._in_use()
        if array is None:
            size = int(np.prod(self._shape)) * self._dtype.itemsize
            # Arrow's own pool would keep the freed memory from NumPy.
            plain = _CODEC.decompress(self._data, size, memory_pool=pa.system_memory_pool())
            array = np.frombuffer(plain, self._dtype).reshape(self._shape)
            self._in_use = weakref.ref(array)
        return array


class Packer:
    """Packs arrays, so that equal ones are held once and none is compressed twice."""

    def __init__(self) -> None:
        self._by_content: MutableMapping[tuple[Any, ...], PackedArray] = weakref.WeakValueDictionary()
        self._by_identity: dict[int, tuple[weakref.ref[NDArray[Any]], PackedArray]] = {}
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type["Packer"], tuple[()]]:
        return Packer, ()

    def pack(self, array: NDArray[Any]) -> PackedArray:
        if (known := self._by_identity.get(id(array))) and known[0]() is array:
            return known[1]
        plain = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        data = _CODEC.compress(plain, memory_pool=pa.system_memory_pool()).to_pybytes()
        content = array.dtype, array.shape, data
        with self._lock:
            packed = self._by_content.setdefault(content, PackedArray(*content))
        self._remember(array, packed)
        return packed

    def unpack(self, packed: PackedArray) -> NDArray[Any]:
        array = packed.unpacked()
        self._remember(array, packed)
        return array

    def _remember(self, array: NDArray[Any], packed: PackedArray) -> None:
        """Note what the array packs into, for as long as it lives."""
        known, identity = self._by_identity, id(array)
        known[identity] = weakref.ref(array, lambda _: known.pop(identity, None)), packed


class PackedDict(MutableMapping[Key, Value]):
    """A dictionary whose values are packed as they are stored, and unpacked each time that they are read.

    A value may be an array, a `Packable`, or a list, tuple or dictionary of those. A record loses what it had cached,
    but for the cached properties named in `keeping`, which are computed as it is stored.
    """

    def __init__(self, packer: Packer, keeping: Sequence[str] = ()) -> None:
        self.packer, self.keeping = packer, keeping
        self._packed: dict[Key, Any] = {}

    def __setitem__(self, key: Key, value: Value) -> None:
        self._packed[key] = _with_arrays_changed(value, self._pack, self.keeping)

    def __getitem__(self, key: Key) -> Value:
        value: Value = _with_arrays_changed(self._packed[key], self._unpack, self.keeping)
        return value

    def __delitem__(self, key: Key) -> None:
        del self._packed[key]

    def __contains__(self, key: object) -> bool:
        return key in self._packed

    def __iter__(self) -> Iterator[Key]:
        return iter(self._packed)

    def __len__(self) -> int:
        return len(self._packed)

    def _pack(self, array: Any) -> Any:
        is_plain = type(array) is np.ndarray and not array.dtype.hasobject
        return self.packer.pack(array) if is_plain and array.nbytes >= _WORTH_PACKING else array

    def _unpack(self, array: Any) -> Any:
        return self.packer.unpack(array) if isinstance(array, PackedArray) else array


def _with_arrays_changed(value: Any, change: Callable[[Any], Any], keeping: Sequence[str]) -> Any:
    """A copy of the value, in which each array or packed array has been through `change`."""
    changed = functools.partial(_with_arrays_changed, change=change, keeping=keeping)
    if isinstance(value, np.ndarray | PackedArray):
        return change(value)
    if isinstance(value, Packable):
        record: Any = value
        names = [field.name for field in dataclasses.fields(record)]
        names += [name for name in keeping if hasattr(type(record), name)]
        copy = object.__new__(type(record))
        vars(copy).update({name: changed(getattr(record, name)) for name in names})
        return copy
    if type(value) is dict:
        return {key: changed(entry) for key, entry in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(changed, value))
    if isinstance(value, tuple) and hasattr(value, "_make"):
        return value._make(map(changed, value))
    return value


def held_like(
    model: Mapping[Any, Any], items: Iterable[tuple[Key, Value]] = (), keeping: Sequence[str] | None = None
) -> MutableMapping[Key, Value]:
    """The items in a `PackedDict` if `model` is one, and otherwise in a plain dictionary."""
    if not isinstance(model, PackedDict):
        return dict(items)
    packed: PackedDict[Key, Value] = PackedDict(model.packer, model.keeping if keeping is None else keeping)
    packed.update(items)
    return packed


def each_changed(values: Mapping[Key, Value], change: Callable[[Value], Other]) -> MutableMapping[Key, Other]:
    """Each value after a change, held as the values were."""
    return held_like(values, ((key, change(value)) for key, value in values.items()))


class OnDemand(Sequence[Value], Generic[Key, Value]):
    """A sequence whose entries are built from their keys each time that they are read, so that none is held."""

    def __init__(self, keys: Sequence[Key], build: Callable[[Key], Value]) -> None:
        self._keys, self._build = keys, build

    def __len__(self) -> int:
        return len(self._keys)

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, slice):
            return OnDemand(self._keys[place], self._build)
        return self._build(self._keys[place])

    def __iter__(self) -> Iterator[Value]:
        return map(self._build, self._keys)


def each_built(keys: Sequence[Key], build: Callable[[Key], Value]) -> Sequence[Value]:
    """What `build` makes of each key: on demand if the keys are, and otherwise once and for all."""
    return OnDemand(keys, build) if isinstance(keys, OnDemand) else [build(key) for key in keys]


def places_of(entries: Sequence[Any]) -> Sequence[int]:
    """The places in a sequence, as keys for `each_built` that are on demand if its entries are."""
    places = range(len(entries))
    return OnDemand(places, int) if isinstance(entries, OnDemand) else places
