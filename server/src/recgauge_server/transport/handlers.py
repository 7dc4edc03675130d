"""Answers a call, from the bytes of its requests to the bytes of its replies.

The same code runs in a shared server's worker processes and in a private server's own process.
"""

import importlib
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass

from recgauge.v1 import service_pb2
from recgauge_server.arrays.allocator import Allocator
from recgauge_server.calls.call import Call
from recgauge_server.context import CallContext, Progress
from recgauge_server.errors import CallError, Reason, refuse
from recgauge_server.limits import MIB
from recgauge_server.metrics.registry import Registry
from recgauge_server.partitions.settings import PartitionSettings
from recgauge_server.storage.store import Store

SERVICE = service_pb2.DESCRIPTOR.services_by_name["EvaluationService"]
MODULES = {
    "Evaluate": "evaluate",
    "Compare": "compare",
    "Split": "split",
    "Simulate": "simulate",
    "Perturb": "perturb",
    "Upload": "transfer",
    "Download": "transfer",
}
"""For each RPC that does real work, the module of `transport` with a function of the RPC's name in lower case."""

_BRIEF_SECONDS = 0.01


def handler_of(method: str) -> Callable[[Any, Call], Any]:
    """The function that answers an RPC. It is imported on first use, since a private server often has one call."""
    module = importlib.import_module(f"{__package__}.{MODULES[method]}")
    handler: Callable[[Any, Call], Any] = getattr(module, method.lower())
    return handler


@dataclass(frozen=True)
class Handlers:
    """The server's metrics, cache and settings, with which any call can be answered."""

    registry: Registry
    store: Store
    partitions: PartitionSettings
    allocator: Allocator

    def replies(self, method: str, requests: Iterable[bytes], progress: Progress) -> Iterator[bytes]:
        """The replies to a call. Only Upload has several requests, and only Download several replies."""
        call = Call(self.registry, self.store, self.partitions, CallContext(self.store.limits, progress))
        rpc, start = SERVICE.methods_by_name[method], time.monotonic()
        parsed = _parsed(GetMessageClass(rpc.input_type), requests)
        try:
            answer = handler_of(method)(parsed if method == "Upload" else next(parsed), call)
            yield from map(_serialised, answer if method == "Download" else [answer])
        finally:
            if time.monotonic() - start > _BRIEF_SECONDS:
                pa.default_memory_pool().release_unused()  # Arrow would keep it for this thread's next call.
                self.allocator.give_back_excess()


def _parsed(kind: type[Message], requests: Iterable[bytes]) -> Iterator[Message]:
    for request in requests:
        try:
            message = kind.FromString(request)
        except DecodeError:
            refuse(f"The request is not a valid {kind.DESCRIPTOR.name}. Make it with the stubs of recgauge's protos.")
        yield message


def _serialised(reply: Message) -> bytes:
    """The reply's bytes, unless they are too many for a client with gRPC's default settings."""
    content = reply.SerializeToString()
    if len(content) >= 4 * MIB and reply.DESCRIPTOR.name != "DownloadResponse":
        problem = "The reply would pass gRPC's default limit of 4 MiB. Ask for fewer metrics or segments at once."
        raise CallError(Reason.LIMIT_EXCEEDED, problem)
    return content
