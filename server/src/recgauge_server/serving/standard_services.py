"""gRPC's standard services: health and reflection."""

from concurrent.futures import ThreadPoolExecutor

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool, text_format
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection, reflection_pb2

from recgauge_server.transport.handlers import SERVICE

_REFLECTION_V1 = reflection.SERVICE_NAME.replace("v1alpha", "v1")


class Health(health.HealthServicer):  # type: ignore[misc]
    """The standard health service, on threads of its own so that no load can stall it."""

    def Check(self, request: object, context: object) -> object:
        return super().Check(request, context)

    Check.experimental_thread_pool = ThreadPoolExecutor(2)  # type: ignore[attr-defined]


def add_health(server: grpc.Server) -> Health:
    service = Health()
    service.set(SERVICE.full_name, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(service, server)
    return service


def add_reflection(server: grpc.Server) -> None:
    """Serves reflection as v1 and v1alpha. They differ only in name, and gRPC's Python package has only v1alpha."""
    old = descriptor_pb2.FileDescriptorProto.FromString(reflection_pb2.DESCRIPTOR.serialized_pb)
    renamed = text_format.Parse(text_format.MessageToString(old).replace("v1alpha", "v1"), type(old)())
    pool = descriptor_pool.Default()
    try:
        pool.FindServiceByName(_REFLECTION_V1)
    except KeyError:
        pool.Add(renamed)
    names = [reflection.SERVICE_NAME, _REFLECTION_V1]
    handler = grpc.stream_stream_rpc_method_handler(
        reflection.ReflectionServicer([SERVICE.full_name, health.SERVICE_NAME, *names]).ServerReflectionInfo,
        reflection_pb2.ServerReflectionRequest.FromString,
        reflection_pb2.ServerReflectionResponse.SerializeToString,
    )
    server.add_generic_rpc_handlers(
        [grpc.method_handlers_generic_handler(name, {"ServerReflectionInfo": handler}) for name in names]
    )
