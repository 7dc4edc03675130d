"""The client: its connection, and the server that it may own."""

from collections.abc import Sequence
from typing import Any, Self

from recgauge._access import Access, PathLike
from recgauge._calls.cross_validating import CrossValidatingCalls
from recgauge._calls.experiments import ExperimentCalls
from recgauge._calls.interleaving import InterleavingCalls
from recgauge._calls.policies import PolicyCalls
from recgauge._calls.robustness import RobustnessCalls
from recgauge._calls.validating import ValidatingCalls
from recgauge._connection import Connection
from recgauge._local import LocalServer
from recgauge._tables.sending import Sender


class Client(CrossValidatingCalls, ExperimentCalls, InterleavingCalls, PolicyCalls, RobustnessCalls, ValidatingCalls):
    """A connection to a recgauge server. Threads may share one.

    A table is a path, a `File`, a dict of columns, a pandas, polars or Arrow frame, an `Upload` or a `Location`.

    Args:
        address: HOST:PORT.
        timeout: Seconds that each call may take; None for no limit.
        retries: How often to try again while the server is busy or out of reach.
        tls: Whether to use TLS, with the system's authorities. Any of the next three implies it.
        ca: A PEM file of the authority that signed the server's certificate.
        client_cert, client_key: PEM files for mutual TLS.
        token, token_file: A bearer token, or a file whose first line holds it. By default, RECGAUGE_TOKEN.
        allow_insecure: Whether a token may travel beyond loopback without TLS.
        progress: Whether long steps show a progress bar when standard error is a terminal.
    """

    def __init__(
        self,
        address: str = "127.0.0.1:50051",
        *,
        timeout: float | None = 3600,
        retries: int = 7,
        tls: bool = False,
        ca: PathLike | None = None,
        client_cert: PathLike | None = None,
        client_key: PathLike | None = None,
        token: str | None = None,
        token_file: PathLike | None = None,
        allow_insecure: bool = False,
        progress: bool = True,
    ) -> None:
        access = Access(tls, ca, client_cert, client_key, token, token_file, allow_insecure)
        self._connection = Connection(address, timeout, retries, access)
        self._sender = Sender(self._connection, progress)
        self._server: LocalServer | None = None

    @classmethod
    def local(
        cls, *options: str, metrics: Sequence[Any] = (), timeout: float | None = None, progress: bool = True
    ) -> Self:
        """Start a private server, which stops when the client is closed or this process ends.

        `options` are those of `recgauge serve`, such as "--max-metrics=500". `metrics` are functions that are
        declared with `@recgauge_plugin.metric`, in a notebook say. The server gets a copy of them as it starts.
        """
        return cls._of(LocalServer(options, metrics), timeout, progress)

    @classmethod
    def _of(cls, server: LocalServer, timeout: float | None, progress: bool) -> Self:
        """A client that owns this private server."""
        client = cls(server.address(), timeout=timeout, token="", progress=progress)
        client._server = server
        return client

    def close(self) -> None:
        """End the connection, and stop the private server if there is one."""
        self._connection.close()
        if self._server:
            self._server.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()
