"""Starting the server: quickly, since every local command waits for it, and with or without a home to write in."""

import dataclasses
import gc
import logging
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import get_args

from recgauge_server.folders import own_temporary_folder
from recgauge_server.serving.settings import CannotStart, Settings

logger = logging.getLogger(__name__)


def assume_a_home() -> None:
    """Lets ~ be expanded for a user who has no home at all, as in a container that runs under any user id."""
    try:
        Path.home()
    except RuntimeError:
        os.environ["HOME"] = "/nonexistent"


@contextmanager
def writable_data_dir(settings: Settings) -> Iterator[Settings]:
    """The settings, with a temporary folder in place of the default --data-dir if that cannot be written."""
    _, flag = get_args(Settings.__annotations__["data_dir"])
    if settings.private or settings.data_dir != flag.read(flag.default) or _can_write_in(settings.data_dir):
        yield settings
        return
    with _temporary_data_dir(settings.data_dir) as folder:
        logger.warning("%s cannot be written, so uploads are kept in %s. Set --data-dir.", settings.data_dir, folder)
        yield dataclasses.replace(settings, data_dir=folder)


def _can_write_in(folder: Path) -> bool:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


@contextmanager
def _temporary_data_dir(default: Path) -> Iterator[Path]:
    """A folder that the next start will find again or, failing that, one that is removed at the end."""
    if lasting := own_temporary_folder():
        yield lasting / "uploads"
        return
    try:
        fresh = tempfile.TemporaryDirectory(prefix="recgauge-", ignore_cleanup_errors=True)
    except OSError:
        raise CannotStart(f"Neither {default} nor a temporary folder can be written. Set --data-dir.") from None
    with fresh as folder:
        yield Path(folder)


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
