"""The Evaluate call."""

import dataclasses
from collections.abc import Mapping

from recgauge_server.calls.call import Call
from recgauge_server.calls.embeddings import with_kept_lists
from recgauge_server.calls.parts import parts_of
from recgauge_server.calls.sources import ScoredSource
from recgauge_server.offline import evaluate as offline
from recgauge_server.options.scoring import ScoringOptions
from recgauge_server.tables.kinds import TableKey


def evaluate(sources: Mapping[TableKey, ScoredSource], options: ScoringOptions, call: Call) -> offline.Evaluation:
    """One system's results, from tables that are scored in memory or in partitions."""
    tables, options = parts_of(sources, options, call)
    result = offline.evaluate(tables, options, call.registry, call.context)
    return dataclasses.replace(result, provenance=with_kept_lists(result.provenance, tables.heads))
