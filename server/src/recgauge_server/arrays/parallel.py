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
_WORTH_SHARING = 50_000  # Rows. With fewer, handing a step to a thread costs more than it saves.
_MOST_HELPERS = 3  # Each running step holds its own temporary arrays.
_helpers = ThreadPoolExecutor(max(min(CORES - 1, _MOST_HELPERS), 1))


def each(work: Callable[[Argument], Value], arguments: Iterable[Argument], rows: int) -> list[Value]:
    """The result of `work` for each argument, in order. If several steps fail, the first one's error is raised.

    `rows` is roughly how many rows each step handles, which decides whether helper threads are used. The calling thread
    does every step that no helper has begun, so it never waits behind another call.
    """
    steps = [functools.partial(work, argument) for argument in arguments]
    if rows < _WORTH_SHARING or len(steps) < 2 or CORES < 2:
        return [step() for step in steps]
    # Helpers start from the last step, while this thread starts from the first.
    offers = [_helpers.submit(contextvars.copy_context().run, step) for step in reversed(steps[1:])][::-1]
    try:
        results = [steps[0]()]
        for step, offer in zip(steps[1:], offers, strict=True):
            was_not_begun = offer.cancel()
            results.append(step() if was_not_begun else offer.result())
        return results
    finally:
        wait([offer for offer in offers if not offer.cancel()])


def both(one: Callable[[], Value], other: Callable[[], Other], rows: int) -> tuple[Value, Other]:
    """The results of two steps, which run at the same time if there are enough rows."""
    first, second = each(lambda step: step(), (one, other), rows)
    return first, second  # type: ignore[return-value]


def shares(rows: int) -> list[slice]:
    """The rows divided into one range for each thread, or a single range if they are few."""
    count = min(CORES, _MOST_HELPERS + 1) if rows >= _WORTH_SHARING else 1
    return [slice(rows * share // count, rows * (share + 1) // count) for share in range(count)]
