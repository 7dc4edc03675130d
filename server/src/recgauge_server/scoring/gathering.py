"""Shows one fold to the checks."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager

from recgauge_server.arrays.packing import each_built
from recgauge_server.checks.catalogue import Gathered, cannot_gather, gather
from recgauge_server.checks.views import ListsInFold, NumericFeatures, PredictionsInFold, SplitInFold, SystemsInFold
from recgauge_server.errors import CallError
from recgauge_server.inputs.descriptions import descriptions_of
from recgauge_server.inputs.fold_data import FoldData
from recgauge_server.inputs.kinds import list_rules
from recgauge_server.inputs.system_inputs import ListRules, SystemInputs
from recgauge_server.inputs.systems import System
from recgauge_server.inputs.train_statistics import LAST_TRAIN_TIME, POPULARITY
from recgauge_server.metrics.job import Job
from recgauge_server.metrics.measure import Measurement
from recgauge_server.tables.events import Events
from recgauge_server.tables.kinds import TEST, TRAIN, Kind
from recgauge_server.tables.table import Table

_OUTPUT_VIEWS = {Kind.RECOMMENDATIONS: ListsInFold, Kind.PREDICTIONS: PredictionsInFold}


def gather_outputs(inputs: SystemInputs, job: Job) -> Gathered:
    """The stats of every check that looks at one system's rows in a fold."""
    gathered: Gathered = {}
    for kind in filter(inputs.sent, _OUTPUT_VIEWS):
        gathered |= _of_output(kind, inputs, job)
    return gathered


def gather_fold(
    data: FoldData, systems: Sequence[SystemInputs], measured: Mapping[tuple[System, str], Measurement], job: Job
) -> Gathered:
    """The stats of every other check that looks at the rows of a fold."""
    gathered = _of_split(data)
    descriptions = descriptions_of(data)
    if headers := descriptions.columns_in_vectors:
        gathered |= gather(NumericFeatures(headers, descriptions.vectors))
    if job.is_comparison:
        lists = each_built(systems, lambda inputs: _lists(inputs, job)) if job.on_lists else []
        gathered |= gather(SystemsInFold(job, data, systems, measured, lists))
    return gathered


def _of_output(kind: Kind, inputs: SystemInputs, job: Job) -> Gathered:
    if not job.reads(kind):
        return cannot_gather(_OUTPUT_VIEWS[kind], f"a metric of {kind}", inputs.system)
    reading_it_all = job.on_lists if kind is Kind.RECOMMENDATIONS else job.on_pairs
    if reading_it_all:
        return gather(_view(kind, inputs, job), inputs.system)
    # The metrics read only part of this output, as coverage of users does. The checks read the rest, and a fault
    # there is no reason to refuse the call.
    with _not_counted_as_read(inputs.data.coded.tables.values()):
        try:
            return gather(_view(kind, inputs, job), inputs.system)
        except CallError as error:
            return cannot_gather(_OUTPUT_VIEWS[kind], f"readable {kind} ({error})", inputs.system)


def _view(kind: Kind, inputs: SystemInputs, job: Job) -> ListsInFold | PredictionsInFold:
    if kind is Kind.PREDICTIONS:
        return PredictionsInFold(inputs, inputs.predicted_pairs, job.on_pairs)
    return _lists(inputs, job)


def _lists(inputs: SystemInputs, job: Job) -> ListsInFold:
    # Metrics may order the lists by different rules. The first rules that keep seen items speak for all.
    each_rules = [list_rules(metric.options) for metric in job.on_lists]
    rules = min(each_rules, key=lambda rules: rules.exclude_seen, default=ListRules())
    return ListsInFold(inputs, inputs.lists(rules), job.on_lists)


@contextmanager
def _not_counted_as_read(tables: Collection[Table]) -> Iterator[None]:
    readings = [table.reading for table in tables]
    yield
    for table, reading in zip(tables, readings, strict=True):
        table.reading = reading


def _of_split(data: FoldData) -> Gathered:
    if missing := [str(key) for key in (TRAIN, TEST) if not data.has(key)]:
        return cannot_gather(SplitInFold, " and ".join(missing))
    train, test = (
        Events(rows.groups.owners, rows.item, data.times.get(rows.table.key), len(rows.groups))
        for rows in (data.rows(TRAIN), data.rows_by_user(TEST))
    )
    return gather(
        SplitInFold(
            data.fold,
            train,
            test,
            train_items=data.overall(POPULARITY) > 0,
            last_train_time=data.overall(LAST_TRAIN_TIME) if data.times else None,
            why_no_timestamps=data.folds.times.lacking,
            repeats_normal=data.options.repeats_normal,
        )
    )
