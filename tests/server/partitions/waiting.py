"""A plugin whose metric holds a call until the test lets it go on."""

from tests.server.partitions.clusters import with_plugin

# Each task leaves its process id in a folder, and then waits until the test lets it go on.
WAITING = """
import os, pathlib, time
from recgauge_plugin import RankedLists, UserValues, hookimpl, metric

@metric(higher_is_better=True, bounds=(0.0, 1.0))
def patient_hit_rate(lists: RankedLists, folder: str) -> UserValues:
    'Hit rate, once it is let go.'
    pathlib.Path(folder, f"{os.getpid()}-{time.monotonic_ns()}.began").touch()
    while not pathlib.Path(folder, "go").exists():
        time.sleep(0.02)
    return UserValues(lists.hit_counts(None) > 0)

@hookimpl
def recgauge_metrics():
    return [patient_hit_rate]
"""


def installed(folder, version):
    """An environment in which the plugin is installed."""
    environment = with_plugin(folder, "waiting", version, "waiting")
    (folder / "waiting.py").write_text(WAITING)
    return environment
