"""The Compare call: one function for each design."""

import dataclasses
from collections.abc import Mapping

from recgauge_server.calls.call import Call
from recgauge_server.calls.embeddings import with_kept_lists
from recgauge_server.calls.parts import parts_of
from recgauge_server.calls.sources import Location, ScoredSource, TableSource
from recgauge_server.experiments import compare as experiments
from recgauge_server.experiments import history, interleaved, metric_validation, two_tables
from recgauge_server.experiments.plan import ExperimentPlan, Plan
from recgauge_server.offline import compare as offline
from recgauge_server.options.comparing import CompareSettings
from recgauge_server.options.experiment import ExperimentOptions
from recgauge_server.options.offline import OfflineOptions
from recgauge_server.options.scoring import ScoringOptions
from recgauge_server.policies import compare as policies
from recgauge_server.policies.options import PolicyOptions
from recgauge_server.results.comparison import Comparison
from recgauge_server.results.validation import MetricValidation
from recgauge_server.tables.batched import Stream
from recgauge_server.tables.kinds import Kind, TableKey
from recgauge_server.tables.raw import RawTable


def compare_offline(
    sources: Mapping[TableKey, ScoredSource],
    scoring: ScoringOptions,
    settings: CompareSettings,
    options: OfflineOptions,
    call: Call,
) -> Comparison:
    """Compare systems on one test set."""
    tables, scoring = parts_of(sources, scoring, call)
    result = offline.compare(tables, scoring, settings, options, call.registry, call.context)
    return dataclasses.replace(result, provenance=with_kept_lists(result.provenance, tables.heads))


def compare_logs(
    sources: Mapping[TableKey, TableSource], settings: CompareSettings, options: ExperimentOptions, call: Call
) -> Comparison:
    """Compare the groups of an experiment, from one log or from a log for each group."""
    tables = {key: call.table(key, source) for key, source in sources.items()}
    groups = [key.system for key in tables if key.system is not None]
    return experiments.compare_logs(tables, groups, settings, options, call.context)


def compare_events(
    sources: Mapping[TableKey, TableSource], settings: CompareSettings, options: ExperimentOptions, call: Call
) -> Comparison:
    """Compare the groups of an experiment, from its assignments and its events. A location is read in batches."""
    tables = {key: _streamed(key, source, settings, call) for key, source in sources.items()}
    return two_tables.compare_events(tables, settings, options, call.context)


def _streamed(key: TableKey, source: TableSource, settings: CompareSettings, call: Call) -> RawTable | Stream:
    """The table in memory or, if it is a location, as batches."""
    if not isinstance(source, Location):
        return call.table(key, source)
    dataset = call.dataset(key, source).with_fields(list(settings.columns.values()))
    return dataset.stream(call.partitions.partition_rows)


def compare_aggregates(
    source: TableSource, settings: CompareSettings, options: ExperimentOptions, call: Call
) -> Comparison:
    """Compare the groups of an experiment, from each group's count, mean and variance."""
    table = call.table(TableKey(Kind.AGGREGATES), source)
    return experiments.compare_aggregates(table, settings, options, call.context)


def compare_interleaved(source: TableSource, settings: CompareSettings, missing: str, call: Call) -> Comparison:
    """Compare two rankers, from the log of lists that were drafted from both."""
    return interleaved.compare_interleaved(call.table(TableKey(Kind.LOG), source), settings, missing, call.context)


def compare_policies(
    sources: Mapping[TableKey, TableSource], settings: CompareSettings, options: PolicyOptions, call: Call
) -> Comparison:
    """Compare policies on a log with propensities. A log at a location is read in batches, and other tables whole."""
    tables = {
        key: _streamed(key, source, settings, call) if key.kind is Kind.LOG else call.table(key, source)
        for key, source in sources.items()
    }
    return policies.compare_policies(tables, settings, options, call.context)


def plan_from_history(
    sources: Mapping[TableKey, TableSource],
    plan: ExperimentPlan,
    settings: CompareSettings,
    options: ExperimentOptions,
    call: Call,
) -> Plan:
    """Plan an experiment from past data, which are read whole."""
    tables = {key: call.table(key, source) for key, source in sources.items()}
    return history.plan_from_history(tables, plan, settings, options, call.context)


def validate_metrics(
    source: TableSource,
    candidate: Mapping[str, metric_validation.OfflineDifference],
    settings: CompareSettings,
    call: Call,
) -> MetricValidation:
    """Say how well offline metrics foretold past experiments, from a history that is read whole."""
    history = call.table(TableKey(Kind.HISTORY), source)
    return metric_validation.validate_metrics(history, candidate, settings, call.registry, call.context)
