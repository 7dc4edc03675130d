"""What a caller may say about a file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FileOptions:
    """The caller's hints on how to read a file. An empty field leaves the matter to the reader."""

    format: str = ""
    name: str = ""
    """The file's name. Its ending hints at the format; it is never opened."""
    header: tuple[str, ...] = ()
    """Names for the columns of a file that has no header."""
    encoding: str = ""
    decimal: str = ""
    date_order: str = ""
