"""Compiles each kernel when it is first worth it.

Importing numba and loading the first one from its cache takes most of a second: longer than a small evaluation.
So a process runs its first few small loops as plain Python. A kernel must give the same result both ways.
"""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

_LEAST_COST = 500


class Kernel:
    allowance = 100_000
    """Array elements that this process may still interpret: about a tenth of a second's worth."""

    def __init__(self, loop: Callable[..., Any], signatures: Sequence[str], linear: bool) -> None:
        self._loop, self._signatures, self.linear = loop, signatures, linear

    @functools.cached_property
    def compiled(self) -> Callable[..., Any]:
        import numba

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


def array(kind: str, dimensions: int = 1, readonly: bool = True) -> str:
    """The type of a contiguous array, as numba spells it."""
    return f"Array({kind}, {dimensions}, 'C', readonly={readonly})"


def kernel(*arguments: str | list[str], linear: bool = True) -> Callable[[Function], Function]:
    """Takes each argument's type, or a list of them. `linear` says that the arguments' sizes bound the work."""
    choices = (kinds if isinstance(kinds, list) else [kinds] for kinds in arguments)
    signatures = [f"({', '.join(kinds)},)" for kinds in itertools.product(*choices)]

    def declare(loop: Function) -> Function:
        return cast(Function, Kernel(loop, signatures, linear))

    return declare
