"""Kernels: loops that run as plain Python until it is worth compiling them with numba.

Importing numba and loading the first kernel from its cache takes most of a second, which is longer than a small
evaluation. So a process interprets its first few small loops. A kernel must give the same result in both forms.
"""

import contextlib
import functools
import itertools
import logging
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np

from recgauge_server.folders import is_protected, own_temporary_folder

logger = logging.getLogger(__name__)

Function = TypeVar("Function", bound=Callable[..., Any])

_LEAST_COST = 500  # What even the smallest call takes from the allowance.
_CHOOSING_A_CACHE = threading.Lock()  # numba takes the folder from a setting that all threads share.


class Kernel:
    """A loop that is interpreted while the process's allowance lasts, and compiled from then on."""

    allowance = 100_000
    """How many more array elements this process may interpret. The whole allowance takes about a tenth of a second."""

    def __init__(self, loop: Callable[..., Any], signatures: Sequence[str], linear: bool) -> None:
        self._loop, self._signatures, self.linear = loop, signatures, linear

    @functools.cached_property
    def compiled(self) -> Callable[..., Any]:
        import numba

        if numba.config.DISABLE_JIT:  # type: ignore[attr-defined, unused-ignore]
            return self.interpreted
        if dispatcher := _with_a_safe_cache(self._loop):
            with contextlib.suppress(OSError):  # The cache's disk may be full.
                for signature in self._signatures:
                    dispatcher.compile(signature)
                dispatcher.disable_compile()
                return cast(Callable[..., Any], dispatcher)
        return cast(Callable[..., Any], numba.njit(self._signatures, nogil=True)(self._loop))

    def interpreted(self, *arguments: Any) -> Any:
        with np.errstate(over="ignore"):  # Hashes wrap around.
            return self._loop(*arguments)

    def __call__(self, *arguments: Any) -> Any:
        if Kernel.allowance > 0 and self.linear:
            Kernel.allowance -= max(sum(map(np.size, arguments)), _LEAST_COST)
            if Kernel.allowance > 0:
                return self.interpreted(*arguments)
        return self.compiled(*arguments)


def _with_a_safe_cache(loop: Callable[..., Any]) -> Any:
    """numba's dispatcher for a loop, with nothing loaded yet, or None if there is no safe folder to cache it in.

    A cache holds code that this process will run, so no other user may be able to write to it.
    """
    import numba

    config: Any = numba.config
    with _CHOOSING_A_CACHE:
        if dispatcher := _cached_where_numba_chooses(loop):
            return dispatcher
        chosen = config.CACHE_DIR
        if chosen:
            _warn_of_unsafe_cache(chosen)
        if not (folder := own_temporary_folder()):
            return None
        config.CACHE_DIR = str(folder / "kernels")
        try:
            return _cached_where_numba_chooses(loop)
        finally:
            config.CACHE_DIR = chosen


def _cached_where_numba_chooses(loop: Callable[..., Any]) -> Any:
    """The dispatcher, if the first writable of NUMBA_CACHE_DIR, __pycache__ and the user's cache folder is safe."""
    import numba

    try:
        dispatcher: Any = numba.njit(cache=True, nogil=True)(loop)
    except RuntimeError:  # None of them is writable.
        return None
    return dispatcher if is_protected(Path(dispatcher.stats.cache_path)) else None


@functools.cache
def _warn_of_unsafe_cache(folder: str) -> None:
    logger.warning("NUMBA_CACHE_DIR is not used. Make %s writable by this user and by no other.", folder)


def array(kind: str, dimensions: int = 1, readonly: bool = True) -> str:
    """The type of a contiguous array, as numba spells it."""
    return f"Array({kind}, {dimensions}, 'C', readonly={readonly})"


def kernel(*arguments: str | list[str], linear: bool = True) -> Callable[[Function], Function]:
    """A decorator that makes a function a `Kernel`, given each argument's numba type or a list of its types.

    `linear` says that the work is about proportional to the arguments' sizes. Other kernels are never interpreted.
    """
    choices = (kinds if isinstance(kinds, list) else [kinds] for kinds in arguments)
    signatures = [f"({', '.join(kinds)},)" for kinds in itertools.product(*choices)]

    def declare(loop: Function) -> Function:
        return cast(Function, Kernel(loop, signatures, linear))

    return declare
