"""Servers whose log, metrics and memory a test can read."""

import json
import os
import urllib.request
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import grpc
import psutil
from grpc_health.v1 import health_pb2, health_pb2_grpc
from prometheus_client.parser import text_string_to_metric_families

from tests.servers import Server, running_server, until

# One of the two users has a hit.
TABLES = {
    "test": {"user": ["ann-4711", "bob-4712"], "item": [1, 2]},
    "recommendations": {"user": ["ann-4711", "bob-4712"], "item": [1, 3]},
}
DIRECT = [("grpc.enable_http_proxy", 0)]


def environment(**variables):
    """This process's, without any setting of recgauge but those given."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("RECGAUGE_")}
    return inherited | {name: str(value) for name, value in variables.items()}


def hit_rate(gauge, **tables):
    return gauge.evaluate(**(TABLES | tables), metrics="hit_rate")["hit_rate"].value


def health(channel, timeout=60):
    reply = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=timeout)
    return reply.ServingStatus.Name(reply.status)


def memory(process, figure):
    """In bytes: VmRSS now, VmHWM at its peak, or VmData reserved."""
    return 1024 * int(Path(f"/proc/{process.pid}/status").read_text().partition(f"{figure}:")[2].split()[0])


def family(process):
    """A shared server's processes: itself, its nursery and then its workers."""
    server = psutil.Process(process.pid)
    return [server, *server.children(recursive=True)]


def is_running(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


@dataclass(frozen=True)
class Watched(Server):
    metrics_address: str

    def channel(self):
        return grpc.insecure_channel(self.address, DIRECT)

    def lines(self, **facts):
        """The whole lines of the log that have these facts."""
        lines = map(json.loads, self.log.split("\n")[:-1])
        return [line for line in lines if facts.items() <= line.items()]

    def metric(self, name, **labels):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://{self.metrics_address}/metrics", timeout=60) as page:
            families = text_string_to_metric_families(page.read().decode())
        samples = [sample for family in families for sample in family.samples]
        return sum(each.value for each in samples if each.name == name and labels.items() <= each.labels.items())

    def wait_for(self, **present):
        """Until each queue has so many calls, working or waiting."""
        until(lambda: all(self.metric("recgauge_calls_present", queue=name) == n for name, n in present.items()))


@contextmanager
def watched_server(*flags, **variables):
    with running_server(*flags, env=environment(RECGAUGE_METRICS_PORT=0, **variables)) as server:
        yield Watched(**vars(server), metrics_address=server.process.stdout.readline().split()[-1])
