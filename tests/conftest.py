import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import recgauge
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
def data():
    """The folder of real data sets, which is not part of the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("The real data sets are not in ../shared/data")
    return folder
