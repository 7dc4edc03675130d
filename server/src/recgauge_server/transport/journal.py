"""The record of each call: a line in the log, a count for Prometheus, and on failure a status for the caller."""

import contextvars
import datetime
import json
import logging
import re
import secrets
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import grpc

from recgauge_server.context import Abandoned
from recgauge_server.errors import CallError, Reason
from recgauge_server.transport import status
from recgauge_server.transport.admission import Team

logger = logging.getLogger(__name__)
_request_id = contextvars.ContextVar("request_id", default="")
_TRACEPARENT = re.compile(r"[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}")

Metadata = Mapping[str, str | bytes]


def _type_and_traceback(error: BaseException) -> str:
    """An exception's type and traceback. Its text is left out, since it may hold data, as a KeyError's does."""
    return f"{type(error).__name__} at\n{''.join(traceback.format_tb(error.__traceback__))}"


def log_warning(message: object, category: type[Warning], filename: str, lineno: int, *_: object) -> None:
    """Logs a warning's type and place. It replaces `warnings.showwarning`, whose lines may hold data."""
    logger.warning("%s at %s, line %d", category.__name__, filename, lineno)


class JsonLines(logging.Formatter):
    """A log formatter that writes each record as one line of JSON, with the id of its request."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.datetime.fromtimestamp(record.created, datetime.UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            "request_id": _request_id.get(),
            **getattr(record, "facts", {}),
        }
        if record.exc_info and record.exc_info[1]:
            line["traceback"] = _type_and_traceback(record.exc_info[1])
        return json.dumps({name: value for name, value in line.items() if value != ""})


@contextmanager
def logging_under(request_id: str) -> Iterator[None]:
    """A context in which each line of the log has this request's id."""
    _request_id.set(request_id)
    try:
        yield
    finally:
        _request_id.set("")


def for_the_caller(error: Exception) -> CallError | Abandoned:
    """What a call that raised this exception failed with. An unexpected one is logged, and its text kept back."""
    if isinstance(error, Abandoned | grpc.RpcError):
        return Abandoned()
    if isinstance(error, CallError):
        error.__context__ = None
        return error.with_traceback(None)  # The frames hold the call's tables.
    if isinstance(error, MemoryError):
        return CallError(Reason.LIMIT_EXCEEDED, "The server ran out of memory. Send less, or give it more.")
    logger.error("%s", _type_and_traceback(error))
    return CallError(Reason.INTERNAL, f"The server failed. Its log has the place, under {_request_id.get()}.")


@dataclass(frozen=True)
class Entry:
    """Which call it is, and whose."""

    method: str
    request_id: str
    team: Team
    traceparent: str
    start: float


@dataclass
class Journal:
    """The keeper of the log and the counts of calls."""

    team_of: Callable[[Metadata], Team | None]
    count: Callable[[str, str, str, float], None] = lambda method, code, team, seconds: None
    """Counts a finished call for Prometheus. By default it does nothing."""

    @contextmanager
    def entry(self, method: str, context: grpc.ServicerContext) -> Iterator[Entry]:
        """A context around one call, which records how it ended and turns an exception into a gRPC status.

        Nothing that the caller sent is logged but a well-formed `traceparent`. Nor is an error's message, which may
        quote ids.
        """
        metadata = dict(context.invocation_metadata())
        trace = _TRACEPARENT.fullmatch(str(metadata.get("traceparent", "")))
        team = self.team_of(metadata) or Team()
        entry = Entry(method, secrets.token_hex(8), team, trace[0] if trace else "", time.monotonic())
        failure: CallError | Abandoned | None = Abandoned()  # A download that is dropped ends with no exception.
        with logging_under(entry.request_id):
            try:
                yield entry
                failure = None
            except Exception as error:
                failure = for_the_caller(error)
            finally:
                self._record(entry, failure)
        if isinstance(failure, CallError):
            status.abort(context, failure, entry.request_id)
        if failure:
            context.abort(grpc.StatusCode.CANCELLED, "The call was cancelled.")
        context.set_trailing_metadata((("recgauge-request-id", entry.request_id),))

    def _record(self, entry: Entry, failure: CallError | Abandoned | None) -> None:
        seconds, reason = time.monotonic() - entry.start, ""
        code = grpc.StatusCode.CANCELLED if failure else grpc.StatusCode.OK
        if isinstance(failure, CallError):
            code, reason = status.code_of(failure), failure.reason
        facts = {"method": entry.method, "code": code.name, "reason": reason, "seconds": round(seconds, 4)}
        logger.info("call", extra={"facts": facts | {"team": entry.team.name, "traceparent": entry.traceparent}})
        self.count(entry.method, code.name, entry.team.name, seconds)
