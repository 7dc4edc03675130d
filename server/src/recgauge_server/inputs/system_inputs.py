"""One system's output in one fold, and the inputs built from it: each at most once, when first needed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

import numpy as np

from recgauge_server.arrays import parallel
from recgauge_server.arrays.grouping import Groups, compose, pick
from recgauge_server.caching import cached_property
from recgauge_server.errors import CallError, Reason
from recgauge_server.inputs.fold_data import FoldData, MissingTable
from recgauge_server.inputs.full_ranking import JoinedRanking, TopOfRanking
from recgauge_server.inputs.history import history_of
from recgauge_server.inputs.judgements import Judgements
from recgauge_server.inputs.lists import JoinedLists, OrderedLists
from recgauge_server.inputs.ordering import in_order
from recgauge_server.inputs.pairs import JoinedPairs, SourceRows, joined, self_contained
from recgauge_server.inputs.systems import System
from recgauge_server.inputs.weights import hit_weights, refuse_weights_unlike_test
from recgauge_server.statistics.units import BY_ROW, BY_USER
from recgauge_server.tables.coded import Rows
from recgauge_server.tables.kinds import TEST, TRAIN, Kind, TableKey
from recgauge_server.tables.table import Table

Value = TypeVar("Value")

_PERTURBED = {Kind.RECOMMENDATIONS: Kind.PERTURBED_RECOMMENDATIONS, Kind.PREDICTIONS: Kind.PERTURBED_PREDICTIONS}


@dataclass(frozen=True)
class ListRules:
    """The options that decide how rows become ordered lists."""

    order: str = "rank"
    ties: str = "shuffle"
    exclude_seen: bool = False


@dataclass
class SystemInputs:
    """What the metrics see of one system in one fold."""

    data: FoldData
    depth: int | None
    """The largest cut-off that any metric asks for; None if one wants whole lists."""
    system: System
    run: int | None = None
    """Which of the system's training runs this is; None if it has only one."""
    is_perturbed: bool = False
    """Whether this is the system's output after retraining on perturbed data."""
    given_lists: Rows | None = None
    """Lists to score in place of a table that was sent, as a baseline has."""
    given_pairs: JoinedPairs | None = None
    """Predictions to score in place of all that were sent: a baseline's, or those that every system made."""
    is_transient: bool = False
    """Whether the output's rows are kept here and not in `data`, so that they go when this does."""
    built_lists: dict[ListRules, OrderedLists] = field(default_factory=dict)
    _joined: dict[tuple[ListRules, float | None], JoinedLists] = field(default_factory=dict)
    _built: dict[object, Any] = field(default_factory=dict)

    def key(self, kind: Kind) -> TableKey:
        """The key of this system's recommendations, or of its predictions."""
        key = TableKey(_PERTURBED[kind] if self.is_perturbed else kind, self.system.name)
        return self.data.folds.runs.key(key, self.run)

    def sent(self, kind: Kind) -> bool:
        return self.data.has(self.key(kind))

    def _once(self, key: object, build: Callable[[], Value]) -> Value:
        if not self.is_transient:
            return self.data.once(key, build)
        if key not in self._built:
            self._built.setdefault(key, build())
        return cast(Value, self._built[key])

    def output(self, kind: Kind) -> Rows:
        key = self.key(kind)
        rows = self._once(key, lambda: self.data.read(key, keep=not self.is_transient))
        if self.run is None:
            return rows
        runs = self.data.folds.runs
        return self._once((key, self.run), lambda: rows.take(runs.places(rows.table, rows.source, self.run)))

    @property
    def recommendations(self) -> Rows:
        """The rows of this system's lists, in no particular order."""
        return self.output(Kind.RECOMMENDATIONS) if self.given_lists is None else self.given_lists

    def lists(self, rules: ListRules) -> OrderedLists:
        """The lists in order, cut at `depth`."""
        if rules not in self.built_lists:
            rows = self.recommendations
            has_list = rows.groups.sizes > 0
            if rules.exclude_seen:
                if not self.data.has(TRAIN):
                    raise MissingTable(TRAIN, "the option exclude_seen")
                rows = rows.without(history_of(self.data).seen_among(rows))
            ordered, tied = in_order(rows, self.data.coded, rules.order, rules.ties)
            kind = TopOfRanking if rows.table.raw.ranking else OrderedLists
            self.built_lists[rules] = kind(ordered, tied, self.depth, has_list)
        return self.built_lists[rules]

    def ranked_lists(self, rules: ListRules, threshold: float | None) -> JoinedLists:
        """The lists joined to the test rows whose grade reaches `threshold`."""
        if (rules, threshold) not in self._joined:
            sides = parallel.both(
                lambda: self.lists(rules), lambda: _judgements(self.data, threshold), self.data.coded.rows_in_all
            )
            full_ranks = self.key(Kind.RECOMMENDATIONS).part(Kind.FULL_RANKS)
            if not self.system.is_baseline and self.data.has(full_ranks):
                self._joined[rules, threshold] = JoinedRanking(*sides, self.data.rows(full_ranks))
            else:
                self._joined[rules, threshold] = JoinedLists(*sides)
        return self._joined[rules, threshold]

    @property
    def takes_every_row_as_relevant(self) -> bool:
        """Whether any metric so far has taken every test row as relevant, whatever its rating."""
        return any(
            threshold is None and joined.graded_by != "relevance" for (_, threshold), joined in self._joined.items()
        )

    @cached_property
    def perturbed(self) -> "SystemInputs":
        """The same system after retraining on perturbed data."""
        return SystemInputs(
            self.data, self.depth, self.system, self.run, is_perturbed=True, is_transient=self.is_transient
        )

    @property
    def pairs(self) -> JoinedPairs:
        """The predictions to score, each with its true rating."""
        return self.given_pairs or self.predicted_pairs

    @property
    def predicted_pairs(self) -> JoinedPairs:
        """All that this system predicted, whether or not the other systems did."""
        if self.system.is_baseline:
            assert self.given_pairs is not None
            return self.given_pairs
        key = self.key(Kind.PREDICTIONS)
        return self._once((JoinedPairs, key, self.run), lambda: self._read_pairs(key))

    def _read_pairs(self, key: TableKey) -> JoinedPairs:
        data = self.data
        if not data.has(key):
            raise MissingTable(key)
        table = data.coded.tables[key]
        has_ids = table.has("user") and table.has("item")
        if table.has("rating") and not (data.has(TEST) and has_ids):
            return _on_their_own(table, data, self.run)
        if not data.has(TEST):
            raise CallError(
                Reason.MISSING_TABLE,
                "predictions need the true ratings. Send this table, with the columns user, item and rating, "
                "or add a rating column to predictions.",
                table=TEST,
            )
        predictions = self.output(Kind.PREDICTIONS)
        if table.has("rating"):
            refuse_weights_unlike_test(predictions, data)
        return joined(predictions, data.rows(TEST))


