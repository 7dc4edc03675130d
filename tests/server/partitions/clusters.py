"""Real Dask clusters on loopback, started with Dask's own commands."""

import json
import os
import subprocess
import sys
import tomllib
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import distributed

from tests.servers import python_path, until

EXAMPLE = Path(__file__).resolve().parents[3] / "plugins" / "example"
DASK = Path(sys.executable).with_name("dask")
ON_LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
# Otherwise the first graph imports these, and on an overloaded machine that outlasts the server's patience.
PRELOADED = ("--preload", "dask.dataframe", "--preload", "recgauge_server.partitions.worker")


def with_plugin(folder, name, version, module, *paths):
    """An environment in which a distribution is installed."""
    record = folder / f"{name.replace('-', '_')}-{version}.dist-info"
    record.mkdir(parents=True)
    (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
    (record / "entry_points.txt").write_text(f"[recgauge]\nexample = {module}\n")
    return {**os.environ, "PYTHONPATH": python_path(folder, *paths)}


def with_example_plugin(folder, version=None):
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]
    (module,) = project["entry-points"]["recgauge"].values()
    return with_plugin(folder, project["name"], version or project["version"], module, EXAMPLE)


@dataclass(frozen=True)
class Cluster:
    address: str
    scheduler: subprocess.Popen
    workers: list
    client: distributed.Client

    def tasks(self):
        return self.client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))

    def queued_on_workers(self):
        """How many tasks the workers hold that they have not begun."""
        counts = self.client.run(lambda dask_worker: len(dask_worker.state.ready) + len(dask_worker.state.waiting))
        return sum(counts.values())


@contextmanager
def running_cluster(folder, *environments):
    """One worker for each environment, named worker-0 and so on."""
    folder.mkdir(exist_ok=True)
    with ExitStack() as stack, (folder / "log").open("w") as log:

        def start(*arguments, env=None):
            process = subprocess.Popen([DASK, *arguments, *ON_LOOPBACK], env=env, stdout=log, stderr=log, cwd=folder)
            stack.callback(lambda: (process.kill(), process.wait()))
            return process

        found = folder / "scheduler.json"
        scheduler = start("scheduler", "--port", "0", "--scheduler-file", found, *PRELOADED)
        address = json.loads(until(lambda: found.exists() and found.read_text().endswith("}") and found.read_text()))[
            "address"
        ]
        options = ("--no-nanny", "--nthreads", "1", "--local-directory", folder)
        workers = [
            start("worker", address, "--name", f"worker-{at}", *options, env=env) for at, env in enumerate(environments)
        ]
        client = stack.enter_context(distributed.Client(address, set_as_default=False, timeout=300))
        until(lambda: len(client.nthreads()) == len(workers))
        yield Cluster(address, scheduler, workers, client)
