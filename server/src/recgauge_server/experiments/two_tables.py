"""Compares the groups of an experiment that was sent as its assignments and its events."""

from collections.abc import Mapping

from recgauge_server.context import CallContext
from recgauge_server.experiments.compare import compare_log, outcomes_among
from recgauge_server.inputs.joined.log import join
from recgauge_server.options.comparing import CompareSettings
from recgauge_server.options.experiment import ExperimentOptions
from recgauge_server.results.comparison import Comparison
from recgauge_server.results.provenance import TableSummary, merged_summaries, summarise_tables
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
    outcomes = outcomes_among(tables[EVENTS].head.headers, settings, "The table of events")
    log = join(tables[ASSIGNMENTS], tables[EVENTS], options, context.limits)

    def summaries() -> list[TableSummary]:
        tables[ASSIGNMENTS].head.reading |= log.tables[0].reading
        each = [summarise_tables({key: batch}) for key, table in tables.items() for batch in table]
        return list(merged_summaries(each).values())

    return compare_log(log, outcomes, summaries, settings, options, context)
