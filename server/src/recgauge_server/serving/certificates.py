"""The server's TLS certificate and the authority of its callers, which may change while it runs."""

import ssl
from typing import NamedTuple

import grpc

from recgauge_server.serving.settings import CannotStart, Settings, read_file


class _Files(NamedTuple):
    key: bytes
    chain: bytes
    authority: bytes | None


class Certificates:
    """The TLS files as they were last read whole. It is false if no TLS option is set."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._files: _Files | None = None
        self.reload()

    def __bool__(self) -> bool:
        return self._files is not None

    def reload(self) -> bool:
        """Reads the files again, and returns whether they changed. Faulty ones raise CannotStart."""
        chain, key, authority = self._settings.tls_cert, self._settings.tls_key, self._settings.tls_client_ca
        if not (chain or key or authority):
            return False
        if not (chain and key):
            raise CannotStart("TLS needs both --tls-cert and --tls-key.")
        files = _Files(read_file(key), read_file(chain), read_file(authority) if authority else None)
        if files == self._files:
            return False
        try:  # gRPC would report a bad file as a port that it cannot bind.
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(chain, key, password="")
            if authority:
                context.load_verify_locations(authority)
        except OSError as error:
            cause = getattr(error, "reason", error.strerror)
            raise CannotStart(
                f"The TLS files must be PEM, with an unencrypted key that matches the certificate ({cause})."
            ) from None
        self._files = files
        return True

    def credentials(self) -> grpc.ServerCredentials:
        """Credentials for one listening address, under which each new connection gets the latest files."""
        in_use = self._files
        assert in_use is not None

        def changed() -> grpc.ServerCertificateConfiguration | None:
            nonlocal in_use
            if self._files is None or self._files is in_use:
                return None
            in_use = self._files
            return _configuration(in_use)

        asks_callers = in_use.authority is not None
        return grpc.dynamic_ssl_server_credentials(_configuration(in_use), changed, asks_callers)  # type: ignore[arg-type]


def _configuration(files: _Files) -> grpc.ServerCertificateConfiguration:
    return grpc.ssl_server_certificate_configuration([(files.key, files.chain)], files.authority)
