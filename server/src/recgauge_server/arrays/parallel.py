"""Spreads the steps of one large call over the cores. NumPy, Arrow and our kernels release the interpreter's lock."""

import contextvars
import functools
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

import pyarrow as pa

Argument = TypeVar("Argument")
Value = TypeVar("Value")
Other = TypeVar("Other")

CORES: int = pa.cpu_count()
_WORTH_SHARING = 50_000
_MOST_HELPERS = 3  # Each step in hand holds its own temporary arrays.
_helpers = ThreadPoolExecutor(max(min(CORES - 1, _MOST_HELPERS), 1))


def each(work: Callable[[Argument], Value], arguments: Iterable[Argument], rows: int) -> list[Value]:
    """Like a list comprehension, down to which error is raised. `rows` is about how many each step handles.

    The caller does every step that no helper has begun, so it never waits behind another call.
    """
    steps = [functools.partial(work, argument) for argument in arguments]
    if rows < _WORTH_SHARING or len(steps) < 2 or CORES < 2:
        return [step() for step in steps]
    offers = [_helpers.submit(contextvars.copy_context().run, step) for step in reversed(steps[1:])][::-1]
    try:
        first = steps[0]()
        return [
            first,
            *(step() if offer.cancel() else offer.result() for step, offer in zip(steps[1:], offers, strict=True)),
        ]
    finally:
        wait([offer for offer in offers if not offer.cancel()])


def both(one: Callable[[], Value], other: Callable[[], Other], rows: int) -> tuple[Value, Other]:
    first, second = each(lambda step: step(), (one, other), rows)
    return first, second  # type: ignore[return-value]


def shares(rows: int) -> list[slice]:
    """One range of rows for each core, if there are enough rows."""
    count = min(CORES, _MOST_HELPERS + 1) if rows >= _WORTH_SHARING else 1
    return [slice(rows * share // count, rows * (share + 1) // count) for share in range(count)]
