"""Small logs, and a way to read a reply's findings."""

import numpy as np


def log_of(**groups):
    """One row per user, from each group's outcomes."""
    group = [name for name, outcomes in groups.items() for _ in outcomes]
    return {"user": np.arange(len(group)), "group": group, "y": np.concatenate(list(groups.values())).astype(float)}


def fired(result):
    return {finding.code: finding.severity for finding in result.findings}
