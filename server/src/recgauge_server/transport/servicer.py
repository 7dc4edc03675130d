"""The gRPC service, in which each call waits for its turn and is then answered, here or in a worker process."""

import functools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import grpc

from recgauge.v1 import transfer_pb2
from recgauge_server.context import Progress
from recgauge_server.transport.admission import Admission
from recgauge_server.transport.catalog import list_metrics
from recgauge_server.transport.handlers import MODULES, SERVICE, Handlers
from recgauge_server.transport.journal import Journal

Context = grpc.ServicerContext


@dataclass(frozen=True)
class AdmittedCall:
    """A call whose turn has come. Its requests are still bytes, which only the process that answers it parses."""

    method: str
    request_id: str
    requests: Iterable[bytes]
    progress: Progress
    cancel: Callable[[], object]


Answerer = Callable[[AdmittedCall], Iterator[bytes]]
"""Gives the replies to a call, or raises what it failed with."""


def in_this_process(handlers: Handlers) -> Answerer:
    return lambda call: handlers.replies(call.method, call.requests, call.progress)


@dataclass(frozen=True)
class Servicer:
    """The methods of EvaluationService."""

    handlers: Handlers
    answer: Answerer
    calls: Admission
    transfers: Admission
    """Uploads and downloads have a queue of their own, so that slow links cannot keep other callers waiting."""
    journal: Journal
    _running: dict[str, Progress] = field(default_factory=dict, init=False)

    def add_to(self, server: grpc.Server) -> None:
        methods: dict[str, grpc.RpcMethodHandler[Any, bytes]]
        methods = {name: grpc.unary_unary_rpc_method_handler(functools.partial(self._unary, name)) for name in MODULES}
        methods |= {
            "Upload": grpc.stream_unary_rpc_method_handler(self._upload),
            "Download": grpc.unary_stream_rpc_method_handler(self._download),
            "ListMetrics": grpc.unary_unary_rpc_method_handler(self._list_metrics),
            "GetProgress": grpc.unary_unary_rpc_method_handler(
                self._get_progress, transfer_pb2.GetProgressRequest.FromString
            ),
        }
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(SERVICE.full_name, methods)])

    def _unary(self, method: str, request: bytes, context: Context) -> bytes:
        return b"".join(self._replies(method, [request], context))

    def _upload(self, requests: Iterator[bytes], context: Context) -> bytes:
        return b"".join(self._replies("Upload", requests, context))

    def _download(self, request: bytes, context: Context) -> Iterator[bytes]:
        return self._replies("Download", [request], context)

    def _list_metrics(self, request: bytes, context: Context) -> bytes:
        with self.journal.entry("ListMetrics", context):
            return list_metrics(self.handlers.registry, self.handlers.store.limits).SerializeToString()

    def _get_progress(self, request: transfer_pb2.GetProgressRequest, context: Context) -> bytes:
        """How far the call with this progress id has come. It is polled, so it is neither queued nor logged."""
        progress = (request.progress_id and self._running.get(request.progress_id)) or Progress()
        reply = transfer_pb2.GetProgressResponse(stage=progress.stage, done=progress.done, total=progress.total)
        return reply.SerializeToString()

    def _replies(self, method: str, requests: Iterable[bytes], context: Context) -> Iterator[bytes]:
        """The replies to one call, which is logged, waits for its turn and publishes its progress while it runs."""
        progress = Progress(context.is_active)
        queue = self.transfers if method in ("Upload", "Download") else self.calls
        with self.journal.entry(method, context) as entry, queue.turn(entry.team, progress.checkpoint):
            progress_id = str(dict(context.invocation_metadata()).get("recgauge-progress-id", ""))
            self._running[progress_id] = progress
            try:
                yield from self.answer(AdmittedCall(method, entry.request_id, requests, progress, context.cancel))
            finally:
                self._running.pop(progress_id, None)