def _judgements(data: FoldData, threshold: float | None) -> Judgements:
    """What is relevant to each user, with any weights of the hits."""
    if data.options.weight_source is None:
        return data.judgements(threshold)
    return data.once(
        (hit_weights, threshold), lambda: Judgements(data.rows(TEST), threshold, lambda: hit_weights(data))
    )


def _on_their_own(table: Table, data: FoldData, run: int | None) -> JoinedPairs:
    """The pairs of predictions that carry their own ratings, and so need no test table."""
    if not len(table) and not (table.raw.portion and table.raw.portion.total):
        raise CallError(Reason.EMPTY_TABLE, "it has no rows, so there is nothing to score.", table=table.name)
    has_users = table.has("user")
    groups, order = data.coded.grouped(table) if has_users else (Groups(np.arange(len(table) + 1)), None)
    if (places := data.folds.select(table, order, data.fold)) is not None:
        groups, order = groups.among(places), compose(order, places)
    if run is not None and not has_users:
        problem = "the runs' rows can be matched only by their users. Add this column."
        raise CallError(Reason.MISSING_COLUMN, problem, table=table.key, column="user")
    if (places := data.folds.runs.places(table, order, run)) is not None:
        groups, order = groups.among(places), compose(order, places)
    item = pick(data.coded.item_codes(table), order) if table.has("item") else None
    return self_contained(SourceRows(table, order), groups, item, BY_USER if has_users else BY_ROW)
