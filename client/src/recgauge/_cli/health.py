"""`recgauge health`."""

import os
from contextlib import closing

from recgauge._cli.options import Server, with_groups
from recgauge._errors import ServerError

_LONGEST_WAIT = 5


@with_groups
def health(server: Server) -> None:
    """Exit 0 if a server is serving, else 3. By default, the one on this machine's RECGAUGE_PORT or 50051.

    \b
    recgauge health
    recgauge health --server host:50051 --ca ca.pem
    """
    from recgauge._access import Access
    from recgauge._connection import Connection

    port = os.environ.get("RECGAUGE_PORT", "")  # Kubernetes may set it to a URL.
    address = server.server or f"localhost:{port if port.isdigit() else 50051}"
    # No token: the server's own may be in a probe's environment, and the check needs none.
    access = Access(server.tls, server.ca, server.client_cert, server.client_key, token="")
    with closing(Connection(address, min(server.timeout, _LONGEST_WAIT), 0, access)) as connection:
        if not connection.is_serving():
            raise ServerError(f"The server at {address} is not serving.", reason="UNAVAILABLE")
    print("SERVING")
