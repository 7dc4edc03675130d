"""Bearer tokens: reading them, the teams that they belong to, and refusing a call that has none."""

import hashlib
import hmac
import os
import re
from collections.abc import Callable, Iterator
from typing import Any

import grpc

from recgauge_server.errors import CallError, Reason
from recgauge_server.serving.settings import CannotStart, Settings, read_file
from recgauge_server.transport.admission import Team
from recgauge_server.transport.journal import Journal, Metadata

_OPEN_TO_ALL = "/grpc.health.v1.Health/"
_LINE = re.compile(rb"(?!#|name=\S+\s)([!-~]+)(?:\s+name=([\w.-]{1,60})(?:\s+share=(100|[1-9]\d?)%)?)?")


def read_tokens(settings: Settings) -> dict[bytes, Team]:
    """The team of each token in --token-file and RECGAUGE_TOKEN. With no token, callers need none."""
    file = settings.token_file
    tokens = _tokens_in(read_file(file), str(file)) if file else {}
    variable = None if settings.private else os.environ.get("RECGAUGE_TOKEN")
    # An empty variable is most likely a secret that failed to load, so alone it must not leave the server open.
    if variable is not None and (variable.strip() or not tokens):
        tokens = _tokens_in(os.fsencode(variable), "RECGAUGE_TOKEN") | tokens
    return tokens


def _tokens_in(content: bytes, source: str) -> dict[bytes, Team]:
    """The tokens in `content`, one to a line. `source` names it in errors."""
    tokens: dict[bytes, Team] = {}
    teams: dict[str, Team] = {}
    for number, line in enumerate(content.removeprefix(b"\xef\xbb\xbf").splitlines(), 1):
        if not line.strip():
            continue
        if not (match := _LINE.fullmatch(line.strip())):
            raise CannotStart(
                f"{source}, line {number}: a token is printable ASCII without spaces, and there are no # comments. "
                "It may be followed by name=TEAM, and that by a share such as share=50%."
            )
        token, name, percent = match.groups(b"")
        team = Team(name.decode(), int(percent or 100))
        if teams.setdefault(team.name, team) != team:
            raise CannotStart(f"{source}, line {number}: give every token of the team {team.name} the same share.")
        if tokens.setdefault(token, team) != team:
            raise CannotStart(f"{source}, line {number}: an earlier line gives this token to another team.")
    if not tokens:
        raise CannotStart(f"{source} holds no token. Put one on each line or, to run without tokens, do not set it.")
    return tokens


class Tokens:
    """The tokens that the server knows at present."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._teams: dict[bytes, Team] = {}
        self.reload()

    def __bool__(self) -> bool:
        return bool(self._teams)

    def reload(self) -> bool:
        """Reads the tokens again, and returns whether they changed. Faulty ones raise CannotStart."""
        # Digests are of one length, so a comparison's time tells nothing of a token's.
        teams = {hashlib.sha256(token).digest(): team for token, team in read_tokens(self._settings).items()}
        known, self._teams = self._teams, teams
        return teams != known

    def team_of(self, metadata: Metadata) -> Team | None:
        """The team whose token is in a call's metadata, or None if it holds no known token."""
        scheme, _, token = str(metadata.get("authorization", "")).partition(" ")
        digest = hashlib.sha256(token.strip().encode()).digest()
        # Every token is compared, so that the time taken does not tell which one matched.
        matches = [team for known, team in self._teams.items() if hmac.compare_digest(digest, known)]
        return matches[0] if matches and scheme.lower() == "bearer" else None


class TokenGuard(grpc.ServerInterceptor):
    """An interceptor that refuses a call without a known token, before its request is read."""

    def __init__(self, tokens: Tokens, journal: Journal) -> None:
        self._tokens, self._journal = tokens, journal

    def intercept_service(self, continuation: Callable[[Any], Any], handler_call_details: Any) -> Any:
        handler = continuation(handler_call_details)
        is_open = handler_call_details.method.startswith(_OPEN_TO_ALL)
        if is_open or self._tokens.team_of(dict(handler_call_details.invocation_metadata or ())):
            return handler
        # The name of a method that does not exist is the caller's text, so it stays out of the log.
        method = handler_call_details.method.rpartition("/")[2] if handler else "unknown"

        def refuse(requests: Iterator[object], context: grpc.ServicerContext) -> Iterator[object]:
            with self._journal.entry(method, context):
                problem = "The token is missing or wrong. Send the metadata `authorization: Bearer TOKEN`."
                raise CallError(Reason.UNAUTHENTICATED, problem)

        return grpc.stream_stream_rpc_method_handler(refuse)
