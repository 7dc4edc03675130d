"""How the client proves who it is, and how it checks the server."""

import ipaddress
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

import grpc

from recgauge._errors import InvalidInput

PathLike = str | os.PathLike[str]

# A scheme may be followed by an empty authority. In dns://RESOLVER/localhost, the resolver could give any address.
_TARGET = re.compile(r"(?:(dns|ipv4|ipv6):(?:///|/)?)?(.*)", re.DOTALL)
_HOST_AND_PORT = re.compile(r"\[([0-9a-fA-F:.]+)\](?::[0-9]+)?|([^:]+):[0-9]+")
_TEAM = re.compile(r"\s+name=.*")  # What may follow a token in the server's own file.


def is_loopback(address: str) -> bool:
    """Whether all that this gRPC target names is on this machine."""
    if address.startswith(("unix:", "unix-abstract:")):
        return True
    target = _TARGET.fullmatch(address)
    assert target
    scheme, endpoints = target.groups()
    if scheme in ("ipv4", "ipv6"):
        return all(_is_loopback_ip(_host(endpoint)) for endpoint in endpoints.split(","))
    return _host(endpoints).lower() == "localhost" or _is_loopback_ip(_host(endpoints))


def _host(endpoint: str) -> str:
    match = _HOST_AND_PORT.fullmatch(endpoint)
    return (match[1] or match[2]) if match else endpoint


def _is_loopback_ip(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return False
    if isinstance(address, ipaddress.IPv6Address):
        return not address.scope_id and (address.ipv4_mapped or address).is_loopback
    return address.is_loopback


@dataclass(frozen=True)
class Access:
    """The settings for TLS and for the bearer token."""

    tls: bool = False
    ca: PathLike | None = None
    client_cert: PathLike | None = None
    client_key: PathLike | None = None
    token: str | None = field(default=None, repr=False)
    token_file: PathLike | None = None
    allow_insecure: bool = False

    def credentials(self) -> grpc.ChannelCredentials | None:
        """The channel's TLS credentials, or None without TLS."""
        if bool(self.client_cert) != bool(self.client_key):
            raise InvalidInput("A client certificate and its key go together. Give both.", reason="INVALID_REQUEST")
        files = [_read(path) if path else None for path in (self.ca, self.client_key, self.client_cert)]
        return grpc.ssl_channel_credentials(*files) if self.tls or any(files) else None

    def metadata(self, address: str, is_encrypted: bool) -> list[tuple[str, str]]:
        """The header that carries the token, if there is a token."""
        token = self.token
        if token is None:
            token = (
                _read(self.token_file).decode("utf-8-sig", "replace")
                if self.token_file
                else os.environ.get("RECGAUGE_TOKEN", "")
            )
        if not token.strip():
            return []
        token = _TEAM.sub("", token.strip().splitlines()[0].strip())
        if not (token.isascii() and token.isprintable()):
            raise InvalidInput("A token may hold only printable ASCII characters.", reason="INVALID_REQUEST")
        if not (is_encrypted or is_loopback(address) or self.allow_insecure):
            message = f"The token would reach {address} in clear. Turn TLS on or, if a proxy adds it, allow_insecure."
            raise InvalidInput(message, reason="INVALID_REQUEST")
        return [("authorization", f"Bearer {token}")]


def _read(path: PathLike) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.", reason="UNREADABLE_FILE") from None
