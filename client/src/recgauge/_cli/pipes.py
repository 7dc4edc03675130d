"""Output that outlives its reader.

A reader such as `head` closes the pipe once it has seen enough. The command must still write its files and judge its
gate, so that its exit status means the same with any reader.
"""

import io
from typing import Any, TextIO


class _Pipe(io.FileIO):
    """A file descriptor that discards what its reader has not stayed for."""

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


def outliving_its_reader(stream: TextIO) -> TextIO:
    """A standard stream like this one, to which writing goes on in silence once the reader has gone."""
    if not isinstance(stream, io.TextIOWrapper) or stream.isatty():
        return stream
    buffer = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(buffer, stream.encoding, stream.errors, line_buffering=True)
