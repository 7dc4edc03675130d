"""Spares the server's start what it does not need, since every local command waits for it."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class _NoPandas:
    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


@contextmanager
def quick_imports(needs_pandas: bool) -> Iterator[None]:
    """Modules are never garbage, so the collector is kept from scanning them.

    Arrow imports pandas, if it is installed, on making its first array. Plugins may still import it afterwards.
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
