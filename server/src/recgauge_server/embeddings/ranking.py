"""Ranks every item for every test list, fold by fold, and writes the result as the tables that the engine scores."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from recgauge_plugin import Floats, Integers
from recgauge_server.arrays import parallel
from recgauge_server.arrays.grouping import Groups, pick, present
from recgauge_server.embeddings.search import USERS_AT_ONCE, Pairs, Queries, Search
from recgauge_server.embeddings.vectors import Similarity, read_vectors, row_of_each_item, row_of_each_list
from recgauge_server.errors import CallError, Reason, refuse
from recgauge_server.inputs.catalog import items_in
from recgauge_server.inputs.fold_data import FoldData
from recgauge_server.inputs.folds import Folds, fold_names
from recgauge_server.inputs.full_ranking import RANKED_ITEMS
from recgauge_server.inputs.history import history_of
from recgauge_server.inputs.ordering import tie_keys
from recgauge_server.inputs.runs import TrainingRuns
from recgauge_server.inputs.split_times import read_split_times
from recgauge_server.metrics.job import Job
from recgauge_server.metrics.request import MetricRequest
from recgauge_server.options.scoring import ScoringOptions
from recgauge_server.tables.coded import CodedTables, Rows
from recgauge_server.tables.kinds import TEST, TRAIN, Kind, TableKey
from recgauge_server.tables.raw import Ranking, RawTable
from recgauge_server.tables.table import Table

Value = TypeVar("Value")
_USUAL_DEPTH = 10


@dataclass(frozen=True)
class RankingNeeds:
    """What the call's metrics need of a ranking."""

    depth: int
    needs_full_ranks: bool
    """Whether a metric has no cut-off, and so needs to know where the test items stand among all."""
    ties: str


def wanted_by(metrics: Sequence[MetricRequest], options: ScoringOptions) -> RankingNeeds:
    of_lists = [metric for metric in metrics if "ties" in metric.registered.shared_options]
    rules = {str(metric.options["ties"]) for metric in of_lists} or {"shuffle"}
    if len(rules) > 1:
        refuse("Embeddings are ranked once, so give every metric of lists the same option ties.")
    if options.repeats_normal and any(metric.options["exclude_seen"] for metric in of_lists):
        refuse("With repeats_normal, embeddings rank seen items too. Leave it out, in place of setting exclude_seen.")
    depth = max((metric.k for metric in of_lists if metric.k), default=_USUAL_DEPTH)
    return RankingNeeds(depth, any(metric.k is None for metric in of_lists), rules.pop())


def rank(
    key: TableKey, tables: Mapping[TableKey, Table], similarity: Similarity, wanted: RankingNeeds, job: Job
) -> dict[TableKey, RawTable]:
    """The lists that the embeddings under `key` stand for and, if they are wanted, the test items' full ranks.

    `tables` holds `test`, any `train`, and the embeddings' own tables.
    """
    users, items = tables[key.part(Kind.USER_VECTORS)], tables[key.part(Kind.ITEM_VECTORS)]
    limits = job.context.limits
    vectors = read_vectors(users, items, similarity, limits)
    coded = CodedTables({name: table for name, table in tables.items() if table is not users})
    folds = Folds(coded, fold_names(coded, limits), read_split_times(tables), TrainingRuns(coded, {}))
    rankers = (
        _Ranker(key, FoldData(folds, fold, job.options, job.context), users, *vectors, wanted)
        for fold in range(len(folds))
    )
    lists, full_ranks = [], []
    tested, lacking = np.zeros((2, len(coded.items)), bool)
    with threadpool_limits(1, "blas"):  # Each thread multiplies its own block, which then stays in its core's cache.
        for ranker in rankers:
            lists.append(ranker.lists())
            if wanted.needs_full_ranks:
                full_ranks.append(ranker.full_ranks())
            tested[ranker.data.rows(TEST).item] = True
            lacking |= present(ranker.data.rows(TEST).item, len(tested)) & (ranker.item_rows < 0)
            ranker.close()
    ranking = Ranking(wanted.depth, int(np.count_nonzero(tested)), int(np.count_nonzero(lacking)))
    made = {key: RawTable(pa.concat_tables(lists), ranking=ranking)}
    if full_ranks:
        made[key.part(Kind.FULL_RANKS)] = RawTable(pa.concat_tables(full_ranks))
    return made


