"""Has the C library reuse the memory of freed arrays, where that library is glibc.

By default it hands each large array back to the system, which must then map and zero the next one page by page. That is
a quarter of the time of a large call.
"""

import ctypes
import mmap
import platform
from pathlib import Path

from recgauge_server.limits import MIB

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_LARGEST_REUSED = 128 * MIB
_LARGEST_IN_OLD_GLIBC = 32 * MIB


class Allocator:
    """Keeps up to about so many bytes of freed memory for the next call."""

    def __init__(self, spare_bytes: int) -> None:
        self._spare_bytes = spare_bytes
        self._libc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
        self._size_when_lean = 0

    def start(self) -> None:
        """Applies it to this process."""
        if self._libc:
            self._libc.mallopt(_M_ARENA_MAX, 1)  # A thread's own arena could not hold a large array.
            self._libc.mallopt(_M_TRIM_THRESHOLD, min(4 * self._spare_bytes, 2**31 - 1))  # That is within a call.
            if not self._libc.mallopt(_M_MMAP_THRESHOLD, _LARGEST_REUSED):
                self._libc.mallopt(_M_MMAP_THRESHOLD, _LARGEST_IN_OLD_GLIBC)
            self._size_when_lean = _size()

    def give_back_excess(self) -> None:
        if self._libc and _size() - self._size_when_lean > self._spare_bytes:
            self.give_back()

    def give_back(self) -> None:
        """Returns all the freed memory to the system."""
        if self._libc:
            self._libc.malloc_trim(0)
            self._size_when_lean = _size()


def _size() -> int:
    """The bytes that this process has in memory, without mapped files."""
    _, resident, shared, *_ = map(int, Path("/proc/self/statm").read_text().split())
    return (resident - shared) * mmap.PAGESIZE
