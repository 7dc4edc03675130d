"""`recgauge health`."""

import dataclasses
import os

from recgauge._cli.options import Server, with_groups
from recgauge._errors import ServerError

_LONGEST_WAIT = 5


@with_groups
def health(server: Server) -> None:
    """Exit 0 if a server is serving, else 3. By default, the one on this machine's RECGAUGE_PORT or 50051."""
    address = server.server or f"localhost:{os.environ.get('RECGAUGE_PORT') or 50051}"
    with dataclasses.replace(server, server=address, timeout=min(server.timeout, _LONGEST_WAIT)).connect() as gauge:
        if not gauge._connection.is_serving():
            raise ServerError(f"The server at {address} is not serving.", reason="UNAVAILABLE")
    print("SERVING")
