"""Lists that the server made from embeddings: the top of each ranking, and each test item's rank among all."""

import numpy as np

from recgauge_plugin import Integers
from recgauge_server.arrays.grouping import frozen
from recgauge_server.caching import cached_property
from recgauge_server.errors import CallError, Reason
from recgauge_server.inputs.judgements import Judgements
from recgauge_server.inputs.lists import JoinedLists, OrderedLists
from recgauge_server.inputs.slots import SlotArrays
from recgauge_server.tables.coded import Rows

RANKED_ITEMS = "ranked_items"
"""The column of such lists that says how many items each one's whole ranking has."""


class TopOfRanking(OrderedLists):
    """The top of each ranking, which knows how long the whole is."""

    def lengths(self, k: int | None) -> Integers:
        if k is not None:
            return super().lengths(self._checked(k))
        self._refuse_unless(self._ordered.table.has(RANKED_ITEMS))
        return frozen(self._ordered.groups.reduce(np.maximum, self._ordered.numbers(RANKED_ITEMS), 0).astype(np.int64))

    def slots(self, k: int | None) -> SlotArrays:
        return super().slots(self._checked(k))

    def _checked(self, k: int | None) -> int | None:
        ranking = self._ordered.table.raw.ranking
        self._refuse_unless(ranking is not None and k is not None and k <= ranking.depth)
        return k

    def _refuse_unless(self, is_known: bool) -> None:
        if not is_known:
            problem = (
                "a metric reads every slot of the lists, but embeddings rank all items. Give it a cut-off, as @10."
            )
            raise CallError(Reason.INVALID_OPTION, problem, table=self._ordered.table.key)


class JoinedRanking(JoinedLists):
    """Rankings of all items, joined to what is relevant. Hits at any depth come from the test items' ranks."""

    def __init__(self, lists: OrderedLists, judgements: Judgements, full_ranks: Rows) -> None:
        super().__init__(lists, judgements)
        self._full_ranks = full_ranks

    @cached_property
    def _all_hits(self) -> SlotArrays:
        rows = self._full_ranks
        found, relevant = rows.join(self.judgements.relevant)
        groups = rows.groups.among(found)
        ranks = rows.numbers("rank")[found].astype(np.int64) if len(found) else np.empty(0, np.int64)
        order = groups.order_by(ranks)
        return self.judgements.slots(groups, ranks[order], relevant[order])
