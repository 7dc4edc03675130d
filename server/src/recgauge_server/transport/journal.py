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

from recgauge_server.errors import CallError, Reason
from recgauge_server.transport import status
from recgauge_server.transport.call import Abandoned

logger = logging.getLogger(__name__)
_request_id = contextvars.ContextVar("request_id", default="")


def _place(error: BaseException) -> str:
    """An exception's own text may hold data, such as the id in a KeyError, so it is left out."""
    return f"{type(error).__name__} at\n{''.join(traceback.format_tb(error.__traceback__))}"


def log_warning(message: object, category: type[Warning], filename: str, lineno: int, *_: object) -> None:
    """In place of `warnings.showwarning`, whose lines are not JSON and may hold data."""
    logger.warning("%s at %s, line %d", category.__name__, filename, lineno)


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.datetime.fromtimestamp(record.created, datetime.UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            "request_id": _request_id.get(),
            **getattr(record, "facts", {}),
            "traceback": _place(record.exc_info[1]) if record.exc_info and record.exc_info[1] else "",
        }
        return json.dumps({name: value for name, value in line.items() if value != ""})


@dataclass
class Journal:
    count: Callable[[str, str, float], None] = lambda method, code, seconds: None

    @contextmanager
    def entry(self, method: str, context: grpc.ServicerContext) -> Iterator[None]:
        """Nothing that a caller sent is logged: an error's message may quote ids."""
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
            logger.error("%s", _place(error))
            failure = CallError(Reason.INTERNAL, f"The server failed. Its log has the place, under {request_id}.")
        finally:
            name, seconds = (status.code_of(failure) if failure else code).name, time.monotonic() - start
            facts = {
                "method": method,
                "code": name,
                "reason": failure.reason if failure else "",
                "seconds": round(seconds, 4),
            }
            logger.info("call", extra={"facts": facts})
            self.count(method, name, seconds)
            _request_id.set("")
        if failure:
            status.abort(context, failure, request_id)
