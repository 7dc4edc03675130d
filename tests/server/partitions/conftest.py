from contextlib import ExitStack

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import recgauge
from recgauge_server.arrays.compiling import Kernel
from tests.server.partitions.clusters import running_cluster, with_example_plugin
from tests.servers import running_server


@pytest.fixture(scope="package")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("root")


@pytest.fixture(scope="package")
def environment(tmp_path_factory):
    return with_example_plugin(tmp_path_factory.mktemp("plugin"))


@pytest.fixture(scope="package")
def cluster(environment, tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster"), environment, environment) as running:
        running.client.run(setattr, Kernel, "allowance", 0)  # Compiled kernels, whichever test comes first.
        yield running


@pytest.fixture(scope="package")
def gauges(root, environment, cluster):
    """Clients of three servers: with one partition, with many, and with many on two Dask workers."""
    roots = (f"--data-root={root}", f"--output-root={root}")
    ways = {
        "one partition": (),
        "many partitions": ("--partition-rows=1500",),
        "cluster": ("--partition-rows=2500", f"--scheduler={cluster.address}"),
    }
    with ExitStack() as stack:
        servers = {
            way: stack.enter_context(running_server(*roots, *flags, env=environment)) for way, flags in ways.items()
        }
        yield {way: stack.enter_context(recgauge.Client(server.address)) for way, server in servers.items()}


@pytest.fixture(scope="package")
def finely(root):
    """A client of a server with tiny partitions and a low limit on bytes."""
    flags = (f"--output-root={root}", "--partition-rows=14", "--max-table-bytes=20000000")
    with running_server(*flags) as server, recgauge.Client(server.address) as client:
        yield client


@pytest.fixture(scope="package")
def located(root):
    """Writes a table as a folder of three files with small row groups, and returns its Location."""
    count = iter(range(10**6))

    def write(table):
        table, folder = pa.table(table), root / f"table-{next(count)}"
        folder.mkdir()
        for number, rows in enumerate(np.array_split(np.arange(len(table)), 3)):
            pq.write_table(table.take(rows), folder / f"part-{number}.parquet", row_group_size=400)
        return recgauge.Location(folder)

    return write
