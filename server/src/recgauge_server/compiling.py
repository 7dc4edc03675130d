"""Compiles each kernel when it is first worth it.

Loading the first one takes numba over half a second, even from its cache, which is longer than a small evaluation.
So a process runs its first few small loops as plain Python. A kernel must give the same result both ways.
"""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

_LEAST_COST = 500


class Kernel:
    allowance = 100_000
    """Array elements that this process may still interpret: about a tenth of a second's worth."""

    def __init__(self, loop: Callable[..., Any], signatures: Sequence[object], linear: bool) -> None:
        self._loop, self._signatures, self.linear = loop, signatures, linear

    @functools.cached_property
    def compiled(self) -> Callable[..., Any]:
        return cast(Callable[..., Any], numba.njit(self._signatures, cache=True, nogil=True)(self._loop))

    def interpreted(self, *arguments: Any) -> Any:
        with np.errstate(over="ignore"):  # Hashes wrap around.
            return self._loop(*arguments)

    def __call__(self, *arguments: Any) -> Any:
        if Kernel.allowance > 0 and self.linear:
            Kernel.allowance -= max(sum(map(np.size, arguments)), _LEAST_COST)
            if Kernel.allowance > 0:
                return self.interpreted(*arguments)
        return self.compiled(*arguments)


def kernel(*arguments: object, linear: bool = True) -> Callable[[Function], Function]:
    """Takes each argument's type, or a list of them. `linear` says that the arguments' sizes bound the work."""
    signatures = list(itertools.product(*(kinds if isinstance(kinds, list) else [kinds] for kinds in arguments)))

    def declare(loop: Function) -> Function:
        return cast(Function, Kernel(loop, signatures, linear))

    return declare
