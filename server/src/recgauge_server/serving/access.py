"""Access control: TLS, client certificates and bearer tokens."""

import hashlib
import hmac
import ipaddress
import os
import re
import ssl
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import grpc

from recgauge_server.errors import CallError, Reason
from recgauge_server.serving.settings import CannotStart, Settings
from recgauge_server.transport.journal import Journal

_OPEN_TO_ALL = "/grpc.health.v1.Health/"
_TOKEN = re.compile(rb"(?!#)[!-~]+")


def check_exposure(settings: Settings, has_tokens: bool) -> None:
    """Refuses to listen beyond loopback without TLS and authentication, unless the operator allows it."""
    is_guarded = settings.tls_cert and (has_tokens or settings.tls_client_ca)
    if not (settings.private or _is_loopback(settings.host) or is_guarded or settings.allow_insecure):
        raise CannotStart(
            f"To listen on {settings.host}, the server needs TLS (--tls-cert and --tls-key) and authentication "
            "(--token-file or --tls-client-ca). If something else guards it, add --allow-insecure."
        )


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def credentials(settings: Settings) -> grpc.ServerCredentials | None:
    """The server's TLS credentials, or None if no TLS option is set."""
    chain, key, authority = settings.tls_cert, settings.tls_key, settings.tls_client_ca
    if not (chain or key or authority):
        return None
    if not (chain and key):
        raise CannotStart("TLS needs both --tls-cert and --tls-key.")
    key_and_chain = (_read(key), _read(chain))
    trusted = _read(authority) if authority else None
    try:  # gRPC would report a bad file as a port that it cannot bind.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(chain, key, password="")
        if authority:
            context.load_verify_locations(authority)
    except ssl.SSLError as error:
        problem = f"The TLS files must be PEM, with an unencrypted key that matches the certificate ({error.reason})."
        raise CannotStart(problem) from None
    return grpc.ssl_server_credentials([key_and_chain], trusted, require_client_auth=bool(authority))


def read_tokens(settings: Settings) -> list[bytes]:
    """The bearer tokens in --token-file and RECGAUGE_TOKEN. With none, callers need no token."""
    tokens = _tokens_in(_read(settings.token_file), str(settings.token_file)) if settings.token_file else []
    variable = None if settings.private else os.environ.get("RECGAUGE_TOKEN")
    # An empty variable is most likely a secret that failed to load, so alone it must not leave the server open.
    if variable is not None and (variable.strip() or not tokens):
        tokens += _tokens_in(os.fsencode(variable), "RECGAUGE_TOKEN")
    return tokens


def _tokens_in(content: bytes, source: str) -> list[bytes]:
    """The tokens in `content`, one to a line. `source` names it in errors."""
    lines = [line.strip() for line in content.removeprefix(b"\xef\xbb\xbf").splitlines()]
    if not any(lines):
        raise CannotStart(f"{source} holds no token. Put one on each line or, to run without tokens, do not set it.")
    for number, line in enumerate(lines, 1):
        if line and not _TOKEN.fullmatch(line):
            raise CannotStart(
                f"{source}, line {number}: a token is printable ASCII without spaces, and there are no # comments."
            )
    return [line for line in lines if line]


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise CannotStart(f"Cannot read {path}: {error.strerror}.") from None


class TokenGuard(grpc.ServerInterceptor):
    """An interceptor that refuses a call without a known token, before its request is read."""

    def __init__(self, tokens: Sequence[bytes], journal: Journal) -> None:
        # Digests are of one length, so a comparison's time tells nothing of a token's.
        self._digests = [hashlib.sha256(token).digest() for token in tokens]
        self._journal = journal

    def intercept_service(self, continuation: Callable[[Any], Any], handler_call_details: Any) -> Any:
        handler = continuation(handler_call_details)
        is_open = handler_call_details.method.startswith(_OPEN_TO_ALL)
        if is_open or self._admits(handler_call_details.invocation_metadata):
            return handler
        # The name of a method that does not exist is the caller's text, so it stays out of the log.
        method = handler_call_details.method.rpartition("/")[2] if handler else "unknown"

        def refuse(requests: Iterator[object], context: grpc.ServicerContext) -> Iterator[object]:
            with self._journal.entry(method, context):
                problem = "The token is missing or wrong. Send the metadata `authorization: Bearer TOKEN`."
                raise CallError(Reason.UNAUTHENTICATED, problem)

        return grpc.stream_stream_rpc_method_handler(refuse)

    def _admits(self, metadata: Any) -> bool:
        """Whether a call's metadata holds one of the tokens."""
        scheme, _, token = dict(metadata or ()).get("authorization", "").partition(" ")
        digest = hashlib.sha256(token.strip().encode()).digest()
        # Every token is compared, so that the time taken does not tell which one matched.
        matches = [hmac.compare_digest(digest, known) for known in self._digests]
        return any(matches) and scheme.lower() == "bearer"
