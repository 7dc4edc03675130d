"""How a failure reaches the caller: a status code, a message, and the same facts for programs."""

from typing import NoReturn

import grpc
from google.rpc import error_details_pb2, status_pb2

from recgauge.v1.error_pb2 import ErrorDetail
from recgauge_server.errors import CallError, Reason

_CODES = {
    Reason.UPLOAD_NOT_FOUND: grpc.StatusCode.NOT_FOUND,
    Reason.LIMIT_EXCEEDED: grpc.StatusCode.RESOURCE_EXHAUSTED,
    Reason.UNAUTHENTICATED: grpc.StatusCode.UNAUTHENTICATED,
    Reason.UNAVAILABLE: grpc.StatusCode.UNAVAILABLE,
    Reason.LOCATION_NOT_ALLOWED: grpc.StatusCode.PERMISSION_DENIED,
    Reason.CLUSTER_UNAVAILABLE: grpc.StatusCode.UNAVAILABLE,
    Reason.WORKER_MISMATCH: grpc.StatusCode.FAILED_PRECONDITION,
    Reason.OVERLOADED: grpc.StatusCode.RESOURCE_EXHAUSTED,
    Reason.STALLED: grpc.StatusCode.DEADLINE_EXCEEDED,
    Reason.STORAGE_FULL: grpc.StatusCode.RESOURCE_EXHAUSTED,
    Reason.PLUGIN_FAILED: grpc.StatusCode.INTERNAL,
    Reason.INTERNAL: grpc.StatusCode.INTERNAL,
}
# Trailers past about 8 KB are dropped at random. The message is in them twice, once percent-encoded.
_LONGEST_MESSAGE = 1200
_LONGEST_NAME = 200
_RETRY_MILLISECONDS = 1000


def code_of(error: CallError) -> grpc.StatusCode:
    """The gRPC status code for an error: INVALID_ARGUMENT, unless its reason has another."""
    return _CODES.get(error.reason, grpc.StatusCode.INVALID_ARGUMENT)


def abort(context: grpc.ServicerContext, error: CallError, request_id: str) -> NoReturn:
    """Ends the call with an error's code and message, and with its reason and place in the trailers."""
    code, message = code_of(error), _shortened(str(error), _LONGEST_MESSAGE)
    detail = ErrorDetail(
        reason=error.reason,
        table=_shortened(error.table, _LONGEST_NAME),
        column=_shortened(error.column, _LONGEST_NAME),
        row=error.row,
        request_id=request_id,
    )
    facts = {field.name: str(value) for field, value in detail.ListFields() if field.name != "reason"}
    status = status_pb2.Status(code=code.value[0], message=message)
    status.details.add().Pack(
        error_details_pb2.ErrorInfo(reason=detail.reason, domain="recgauge", metadata=facts), deterministic=True
    )
    trailers: list[tuple[str, str | bytes]] = [
        ("recgauge-reason", detail.reason),
        ("recgauge-request-id", request_id),
        ("recgauge-error-bin", detail.SerializeToString()),
    ]
    if error.reason == Reason.OVERLOADED:
        status.details.add().Pack(error_details_pb2.RetryInfo(retry_delay={"seconds": _RETRY_MILLISECONDS // 1000}))
        trailers.append(("grpc-retry-pushback-ms", str(_RETRY_MILLISECONDS)))
    context.set_trailing_metadata((*trailers, ("grpc-status-details-bin", status.SerializeToString())))
    context.abort(code, message)


def _shortened(text: str, most_bytes: int) -> str:
    """The text's first `most_bytes` bytes of UTF-8, followed by dots if there were more."""
    encoded = text.encode(errors="replace")
    return encoded[:most_bytes].decode(errors="ignore") + ("..." if len(encoded) > most_bytes else "")
