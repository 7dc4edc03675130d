import pytest

import recgauge
from tests.servers import running_server


@pytest.fixture(scope="package")
def locating(tmp_path_factory):
    """A client of a server that may read and write every test's folder, in small partitions."""
    flags = (f"--output-root={tmp_path_factory.getbasetemp()}", "--partition-rows=150")
    with running_server(*flags) as server, recgauge.Client(server.address) as client:
        yield client
