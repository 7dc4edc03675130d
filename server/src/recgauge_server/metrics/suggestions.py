"""The metrics for a call that names none."""

from collections.abc import Mapping

import numpy as np

from recgauge_server.inputs.kinds import TableNeed
from recgauge_server.metrics.registry import Registry
from recgauge_server.metrics.weighting import suited_to_weights
from recgauge_server.options.scoring import ScoringOptions
from recgauge_server.tables.kinds import Kind, TableKey
from recgauge_server.tables.table import Table


def suggested(tables: Mapping[TableKey, Table], options: ScoringOptions, registry: Registry) -> list[str]:
    """The metrics that plugins suggest for the outputs that were sent, if their other tables were sent too."""
    by_kind = {key.kind: table for key, table in tables.items()}
    available = set(by_kind)
    if options.baselines and available.isdisjoint((Kind.RECOMMENDATIONS, Kind.PREDICTIONS)):
        available |= {Kind.RECOMMENDATIONS, Kind.PREDICTIONS}
    outputs = _outputs(by_kind, available)
    if options.is_impression_log and Kind.PREDICTIONS in available:
        outputs = {"lists", "impressions"}  # Scores that only order a list need not be probabilities.
    suitable = [
        metric
        for metric in registry.metrics.values()
        if metric.declaration.suggested_for & outputs
        and all(need.unless or not available.isdisjoint(need.any_of) for need in metric.needs)
    ]
    if options.weight_source:
        suitable = suited_to_weights(suitable, options.weight_source, registry)
    accuracy_first = sorted(suitable, key=lambda metric: TableNeed((Kind.TEST,)) not in metric.needs)
    return [metric.name if metric.cutoff == "none" else f"{metric.name}@10" for metric in accuracy_first]


def _outputs(by_kind: Mapping[Kind, Table], available: set[Kind]) -> set[str]:
    """Which of "lists", "ratings" and "probabilities" there are to score."""
    outputs = {"lists"} if Kind.RECOMMENDATIONS in available else set()
    rated = [by_kind[kind] for kind in (Kind.PREDICTIONS, Kind.TEST) if kind in by_kind and by_kind[kind].has("rating")]
    if Kind.PREDICTIONS in available and (rated or Kind.PREDICTIONS in by_kind):
        is_binary = bool(rated) and np.isin(rated[0]["rating"].distinct_numbers, (0, 1)).all()
        outputs.add("probabilities" if is_binary else "ratings")
    return outputs
