"""What several checks of an experiment have in common."""

from recgauge_server.checks.experiment_views import AggregatedExperiment
from recgauge_server.results.findings import NotRun

RARE = 0.001
"""The p-value below which a check stops putting something down to chance."""


def needs_a_log(_: AggregatedExperiment) -> NotRun:
    """The result, for aggregates, of a check that looks at single users."""
    return NotRun("a log")
