"""A quicker start for the server, since every local command waits for it."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class _NoPandas:
    """An import finder that makes pandas look as if it were not installed."""

    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


@contextmanager
def quick_imports(needs_pandas: bool) -> Iterator[None]:
    """A context in which imports are quick, because the garbage collector is off and pandas is hidden.

    Modules never become garbage, so the collector need not scan them. Arrow imports pandas, if it finds it, on making
    its first array, so that array is made here. Plugins may still import pandas afterwards.
    """
    finders = [] if needs_pandas else [_NoPandas]
    gc.disable()
    sys.meta_path[:0] = finders
    try:
        import pyarrow as pa

        pa.array([])
        yield
    finally:
        sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not _NoPandas]
        gc.freeze()
        gc.enable()
