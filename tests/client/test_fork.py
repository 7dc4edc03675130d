"""A client that comes through a fork works, or fails at once, and its parent is unharmed."""

import json
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

# Each case is a program of its own, since the test run's process has other users of gRPC.
PRELUDE = """
import json, multiprocessing, os, signal, sys, threading
import recgauge
from recgauge._tables.sending import prepare

gauge = recgauge.Client(sys.argv[1]) if sys.argv[1] else recgauge.Client.local()

def say(value):
    print(json.dumps(value), flush=True)

def hit_rate(hits, client=gauge):
    test = {"user": [1, 2, 3, 4], "item": [7] * 4}
    lists = {"user": [1, 2, 3, 4], "item": [7] * hits + [8] * (4 - hits)}
    try:
        return client.evaluate(test=test, recommendations=lists, metrics="hit_rate")["hit_rate"].value
    except recgauge.Error as error:
        return [error.reason, str(error)]

def in_a_child(work):
    if child := os.fork():
        return say(os.waitpid(child, 0)[1])
    signal.alarm(60)  # Only to end a child that has hung.
    with gauge:
        say(work())
    sys.exit()

hit_rate(0)
"""

IDLE = """
in_a_child(lambda: hit_rate(1))
in_a_child(lambda: hit_rate(2, recgauge.Client(gauge._connection.address)))
with multiprocessing.get_context("fork").Pool(2) as pool:
    say(pool.map_async(hit_rate, range(5)).get(60))
say(hit_rate(3))
"""

BUSY = """
is_calling, may_finish = threading.Event(), threading.Event()

def pieces():
    is_calling.set()
    may_finish.wait()
    yield from (piece for piece, _ in prepare("table", {"user": [5, 6]}).pieces())

def upload():
    say(gauge.download(gauge._connection.call("Upload", pieces()).upload_id)["user"].tolist())

caller = threading.Thread(target=upload)
caller.start()
is_calling.wait()
in_a_child(lambda: hit_rate(1))
may_finish.set()
caller.join()
say(hit_rate(3))
in_a_child(lambda: hit_rate(2))
"""


@pytest.fixture(params=["shared", "private"])
def run(request, server_address):
    def output_of(program):
        command = [sys.executable, "-c", PRELUDE + program, server_address if request.param == "shared" else ""]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    return output_of


def test_an_idle_client_and_a_new_one_work_in_a_child_and_in_a_pool(run):
    assert run(IDLE) == [0.25, 0, 0.5, 0, [0, 0.25, 0.5, 0.75, 1], 0.75]


def test_a_client_forked_during_a_call_names_the_cure_and_the_parents_call_goes_on(run):
    (reason, message), *afterwards = run(BUSY)
    assert reason == "FORKED"
    assert 'get_context("spawn")' in message
    assert afterwards == [0, [5, 6], 0.75, 0.5, 0]
