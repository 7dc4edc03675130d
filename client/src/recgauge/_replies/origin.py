"""How a reply was asked for, which only the client knows."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal


@dataclass(frozen=True)
class Origin:
    """The command or call that got a reply, or the file that it was loaded from."""

    kind: Literal["command", "call", "file"]
    text: str
    date: datetime
    """When it ended, or when the file was last written."""
