"""Decides whether a call's evidence is small enough to be held as it is."""

from recgauge_server.inputs.folds import Folds
from recgauge_server.metrics.job import Job
from recgauge_server.tables.kinds import TEST

_FEW_ENTRIES = 2**18
_ENTRIES_PER_ROW = 4
_METRICS_WORTH_OF_INPUTS = 2  # A system's ordered lists and hits take about as much as two metrics' evidence.


def outgrows_input(folds: Folds, job: Job) -> bool:
    """Whether an entry for every list, system, training run and metric would take far more memory than the tables.

    Such a call works on one system at a time, and keeps the evidence packed. That is slower, and changes no value.
    """
    coded = folds.coded
    test_rows = len(coded.tables[TEST]) if TEST in coded.tables else 0
    per_metric = len(coded.lists) + len(job.slicers) * test_rows
    outputs = max(len(job.systems), 1) * max(map(folds.runs.count, job.systems), default=1)
    entries = per_metric * outputs * (len(job.metrics) + _METRICS_WORTH_OF_INPUTS)
    return entries > max(_FEW_ENTRIES, _ENTRIES_PER_ROW * coded.rows_in_all)
