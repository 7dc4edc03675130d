"""Starts a command's private server before its options are parsed, since the parser is slow to load.

Whether one will be needed is only a guess. A server that is not needed is stopped at exit, and one that was not
foreseen is started when it is asked for.
"""

import contextlib
import os
from collections.abc import Sequence

from recgauge._errors import Error
from recgauge._local import LocalServer

_COMMANDS_THAT_START_NONE = ("health", "report", "serve")
_OPTIONS_THAT_START_NONE = ("--server", "--help", "-h")

_started: list[LocalServer] = []


def will_need_server(arguments: Sequence[str]) -> bool:
    """Whether a command line with these arguments is likely to need a private server."""
    if not arguments or arguments[0].startswith("-") or arguments[0] in _COMMANDS_THAT_START_NONE:
        return False
    names = {argument.partition("=")[0] for argument in arguments}
    return names.isdisjoint(_OPTIONS_THAT_START_NONE) and not os.environ.get("RECGAUGE_SERVER")


def begin(arguments: Sequence[str]) -> None:
    """Start a private server, without waiting for it, if these arguments are likely to need one."""
    if will_need_server(arguments):
        with contextlib.suppress(Error):  # `private_server` will raise it again, after any error in the options.
            _started.append(LocalServer())


def private_server() -> LocalServer:
    """The server that had a head start, or else a new one."""
    return _started.pop() if _started else LocalServer()
