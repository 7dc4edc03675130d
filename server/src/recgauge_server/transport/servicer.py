"""The gRPC service, in which each call waits for its turn and then goes to its handler."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

import grpc
import pyarrow as pa
from google.protobuf.message import Message

from recgauge.v1 import (
    compare_pb2,
    evaluate_pb2,
    metric_pb2,
    perturb_pb2,
    service_pb2_grpc,
    simulate_pb2,
    split_pb2,
    transfer_pb2,
)
from recgauge_server.calls.call import Call
from recgauge_server.context import CallContext, Progress
from recgauge_server.errors import CallError, Reason
from recgauge_server.limits import MIB
from recgauge_server.metrics.registry import Registry
from recgauge_server.partitions.settings import PartitionSettings
from recgauge_server.storage.store import Store
from recgauge_server.transport import transfer
from recgauge_server.transport.admission import Admission
from recgauge_server.transport.catalog import list_metrics
from recgauge_server.transport.evaluate import evaluate
from recgauge_server.transport.journal import Journal

Reply = TypeVar("Reply", bound=Message)
Context = grpc.ServicerContext
_BRIEF_SECONDS = 0.01


@dataclass(frozen=True)
class Servicer(service_pb2_grpc.EvaluationServiceServicer):
    """The methods of EvaluationService.

    A local server usually answers one call, so most methods import their handler on first use, to start sooner.
    """

    registry: Registry
    store: Store
    calls: Admission
    transfers: Admission
    """Uploads and downloads have a queue of their own, so that slow links cannot keep other callers waiting."""
    journal: Journal
    partitions: PartitionSettings
    _running: dict[str, Progress] = field(default_factory=dict, init=False)

    def Evaluate(self, request: evaluate_pb2.EvaluateRequest, context: Context) -> evaluate_pb2.EvaluateResponse:
        with self._serving("Evaluate", context) as call:
            return _checked_size(evaluate(request, call))

    def Compare(self, request: compare_pb2.CompareRequest, context: Context) -> compare_pb2.CompareResponse:
        from recgauge_server.transport.compare import compare

        with self._serving("Compare", context) as call:
            return _checked_size(compare(request, call))

    def Split(self, request: split_pb2.SplitRequest, context: Context) -> split_pb2.SplitResponse:
        from recgauge_server.transport.split import split

        with self._serving("Split", context) as call:
            return _checked_size(split(request, call))

    def Simulate(self, request: simulate_pb2.SimulateRequest, context: Context) -> simulate_pb2.SimulateResponse:
        from recgauge_server.transport.simulate import simulate

        with self._serving("Simulate", context) as call:
            return _checked_size(simulate(request, call))

    def Perturb(self, request: perturb_pb2.PerturbRequest, context: Context) -> perturb_pb2.PerturbResponse:
        from recgauge_server.transport.perturb import perturb

        with self._serving("Perturb", context) as call:
            return _checked_size(perturb(request, call))

    def ListMetrics(self, request: metric_pb2.ListMetricsRequest, context: Context) -> metric_pb2.ListMetricsResponse:
        with self.journal.entry("ListMetrics", context):
            return list_metrics(self.registry, self.store.limits)

    def Upload(
        self, request_iterator: Iterator[transfer_pb2.UploadRequest], context: Context
    ) -> transfer_pb2.UploadResponse:
        with self._serving("Upload", context) as call:
            return transfer.upload(request_iterator, call)

    def Download(
        self, request: transfer_pb2.DownloadRequest, context: Context
    ) -> Iterator[transfer_pb2.DownloadResponse]:
        with self._serving("Download", context) as call:
            yield from transfer.download(request, call)

    def GetProgress(
        self, request: transfer_pb2.GetProgressRequest, context: Context
    ) -> transfer_pb2.GetProgressResponse:
        """How far the call with this progress id has come. It is polled, so it is neither queued nor logged."""
        if request.progress_id and (progress := self._running.get(request.progress_id)):
            return transfer_pb2.GetProgressResponse(stage=progress.stage, done=progress.done, total=progress.total)
        return transfer_pb2.GetProgressResponse()

    @contextmanager
    def _serving(self, method: str, context: Context) -> Iterator[Call]:
        """A context that logs one call, waits for its turn and publishes its progress while it runs."""
        progress = Progress(context.is_active)
        call = Call(self.registry, self.store, self.partitions, CallContext(self.store.limits, progress))
        queue = self.transfers if method in ("Upload", "Download") else self.calls
        with self.journal.entry(method, context), queue.turn(progress.checkpoint):
            progress_id = str(dict(context.invocation_metadata()).get("recgauge-progress-id", ""))
            self._running[progress_id], start = progress, time.monotonic()
            try:
                yield call
            finally:
                self._running.pop(progress_id, None)
                # Arrow keeps freed memory for each thread, and over time every one of gRPC's threads takes a call.
                if time.monotonic() - start > _BRIEF_SECONDS:
                    pa.default_memory_pool().release_unused()


def _checked_size(reply: Reply) -> Reply:
    """The reply, unless it is too large for a client with gRPC's default settings, in which case it is refused."""
    if reply.ByteSize() >= 4 * MIB:
        problem = "The reply would pass gRPC's default limit of 4 MiB. Ask for fewer metrics or segments at once."
        raise CallError(Reason.LIMIT_EXCEEDED, problem)
    return reply
