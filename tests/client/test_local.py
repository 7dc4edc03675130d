"""A private server belongs to its parent alone."""

import stat
import subprocess
import sys
from pathlib import Path

import pytest

import recgauge
from tests.servers import until

pytestmark = pytest.mark.slow

PARENT = """
import sys, recgauge
gauge = recgauge.Client.local()
gauge.evaluate(test={"user": [1], "item": [1]}, recommendations={"user": [1], "item": [1]}, metrics=["mrr"])
print(*{"scipy", "pyarrow", "numba", "pandas"} & set(sys.modules))
print(gauge._connection.address.removeprefix("unix:"), flush=True)
input()
"""


def test_the_client_is_thin_and_its_server_is_private_and_dies_with_it():
    with subprocess.Popen([sys.executable, "-c", PARENT], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline().strip() == b""
        socket = Path(parent.stdout.readline().decode().strip())
        assert socket.is_socket()
        assert stat.S_IMODE(socket.parent.stat().st_mode) == 0o700
        parent.kill()
    until(lambda: not socket.parent.exists())
    assert not socket.parent.exists()


def test_a_server_that_cannot_start_says_why():
    with pytest.raises(recgauge.ServerError, match="No plugin is called"):
        recgauge.Client.local("--disable-plugin=nobody")


def test_a_closed_client_says_so(server_address):
    with recgauge.Client(server_address) as gauge:
        assert gauge.list_metrics().metrics
    with pytest.raises(recgauge.Error, match="closed"):
        gauge.list_metrics()
