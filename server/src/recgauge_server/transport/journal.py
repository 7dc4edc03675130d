"""The record of each call: a line in the log, a count for Prometheus, and on failure a status for the caller."""

import contextvars
import datetime
import json
import logging
import secrets
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import grpc

from recgauge_server.context import Abandoned
from recgauge_server.errors import CallError, Reason
from recgauge_server.transport import status

logger = logging.getLogger(__name__)
_request_id = contextvars.ContextVar("request_id", default="")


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


@dataclass
class Journal:
    """The keeper of the log and the counts of calls."""

    count: Callable[[str, str, float], None] = lambda method, code, seconds: None
    """Counts a finished call for Prometheus. By default it does nothing."""

    @contextmanager
    def entry(self, method: str, context: grpc.ServicerContext) -> Iterator[None]:
        """A context around one call, which records how it ended and turns an exception into a gRPC status.

        Nothing that the caller sent is logged, and nor is an error's message, which may quote ids.
        """
        request_id, start = secrets.token_hex(8), time.monotonic()
        _request_id.set(request_id)
        code, failure = grpc.StatusCode.CANCELLED, None
        try:
            yield
            code = grpc.StatusCode.OK
            context.set_trailing_metadata((("recgauge-request-id", request_id),))
        except (Abandoned, grpc.RpcError):
            context.abort(code, "The call was cancelled.")
        except CallError as error:
            failure = error.with_traceback(None)
            failure.__context__ = None  # The frames hold the call's tables.
        except MemoryError:
            failure = CallError(Reason.LIMIT_EXCEEDED, "The server ran out of memory. Send less, or give it more.")
        except Exception as error:
            logger.error("%s", _type_and_traceback(error))
            failure = CallError(Reason.INTERNAL, f"The server failed. Its log has the place, under {request_id}.")
        finally:
            if failure:
                code = status.code_of(failure)
            self._record(method, code, failure, time.monotonic() - start)
            _request_id.set("")
        if failure:
            status.abort(context, failure, request_id)

    def _record(self, method: str, code: grpc.StatusCode, failure: CallError | None, seconds: float) -> None:
        reason = failure.reason if failure else ""
        facts = {"method": method, "code": code.name, "reason": reason, "seconds": round(seconds, 4)}
        logger.info("call", extra={"facts": facts})
        self.count(method, code.name, seconds)
