"""Runs a metric in the server's own engine, which is imported only when a check runs."""

import functools
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from recgauge_plugin.declaration import Metric, OptionValue
from recgauge_plugin.testing.samples import Tables

Figures = dict[str, float | None]
"""The value, its interval and the number of users whom the metric itself scored, by name."""


class Refused(Exception):
    """The data or options do not suit the metric, and a caller would be told so."""


class Faulty(Exception):
    """The metric broke the contract. If it raised, that exception is the cause."""


@dataclass(frozen=True)
class Trial:
    """A metric under test, with the cut-off and options to run it with."""

    metric: Metric
    k: int
    options: Mapping[str, OptionValue]

    def run(self, tables: Tables, partitions: int = 1, times: int = 1) -> Figures:
        """Evaluate the metric on these tables, and return its figures.

        With several `partitions`, the metric sees some of the users at a time, and its evidence is merged. With several
        `times`, it runs that often on the same inputs, and the last result is returned.
        """
        import pyarrow as pa

        from recgauge_server.context import CallContext, Progress
        from recgauge_server.errors import CallError, Reason
        from recgauge_server.metrics.registry import Registry, read_declaration
        from recgauge_server.offline.evaluate import evaluate
        from recgauge_server.options.scoring import ScoringOptions
        from recgauge_server.options.typed import spell
        from recgauge_server.partitions.parts import InPartitions
        from recgauge_server.partitions.runner import LocalRunner
        from recgauge_server.scoring.parts import InMemory, Parts
        from recgauge_server.tables.kinds import Kind, TableKey
        from recgauge_server.tables.raw import RawTable

        try:
            offered = read_declaration(self.metric, "", "under test")
        except (TypeError, ValueError, NameError) as error:
            raise Faulty(f"A server would not load it: {error}") from None
        options = ",".join(f"{name}={spell(value)}" for name, value in self.options.items())
        text = f"{offered.name}({options})" + ("" if offered.cutoff == "none" else f"@{self.k}")
        texts = [text + " " * time for time in range(times)]
        raw = {TableKey(Kind(name)): RawTable(pa.table(columns)) for name, columns in tables.items()}
        parts: Parts = InMemory(raw)
        if partitions > 1:
            rows = sum(table.data.num_rows for table in raw.values())
            start = functools.partial(LocalRunner, Path(tempfile.gettempdir()), 1, Progress())
            parts = InPartitions(raw, {}, start, rows // partitions)
        try:
            *_, result = evaluate(
                parts, ScoringOptions(texts), Registry({offered.name: offered}, {}), CallContext()
            ).results
        except CallError as error:
            if error.reason != Reason.PLUGIN_FAILED:
                raise Refused(str(error)) from None
            raise Faulty(str(error).replace("The server's log has the traceback.", "").strip()) from error.__context__
        estimate, users = result.estimate, result.counts.users - result.counts.users_zeroed
        return {"value": estimate.value, "low": estimate.low, "high": estimate.high, "users": users}
