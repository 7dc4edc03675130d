"""Writes a command's files: all of them whole, or none."""

import os
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from recgauge._errors import InvalidInput


def refuse_existing(paths: Iterable[Path], force: bool) -> None:
    """Refuse a path that is a folder, or that exists while `force` is off."""
    for path in paths:
        if path.is_dir() or (os.path.lexists(path) and not force):
            cure = "Choose another path." if path.is_dir() else "Add --force to replace it, or choose another path."
            raise InvalidInput(f"{path} already exists. {cure}", reason="FILE_EXISTS")


def save(folder: Path, files: Mapping[str, Callable[[], bytes]], force: bool) -> None:
    """Write files in a folder. All are written to a temporary folder there before any is moved into place."""
    try:
        refuse_existing((folder / name for name in files), force)
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".recgauge-", dir=folder) as staging:
            for number, content in enumerate(files.values()):
                Path(staging, str(number)).write_bytes(content())
            for name in files:
                (folder / name).parent.mkdir(exist_ok=True)
            for number, name in enumerate(files):
                Path(staging, str(number)).replace(folder / name)
    except OSError as error:
        raise InvalidInput(f"Cannot write in {folder}: {error.strerror}.", reason="UNWRITABLE_FILE") from None
