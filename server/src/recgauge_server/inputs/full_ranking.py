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
"""The column of such lists that says how many items each one's whole ranking has.

It is there only if some metric has no cut-off.
"""


class TopOfRanking(OrderedLists):
    """The top of each ranking, which knows how long the whole is."""

    def lengths(self, k: int | None) -> Integers:
        if k is not None or not self._ordered.table.has(RANKED_ITEMS):
            return super().lengths(k)
        return frozen(self._ordered.groups.reduce(np.maximum, self._ordered.numbers(RANKED_ITEMS), 0).astype(np.int64))

    def slots(self, k: int | None) -> SlotArrays:
        ranking = self._ordered.table.raw.ranking
        if ranking is None or k is None or k > ranking.depth:
            problem = "a metric reads every slot of the lists, but embeddings rank all items. Give it a cut-off."
            raise CallError(Reason.INVALID_OPTION, problem, table=self._ordered.table.key)
        return super().slots(k)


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
