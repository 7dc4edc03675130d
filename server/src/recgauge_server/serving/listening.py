"""Where the server may listen, and binding it there."""

import ipaddress
import socket
from urllib.parse import quote

import grpc

from recgauge_server.serving.certificates import Certificates
from recgauge_server.serving.settings import CannotStart, Settings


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


def listen(server: grpc.Server, settings: Settings, certificates: Certificates) -> str:
    """Binds the server to its port or private socket, and returns the address."""

    def bind(address: str) -> int:
        try:
            if certificates:
                return server.add_secure_port(address, certificates.credentials())
            return server.add_insecure_port(address)
        except RuntimeError:
            raise CannotStart(f"Cannot listen on {address}. If another program does, choose another --port.") from None

    if settings.private:
        bind(address := f"unix:{quote(bytes(settings.private))}/socket")
        return address
    # gRPC would be content with any one of a name's addresses, so two servers could share "localhost" and a port.
    port = settings.port
    for host in _own_addresses(settings.host) or [settings.host]:
        port = bind(_joined(host, port))
    return _joined(settings.host, port)


def _joined(host: str, port: int) -> str:
    return f"[{host.strip('[]')}]:{port}" if ":" in host else f"{host}:{port}"


def _own_addresses(host: str) -> list[str]:
    """The addresses that a host's name stands for, without those that this machine lacks, as it may lack IPv6."""
    try:
        found = socket.getaddrinfo(host, 0, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return []
    usable = []
    for family, _, _, _, address in found:
        try:
            with socket.socket(family) as probe:
                probe.bind(address)
        except OSError:
            continue
        usable.append(str(address[0]))
    return list(dict.fromkeys(usable))
