"""A plugin whose metrics hang, crash and eat memory, for the tests of workers and for the load test."""

from tests.server.metrics.test_plugins import install

SOURCE = '''
import ctypes, os, pathlib, subprocess, sys, time
import numpy as np
from recgauge_plugin import RankedLists, UserValues, hookimpl, metric

kept = []

def began():
    (pathlib.Path(__file__).parent / "began" / str(os.getpid())).touch()

@metric(higher_is_better=True)
def looping(lists: RankedLists) -> UserValues:
    """Never ends, and never lets another thread of its process run."""
    began()
    ctypes.PyDLL(None).sleep(100_000)

@metric(higher_is_better=True)
def crashing(lists: RankedLists) -> UserValues:
    """Reads the address 0."""
    ctypes.string_at(0)

@metric(higher_is_better=True)
def exiting(lists: RankedLists) -> UserValues:
    """Ends its process, and leaves a child that holds all its files."""
    if not os.fork():
        began()
        time.sleep(100_000)
    while not os.listdir(pathlib.Path(__file__).parent / "began"):
        time.sleep(0.01)
    os._exit(3)

@metric(higher_is_better=True)
def greedy(lists: RankedLists) -> UserValues:
    """Takes up to 2 GB, and then waits."""
    eaten = [np.ones(2**20) for _ in range(250)]
    time.sleep(100_000)

@metric(higher_is_better=True)
def leaking(lists: RankedLists) -> UserValues:
    """Keeps 40 MB for ever, and scores every list by the id of its process."""
    kept.append(np.ones(5_000_000))
    return UserValues(0.0 * lists.hit_counts(None) + os.getpid())

@metric(higher_is_better=True)
def hungry(lists: RankedLists) -> UserValues:
    """Holds 364 MB for a moment, and scores every list by the id of its process."""
    eaten = np.ones(45_500_000)
    time.sleep(0.2)
    return UserValues(0.0 * lists.hit_counts(None) + os.getpid())

@hookimpl
def recgauge_metrics():
    return [looping, crashing, exiting, greedy, leaking, hungry]
'''


def install_unruly(folder):
    """Installs it in a folder. The folder "began" in it gets a file for each process that hangs."""
    install(folder, "unruly-metrics", SOURCE)
    (folder / "began").mkdir()
