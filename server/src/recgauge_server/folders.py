"""Folders that no other user can change, for what the server writes and later trusts."""

import os
import stat
import tempfile
from pathlib import Path

_OTHERS_WRITE = stat.S_IWGRP | stat.S_IWOTH
_OTHERS_ENTER = stat.S_IXGRP | stat.S_IXOTH


def is_protected(folder: Path) -> bool:
    """Whether only this user and root can put a file in the folder, or put another folder in its place."""
    try:
        return _is_path_protected(folder.absolute()) and _is_path_protected(folder.resolve())
    except OSError:
        return False


def _is_path_protected(folder: Path) -> bool:
    for step in (*reversed(folder.parents), folder):
        status = step.lstat()
        if status.st_uid not in (0, os.geteuid()):
            return False
        if stat.S_ISLNK(status.st_mode):
            continue
        # In a sticky folder such as /tmp, others can add entries but cannot replace ours.
        is_sticky_parent = step != folder and status.st_mode & stat.S_ISVTX
        if status.st_mode & _OTHERS_WRITE and not is_sticky_parent:
            return False
        if not status.st_mode & _OTHERS_ENTER:  # Nobody else can reach what lies below.
            return True
    return True


def own_temporary_folder() -> Path | None:
    """This user's lasting folder among the temporary files, or None if it cannot be had for this user alone."""
    try:
        folder = Path(tempfile.gettempdir(), f"recgauge-user-{os.geteuid()}")
        folder.mkdir(mode=0o700, exist_ok=True)
        status = folder.lstat()
    except OSError:
        return None
    # Anyone can guess the name, and so may have made the folder first.
    is_ours_alone = status.st_uid == os.geteuid() and stat.S_IMODE(status.st_mode) == 0o700
    return folder if stat.S_ISDIR(status.st_mode) and is_ours_alone and is_protected(folder) else None
