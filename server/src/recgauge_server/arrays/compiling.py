"""Kernels: loops that run as plain Python until it is worth compiling them with numba.

Importing numba and loading the first kernel from its cache takes most of a second, which is longer than a small
evaluation. So a process interprets its first few small loops. A kernel must give the same result in both forms.
"""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

_LEAST_COST = 500  # What even the smallest call takes from the allowance.


class Kernel:
    """A loop that is interpreted while the process's allowance lasts, and compiled from then on."""

    allowance = 100_000
    """How many more array elements this process may interpret. The whole allowance takes about a tenth of a second."""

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
    """A decorator that makes a function a `Kernel`, given each argument's numba type or a list of its types.

    `linear` says that the work is about proportional to the arguments' sizes. Other kernels are never interpreted.
    """
    choices = (kinds if isinstance(kinds, list) else [kinds] for kinds in arguments)
    signatures = [f"({', '.join(kinds)},)" for kinds in itertools.product(*choices)]

    def declare(loop: Function) -> Function:
        return cast(Function, Kernel(loop, signatures, linear))

    return declare
