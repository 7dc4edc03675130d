"""Counts each system's training runs, and refuses runs that cannot be held against each other."""

import numpy as np

from recgauge_server.errors import CallError, Reason, quoted
from recgauge_server.inputs.fold_data import FoldData
from recgauge_server.inputs.folds import Folds
from recgauge_server.inputs.system_inputs import SystemInputs
from recgauge_server.inputs.systems import System
from recgauge_server.metrics.job import Job
from recgauge_server.tables.kinds import Kind, TableKey


def run_counts(folds: Folds, job: Job) -> dict[System, int]:
    counts = {system: folds.runs.count(system) for system in job.systems}
    most = max(counts.values(), default=1)
    job.context.limits.check("max_runs", most)
    if job.options.replicate_by and most < 2:
        problem = "replicate_by names it, but it has only one value. Send two runs or more, or leave out replicate_by."
        raise CallError(Reason.INVALID_REQUEST, problem, column=job.options.replicate_by)
    return counts


def refuse_unequal_runs(data: FoldData, system: System, count: int) -> None:
    """Refuse runs that serve different users, since that difference would pass for variation in training."""
    runs = [SystemInputs(data, None, system, run) for run in range(count)]
    for kind in filter(runs[0].sent, (Kind.RECOMMENDATIONS, Kind.PREDICTIONS)):
        served = [
            (run.recommendations if kind is Kind.RECOMMENDATIONS else run.predicted_pairs).groups.sizes > 0
            for run in runs
        ]
        for number, own in enumerate(served):
            if len(differing := np.flatnonzero(own != served[0])):
                key = TableKey(kind, system.name)
                has, lacks = (number, 0) if own[differing[0]] else (0, number)
                user = quoted(data.coded.lists.user_ids(differing[:1])[0].as_py())
                problem = (
                    f"its runs cover different users: {data.folds.runs.describe(key, has)} serves {user} where "
                    f"{data.folds.runs.describe(key, lacks)} does not. Send every run's output for the same users."
                )
                raise CallError(Reason.CONFLICTING_ROWS, problem, table=key)