class _Ranker:
    """One fold's test lists and candidate items, with their vectors."""

    def __init__(
        self,
        key: TableKey,
        data: FoldData,
        users: Table,
        user_vectors: Floats,
        item_vectors: Floats,
        wanted: RankingNeeds,
    ) -> None:
        self.data, self._key, self._wanted = data, key, wanted
        self.item_rows = row_of_each_item(data.coded.tables[key.part(Kind.ITEM_VECTORS)], data)
        self._items = self._candidates(item_vectors)
        self._place = np.full(len(data.coded.items), -1, np.int32)
        self._place[self._items] = np.arange(len(self._items))
        self._search = Search(item_vectors[self.item_rows[self._items]], self._tie_keys)
        rows = row_of_each_list(users, data)
        self._lists = np.flatnonzero((rows >= 0) & (data.rows(TEST).groups.sizes > 0))
        if not len(self._lists):
            problem = (
                "no test user has a vector. Give the vectors the ids that test uses, and not a model's own indices."
            )
            raise CallError(Reason.INVALID_VALUE, problem, table=users.key)
        data.limits.check("max_ranked_scores", len(self._lists) * len(self._items), table=key)
        data.limits.check("max_table_rows", len(self._lists) * min(wanted.depth, len(self._items)), table=key)
        self._user_vectors, self._vector_rows = user_vectors, rows
        self._skips_seen = data.has(TRAIN) and not data.options.repeats_normal
        seen = history_of(data).by_list if self._skips_seen else data.rows(TEST).take(np.empty(0, np.int64))
        self._excluded = self._as_pairs(seen)

    def lists(self) -> pa.Table:
        """The top of each ranking. It goes one past the depth, so that a tie across the edge shows."""
        depth = min(self._wanted.depth + 1, len(self._items))
        # Each block fills its own rows of these, so that the lists are never held twice.
        items, scores = np.empty((len(self._lists), depth), np.int32), np.empty((len(self._lists), depth))

        def fill(queries: Queries) -> Integers:
            pairs, own_scores = self._search.best(queries, depth)
            rows = slice(first := np.searchsorted(self._lists, queries.codes[0]), first + len(queries.codes))
            is_filled = np.arange(depth) < pairs.groups.sizes[:, None]
            items[rows][is_filled], scores[rows][is_filled] = self._items[pairs.item], own_scores
            return pairs.groups.sizes

        sizes = np.concatenate(self._each_block(fill))
        filled = slice(None) if (sizes == depth).all() else (np.arange(depth) < sizes[:, None]).ravel()
        columns = {"score": pa.array(scores.ravel()[filled])}
        if self._wanted.needs_full_ranks:
            columns[RANKED_ITEMS] = _repeated(
                pa.array(len(self._items) - self._excluded.groups.sizes[self._lists]), sizes
            )
        return self._table(sizes, items.ravel()[filled], columns)

    def full_ranks(self) -> pa.Table:
        """The rank of each test item that is ranked at all."""
        test = self.data.rows(TEST)
        test = test.without(test.repeated)
        targets = self._as_pairs(test.without(history_of(self.data).seen_among(test)) if self._skips_seen else test)
        ranks = self._each_block(lambda queries: self._search.ranks(queries, targets.of(queries.codes)))
        own = targets.of(self._lists)
        return self._table(own.groups.sizes, self._items[own.item], {"rank": pa.array(np.concatenate(ranks))})

    def close(self) -> None:
        """Let go of the fold's arrays. The search refers back to this, so they would wait for the garbage collector."""
        self.data.close()
        del self._search

    def _candidates(self, item_vectors: Floats) -> Integers:
        """The items to rank, longest vector first."""
        is_ranked, key = (self.item_rows >= 0) & ~self.data.is_padding, self._key.part(Kind.CANDIDATES)
        if self.data.has(key):
            if self.data.coded.tables[key].has("user"):
                problem = "candidates are the same for every user, so send items alone. Score each user's own as lists."
                raise CallError(Reason.INVALID_REQUEST, problem, table=key, column="user")
            is_ranked &= items_in(self.data, key).contains
        items = np.flatnonzero(is_ranked).astype(np.int32)
        if not len(items):
            problem = "no item is left to rank. Give the candidates and the item vectors the same ids."
            raise CallError(Reason.EMPTY_TABLE, problem, table=self._key)
        return items[np.argsort(-np.linalg.norm(item_vectors[self.item_rows[items]], axis=1), kind="stable")]

    def _as_pairs(self, rows: Rows) -> Pairs:
        """Those of some rows, grouped by list, whose items are ranked."""
        places = pick(self._place, rows.item)
        if places.min(initial=0) >= 0:
            return Pairs(rows.groups, places)
        ranked = np.flatnonzero(places >= 0)
        return Pairs(rows.groups.among(ranked), places[ranked])

    def _tie_keys(self, lists: Integers, places: Integers) -> Integers:
        items = self._items[places]
        if self._wanted.ties == "input":
            return self.item_rows[items]
        as_one_tie = Groups(np.array([0, len(self._items)]))
        if self._wanted.ties == "shuffle":
            return tie_keys("shuffle", self.data.coded, as_one_tie, lists, items)
        by_id = self.data.once(
            Search, lambda: tie_keys(self._wanted.ties, self.data.coded, as_one_tie, lists, self._items)
        )
        return by_id[places]

    def _each_block(self, work: Callable[[Queries], Value]) -> list[Value]:
        def run(start: int) -> Value:
            self.data.context.checkpoint()
            lists = self._lists[start : start + USERS_AT_ONCE]
            return work(Queries(self._user_vectors[self._vector_rows[lists]], self._excluded.of(lists), lists))

        return parallel.each(run, range(0, len(self._lists), USERS_AT_ONCE), USERS_AT_ONCE * len(self._items))

    def _table(self, sizes: Integers, items: Integers, more: Mapping[str, pa.Array]) -> pa.Table:
        """A table with this many rows for each of the fold's lists."""
        coded = self.data.coded
        users = coded.lists.spread(np.arange(len(coded.users)))[self._lists]
        columns = {"user": _repeated(coded.users.values.take(users), sizes)}
        if list_by := self.data.options.list_by:
            named = {list_by: _repeated(coded.lists.list_ids(self._lists), sizes)}
            columns = columns | named if coded.lists.are_named else named  # Sessions with no user have only that id.
        if self.data.folds.names:
            columns["fold"] = _repeated(pa.array([self.data.folds.names[self.data.fold]]), np.array([len(items)]))
        return pa.table({**columns, "item": pa.DictionaryArray.from_arrays(items, coded.items.values), **more})


def _repeated(values: pa.Array, times: Integers) -> pa.Array:
    """Each value as often as `times` says, without writing out the copies."""
    return pa.RunEndEncodedArray.from_arrays(np.cumsum(times[times > 0]), values.filter(times > 0))
