import os
import subprocess
import sys
from pathlib import Path

import grpc
import pytest
from hypothesis import HealthCheck, settings

import recgauge
from recgauge.v1.service_pb2_grpc import EvaluationServiceStub
from tests.servers import running_server

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def gauge():
    with recgauge.Client.local() as client:
        yield client


@pytest.fixture(scope="session")
def server_address():
    with running_server() as server:
        yield server.address


@pytest.fixture(scope="session")
def stub(server_address):
    """The bare gRPC service, as another language sees it."""
    with grpc.insecure_channel(server_address, [("grpc.enable_http_proxy", 0)]) as channel:
        yield EvaluationServiceStub(channel)


@pytest.fixture(scope="session")
def cli(server_address):
    """Runs the command line against the shared server."""

    def run(command, *arguments, **options):
        line = [Path(sys.executable).with_name("recgauge"), command, *map(str, arguments)]
        environment = {**os.environ, "RECGAUGE_SERVER": server_address, "COLUMNS": "100"}
        return subprocess.run(line, capture_output=True, text=True, env=environment, timeout=300, **options)

    return run


@pytest.fixture(scope="session")
def data():
    """The folder of real data sets, which is not part of the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("The real data sets are not in ../shared/data")
    return folder
