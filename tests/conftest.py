import compileall
import itertools
import os
import subprocess
import sys
from pathlib import Path

import grpc
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, settings

import recgauge
from recgauge.v1.service_pb2_grpc import EvaluationServiceStub
from recgauge_server.arrays.compiling import Kernel
from tests.servers import running_server

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# A process interprets its first small kernels and compiles the rest, so which test met which form would depend on
# their order. This process and every shared server use the compiled form only. test_compiling.py compares the two.
Kernel.allowance = 0

# Idle BLAS threads spin, which takes the cores from the many other processes that the tests start.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

ROOT = Path(__file__).resolve().parents[1]
SHARED_SERVER = pytest.StashKey()


def pytest_sessionstart():
    """Writes the bytecode even under PYTHONDONTWRITEBYTECODE, or every child process would compile the source again."""
    for folder in ("client", "plugins", "server"):
        compileall.compile_dir(ROOT / folder / "src", quiet=2)


def pytest_itemcollected(item):
    """Marks as slow every test that starts the command line, reads the real data sets or works in partitions."""
    if {"by_location", "cli", "data"} & set(item.fixturenames):
        item.add_marker(pytest.mark.slow)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Adds the shared server's last traceback to the report of a test that it may explain."""
    report = yield
    server = item.config.stash.get(SHARED_SERVER, None)
    if report.failed and server and server.log_path.exists():
        errors = [line for line in server.log.splitlines() if '"level": "error"' in line]
        if errors:
            report.sections.append(("The shared server's last error", errors[-1].replace("\\n", "\n")))
    return report


@pytest.fixture(scope="session")
def server_address(pytestconfig):
    with running_server("--max-queue-seconds=3600") as server:
        pytestconfig.stash[SHARED_SERVER] = server
        yield server.address


@pytest.fixture(scope="session")
def gauge(server_address):
    with recgauge.Client(server_address) as client:
        yield client


@pytest.fixture(scope="session")
def by_location(tmp_path_factory):
    """Calls a method of a server that works in several partitions, with each table of users in a Parquet file."""
    root, numbers = tmp_path_factory.mktemp("locations"), itertools.count()

    def located(table):
        path = root / f"{next(numbers)}.parquet"
        pq.write_table(pa.table(table), path)
        return recgauge.Location(path)

    def call(method, tables, **options):
        sent = dict(tables)
        for name in tables.keys() - {"items", "target_items"}:
            is_per_system = method == "compare" and name.endswith(("recommendations", "predictions"))
            table = tables[name]
            sent[name] = {key: located(each) for key, each in table.items()} if is_per_system else located(table)
        return getattr(client, method)(**sent, **options)

    flags = (f"--data-root={root}", f"--output-root={root}", "--partition-rows=1500")
    with running_server(*flags) as server, recgauge.Client(server.address) as client:
        yield call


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
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("The real data sets are not in ../shared/data")
    return folder
