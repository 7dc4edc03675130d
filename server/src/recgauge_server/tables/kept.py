"""What a process keeps of its latest uploads from one call to the next: their ids' codes and their fingerprints.

Both depend only on an upload's content, which its id stands for. Results are never kept.
"""

import abc
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, Self, TypeVar

Value = TypeVar("Value")

_LEAST_BYTES = 10_000
"""What even the smallest entry counts as, so that their number is bounded too."""


class HoldsArrays(abc.ABC):
    """The base of any value with arrays in it that a `MemoryCache` keeps."""

    @property
    @abc.abstractmethod
    def nbytes(self) -> int:
        """The size of its arrays."""

    @abc.abstractmethod
    def detached(self) -> Self:
        """An equal value with no view of the upload's mapped file, which may later be damaged or evicted."""


class MemoryCache:
    """A cache of values in memory, up to a number of bytes. The value that was used longest ago makes room."""

    def __init__(self, max_bytes: int) -> None:
        self._room = self._max_bytes = max_bytes
        self._entries: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """The value under this key, which is computed if it is absent."""
        with self._lock:
            if key in self._entries:
                self._entries.move_to_end(key)
                known: Value = self._entries[key][0]
                return known
        value = compute()
        size = max(value.nbytes, _LEAST_BYTES) if isinstance(value, HoldsArrays) else _LEAST_BYTES
        if size > self._max_bytes:
            return value
        if isinstance(value, HoldsArrays):
            value = value.detached()
        with self._lock:
            if key not in self._entries:
                self._entries[key] = value, size
                self._room -= size
                while self._room < 0:
                    self._room += self._entries.popitem(last=False)[1][1]
        return value


@dataclass(frozen=True, eq=False)
class Kept:
    """The place in a `MemoryCache` for what is worked out from one table or column, which is `data`."""

    data: object = None
    memory: MemoryCache | None = None
    key: Hashable = ()

    def __reduce__(self) -> tuple[type["Kept"], tuple[()]]:
        """Pickle as an empty place, since nothing is kept for a table that is sent to another process."""
        return Kept, ()

    def get(self, data: object, name: Hashable, compute: Callable[[], Value]) -> Value:
        """A value that depends on `data` alone. It is not kept if that has been replaced, by some of its rows say."""
        if self.memory is None or data is not self.data:
            return compute()
        return self.memory.get((self.key, name), compute)

    def of_part(self, data: object, name: Hashable, part: object) -> "Kept":
        """The place for a part of `data`, such as a column."""
        return Kept(part, self.memory, (self.key, name)) if self.memory and data is self.data else NOTHING_KEPT


NOTHING_KEPT = Kept()
