"""Reads a log of what was shown, with its propensities and rewards, a batch at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Floats, Integers
from recgauge_server.caching import cached_property
from recgauge_server.errors import CallError, Reason, listed, quoted, refuse
from recgauge_server.metrics.outcomes import outcome_of
from recgauge_server.policies.keys import Keys, cluster_keys, id_keys, position_keys, positions_in, repeats
from recgauge_server.policies.options import PolicyOptions
from recgauge_server.statistics.units import Unit
from recgauge_server.tables.batched import Batched
from recgauge_server.tables.column import Column
from recgauge_server.tables.measured_column import measured_column
from recgauge_server.tables.own_roles import OwnRoles
from recgauge_server.tables.table import Table

_LEAST_PROPENSITY = 1e-30  # The square of a larger weight, times a reward, could overflow.
_NEVER_ASSUMED = "Propensities are never assumed: log the chance with which each item was shown in its position."


@dataclass(frozen=True)
class LogBatch:
    """Some rows of the log."""

    table: Table
    keys: Keys
    position: Integers | None
    propensity: Floats | None
    rewards: Mapping[str, Floats]
    cluster: Integers | None
    """The key of each row's unit of chance; None if each row is its own."""
    segments: Mapping[str, tuple[Integers, list[str]]]
    """For each entry of `segment_by`: each row's code, and the names of the codes."""


class PolicyLog:
    """The log, with its columns found. Its rows are checked as they are read."""

    def __init__(
        self, table: Batched, own: OwnRoles, metrics: Sequence[str], options: PolicyOptions, has_logger: bool
    ) -> None:
        self.table, self.metrics, self._own, self._options = table, metrics, own, options
        head = table.head
        if not len(table):
            problem = "it has no rows. Send a row for each item that was shown."
            raise CallError(Reason.EMPTY_TABLE, problem, table=head.name)
        self.roles = ["user"] if head.has("user") else []
        """Those of user, request and position that the log has."""
        for role in (*self.roles, "item"):
            _ = head[role]
        for role in ("request", "position"):
            if own.has(head, role):
                self.roles.append(role)
                own.column(head, role)
        self._has_propensity = own.has(head, "propensity") or not has_logger
        if self._has_propensity:
            own.column(head, "propensity", _NEVER_ASSUMED)
        self._check_metrics()
        for name in filter(None, (*options.segment_by, options.cluster_by)):
            self._check_beyond_control(self.by_name(head, name))

    @property
    def list_roles(self) -> list[str]:
        """The roles that together say which list a row was in."""
        return [role for role in self.roles if role != "position"]

    @property
    def unit(self) -> Unit:
        """What the intervals are over."""
        if self._options.cluster_by:
            return Unit.CLUSTER
        if "user" in self.roles:
            return Unit.USER
        return Unit.LIST if "request" in self.roles else Unit.ROW

    @cached_property
    def positions(self) -> range:
        """From the top position, which is 1 unless the log has a 0, to its last. It takes a pass over the log."""

        def ends(batch: Table) -> tuple[int, int]:
            positions = positions_in(self._own.column(batch, "position"))
            return int(positions.min()), int(positions.max())

        least, most = zip(*self.table.each(ends), strict=True)
        return range(min(*least, 1), max(most) + 1)

    def read(self, batch: Table) -> LogBatch:
        keys = {"item": id_keys(batch["item"])}
        if "user" in self.roles:
            keys["user"] = id_keys(batch["user"])
        if "request" in self.roles:
            keys["request"] = id_keys(self._own.column(batch, "request"))
        position = None
        if "position" in self.roles:
            position = positions_in(self._own.column(batch, "position"))
            keys["position"] = position_keys(position)
        if "request" in self.roles and "position" in self.roles:
            _refuse_repeated_rows(batch, Keys(len(batch), keys))
        cluster = keys.get("user", keys.get("request"))
        if self._options.cluster_by:
            cluster = cluster_keys(self.by_name(batch, self._options.cluster_by))
        return LogBatch(
            batch,
            Keys(len(batch), keys),
            position,
            _propensities(self._own.column(batch, "propensity")) if self._has_propensity else None,
            {metric: self._rewards(measured_column(batch, metric)) for metric in self.metrics},
            cluster,
            {name: self.by_name(batch, name).categories for name in self._options.segment_by},
        )

    @staticmethod
    def by_name(table: Table, name: str) -> Column:
        """The column with this header or, failing that, the one that was read for this role."""
        found = table.finder.named(name) or table.finder.named(table.read_as.get(name, name))
        return table.at(table.finder.only(found, name))

    def _rewards(self, column: Column) -> Floats:
        rewards = column.numbers_or_nan
        if self._options.missing == "zero":
            return np.nan_to_num(rewards)
        cure = "Fill it in or, if it means that nothing happened, set missing to zero."
        column.refuse_rows(Reason.MISSING_VALUE, np.isnan(rewards), "the reward is missing", cure)
        return rewards

    def _check_metrics(self) -> None:
        head = self.table.head
        if not self.metrics:
            refuse(f"Name the columns of rewards as the metrics. The log has {listed(head.headers)}.")
        for text in self.metrics:
            if (column := outcome_of(text, head.headers).column) != text:
                problem = f"{quoted(text)} is a function, but a policy is valued by the mean of a column as it is."
                raise CallError(Reason.UNSUITABLE_METRIC, f"{problem} Ask for {quoted(column)}.")
            head.note_use("rewards", measured_column(head, text).name)

    def _check_beyond_control(self, column: Column) -> None:
        """Refuse to divide the log by what the logger chose, or by what came of it."""
        head = self.table.head
        chosen = [head.read_as.get(role) for role in ("item", "propensity")]
        if self._options.position_bias:
            chosen.append(head.read_as.get("position"))  # That estimator moves rewards between positions.
        if column.name in (*chosen, *(measured_column(head, metric).name for metric in self.metrics)):
            problem = "it depends on what was shown, so it cannot divide the log. Name a column that no policy changes."
            column.refuse(Reason.INVALID_REQUEST, problem)


def _refuse_repeated_rows(batch: Table, keys: Keys) -> None:
    """Refuse an item that was logged twice in one slot, as after a join with clicks, since it would count twice."""
    problem = "the item {} has an earlier row with the same request and position"
    cure = "Keep one row for each item shown, with all its reward, and give each request an id of its own."
    batch["item"].refuse_rows(Reason.CONFLICTING_ROWS, repeats(keys.joint(keys.by_role)), problem, cure)


def _propensities(column: Column) -> Floats:
    chances = column.numbers_or_nan
    if not (chances.min() >= _LEAST_PROPENSITY and chances.max() <= 1):
        column.refuse_rows(Reason.MISSING_VALUE, np.isnan(chances), "the propensity is missing", _NEVER_ASSUMED)
        cure = "Send the chance with which the item was shown, and not a percentage, a score or a weight."
        column.refuse_rows(Reason.INVALID_VALUE, (chances <= 0) | (chances > 1), "{} is outside (0, 1]", cure)
        problem = "{} is too small to be the chance of something that happened"
        column.refuse_rows(Reason.INVALID_VALUE, chances < _LEAST_PROPENSITY, problem, cure)
    return chances
