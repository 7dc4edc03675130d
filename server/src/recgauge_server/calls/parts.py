"""Fetches a call's tables, and chooses whether they are scored in memory or in partitions."""

import dataclasses
from collections.abc import Mapping

from recgauge_server.calls.call import Call
from recgauge_server.calls.embeddings import with_embeddings_ranked
from recgauge_server.calls.sources import Location, ScoredSource
from recgauge_server.inputs.arrangement import arrange
from recgauge_server.inputs.kinds import SCORED_PAIRS
from recgauge_server.inputs.slices.from_test import test_columns
from recgauge_server.metrics.request import at_cutoffs, resolve_all
from recgauge_server.options.scoring import ScoringOptions
from recgauge_server.partitions.parts import InPartitions
from recgauge_server.scoring.parts import InMemory, Parts
from recgauge_server.tables.kinds import TEST, Kind, TableKey
from recgauge_server.tables.paths import with_fields
from recgauge_server.tables.raw import RawTable


def parts_of(
    given: Mapping[TableKey, ScoredSource], options: ScoringOptions, call: Call
) -> tuple[Parts, ScoringOptions]:
    """The tables, and the options with every role that they name. One location of pairs puts all in partitions."""
    if any(key.kind is Kind.RANDOM_SAMPLE for key in given):
        options = dataclasses.replace(options, has_random_sample=True)
    sources, options = with_embeddings_ranked(given, options, call)
    # A nested field that the caller names becomes a column before the rows are divided.
    named = [*options.columns.values(), *test_columns(options.segment_by)]
    named += filter(None, [options.list_by, options.weight_by, options.propensity_by])
    datasets = {
        key: call.dataset(key, source).with_fields(named)
        for key, source in sources.items()
        if isinstance(source, Location) and key.kind.traits.holds_pairs
    }
    heads = {key: RawTable(datasets[key].head) if key in datasets else call.table(key, sources[key]) for key in sources}
    heads = {key: with_fields(table, named) for key, table in heads.items()}
    rows = {key: datasets[key].rows if key in datasets else heads[key].data.num_rows for key in heads}
    arrangement = arrange(heads, rows, options, _wants_predictions(options, call), call.limits)
    for key, original in arrangement.copies.items():
        heads[key] = heads[original]
        if original in datasets:
            datasets[key] = datasets[original]
    options = dataclasses.replace(options, columns=arrangement.columns, is_impression_log=TEST in arrangement.copies)
    if not datasets:
        return InMemory(heads), options
    return InPartitions(heads, datasets, call.runner, call.partitions.partition_rows), options


def _wants_predictions(options: ScoringOptions, call: Call) -> bool:
    """Whether an impression log might have to serve as predictions too."""
    if not options.list_by:
        return False
    if not options.metrics:  # The suggested metrics include AUC, unless baselines would then have to predict ratings.
        return not options.baselines and options.trade_off is None
    call.limits.check("max_metrics", len(options.metrics))
    metrics = resolve_all(
        at_cutoffs(options.metrics, options.cutoffs[:1], call.registry), options.convention, call.registry
    )
    return any(metric.registered.first_input is SCORED_PAIRS for metric in metrics)
