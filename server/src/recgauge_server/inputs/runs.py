"""The training runs of each system: sent as a table each, or told apart by the column of `replicate_by`."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Integers
from recgauge_server.arrays.grouping import pick
from recgauge_server.errors import Reason, listed, quoted, refuse
from recgauge_server.inputs.systems import System
from recgauge_server.tables.coded import CodedTables
from recgauge_server.tables.kinds import TableKey
from recgauge_server.tables.roles import REPLICATE_BY
from recgauge_server.tables.table import Table

RunNames = Mapping[TableKey, Sequence[str]]
"""The distinct values of the `replicate_by` column, for each table that has it."""


def run_names(coded: CodedTables) -> RunNames:
    names = {}
    for key, table in coded.tables.items():
        if key.kind.traits.has_runs and table.has(REPLICATE_BY):
            column = table[REPLICATE_BY]
            codes, names[key] = column.categories
            is_missing = np.array([not name for name in names[key]], bool)[codes]
            column.refuse_rows(Reason.MISSING_VALUE, is_missing, "the run is missing", "Fill it in or drop the row.")
    return {key: _in_order(own) for key, own in names.items()}


def merged_run_names(one: RunNames, other: RunNames) -> RunNames:
    """The names of two parts of the users together."""
    return {key: _in_order({*own, *other[key]}) for key, own in one.items()}


def _in_order(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: (len(name), name))


@dataclass(frozen=True)
class TrainingRuns:
    """Says how many runs each system has, and finds each run's rows."""

    coded: CodedTables
    names: RunNames

    def count(self, system: System) -> int:
        """The number of the system's runs. Its outputs must agree on that."""
        tables = Counter(
            key.kind for key in self.coded.tables if key.kind.traits.has_runs and key.system == system.name
        )
        counts = {kind: len(self.names.get(TableKey(kind, system.name), ())) or sent for kind, sent in tables.items()}
        if len(set(counts.values())) > 1:
            each = " and ".join(f"{count} of {kind}" for kind, count in counts.items())
            refuse(f"{system.in_prose} has unequal numbers of runs: {each}. Send every output of each run.")
        named = {key.kind: own for key, own in self.names.items() if key.system == system.name}
        if len({tuple(own) for own in named.values() if len(own) > 1}) > 1:
            each = " and ".join(f"{listed(own, 5)} in {kind}" for kind, own in named.items())
            refuse(f"{system.in_prose} has the runs {each}. Give a run the same name in every output.")
        return max(counts.values(), default=1)

    def key(self, key: TableKey, run: int | None) -> TableKey:
        """The table that holds this run of an output."""
        own = key._replace(run=run)
        return own if own in self.coded.tables else key

    def places(self, table: Table, order: Integers | None, run: int | None) -> Integers | None:
        """Which of the table's rows, taken in this order, belong to the run. None if all do."""
        if run is None or table.key not in self.names:
            return None
        codes, own_names = table[REPLICATE_BY].categories
        is_wanted = np.array([name == self.names[table.key][run] for name in own_names], bool)
        return np.flatnonzero(is_wanted[pick(codes, order)])

    def describe(self, key: TableKey, run: int) -> str:
        """A run's name in a message."""
        return f"run {quoted(self.names[key][run])}" if key in self.names else f"run {run + 1}"
