"""A simulation takes little more memory than its tables."""

import pytest

import recgauge
from tests.servers import running_server


@pytest.mark.slow
def test_a_large_catalog_fits_in_a_few_times_its_table():
    """The table of items has about 100 bytes a row, and storing it takes a copy."""
    with running_server("--max-call-memory=480000000") as server, recgauge.Client(server.address) as gauge:
        assert len(gauge.simulate(users=2, items=2_000_000).items["item"]) == 2_000_000
