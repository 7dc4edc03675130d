"""Compares the groups of an experiment that was sent as its assignments and its events."""

import dataclasses
from collections.abc import Mapping

from recgauge_server.context import CallContext
from recgauge_server.experiments.compare import compare_log, outcomes_among
from recgauge_server.inputs.joined.join import join
from recgauge_server.inputs.joined.values import EventValues
from recgauge_server.options.comparing import CompareSettings
from recgauge_server.options.experiment import ExperimentOptions
from recgauge_server.results.comparison import Comparison
from recgauge_server.results.provenance import TableSummary, summarise_batches
from recgauge_server.tables.batched import Stream, batched
from recgauge_server.tables.kinds import ASSIGNMENTS, EVENTS, TableKey
from recgauge_server.tables.raw import RawTable


def compare_events(
    given: Mapping[TableKey, RawTable | Stream],
    settings: CompareSettings,
    options: ExperimentOptions,
    context: CallContext,
) -> Comparison:
    """The comparison of the users whose window is over, on the events in their windows."""
    tables = batched(given, settings.columns, context)
    assignments, events = tables[ASSIGNMENTS], tables[EVENTS]
    values = EventValues(events)
    outcomes = outcomes_among([*events.head.headers, *values.kinds], settings, "The table of events")
    joined = join(assignments, values, outcomes, options)
    options = dataclasses.replace(options, until=options.until or joined.counts.until)

    def summaries() -> list[TableSummary]:
        assignments.head.reading |= joined.log.tables[0].reading
        return [summarise_batches(assignments), summarise_batches(events)]

    comparison = compare_log(joined.log, outcomes, summaries, settings, options, context, joined)
    return dataclasses.replace(comparison, event_counts=joined.counts)
