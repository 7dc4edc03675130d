"""What several checks of an experiment have in common."""

import numpy as np
from scipy import special

from recgauge_plugin import Floats
from recgauge_server.checks.experiment_views import AggregatedExperiment
from recgauge_server.results.findings import NotRun

RARE = 0.001
"""The p-value below which a check stops putting something down to chance."""


def needs_a_log(_: AggregatedExperiment) -> NotRun:
    """The result, for aggregates, of a check that looks at single users."""
    return NotRun("a log")


def p_of_equal_shares(count: Floats, total: Floats, other_count: Floats, other_total: Floats) -> Floats:
    """The two-sided p-value of count / total against other_count / other_total, entry by entry.

    It is the chi-squared test with Yates's correction, and 1 where a cell expects under 5, which is too few for it.
    """
    share = (count + other_count) / (total + other_total)
    is_testable = np.minimum(total, other_total) * np.minimum(share, 1 - share) >= 5
    weight = 1 / total + 1 / other_total
    gap = np.maximum(np.abs(count / total - other_count / other_total) - weight / 2, 0)
    variance = np.where(is_testable, share * (1 - share) * weight, np.inf)
    p_values: Floats = special.chdtrc(1, gap**2 / variance)
    return p_values
