"""The first pass over a log: its terms added up, in all and within each cluster.

What is kept follows the number of clusters or, for values per request, of requests. It does not follow the rows.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from recgauge_plugin import Floats, Integers
from recgauge_server.policies.keys import KeyIndex
from recgauge_server.policies.options import LOGGED
from recgauge_server.policies.weighing import Quantity, Term, Terms, WeighedRows
from recgauge_server.statistics.moments import dot

ROWS, REQUESTS, SEEN = Term(Quantity.ROWS), Term(Quantity.REQUESTS), Term(Quantity.SEEN)
_ONLY_IN_ALL = (Quantity.FILLED, Quantity.UNSUPPORTED, Quantity.CONTRADICTED, Quantity.LISTED)
_WORTH_MERGING = 2**18
_CLUSTERS_AT_ONCE = 2**18


def addends(rows: WeighedRows, is_clipped: bool) -> dict[Term, Floats]:
    """Each row's part of every sum that a value or its standard error is made from."""
    given = rows.terms
    found: dict[Term, Floats] = {ROWS: np.ones(rows.count)}
    metrics = [term.metric for term in given if term.quantity is Quantity.REWARD]
    found |= {Term(Quantity.EARNED, LOGGED, metric): given[Term(Quantity.REWARD, metric=metric)] for metric in metrics}
    if SEEN in given:
        found[SEEN] = given[SEEN]
    for policy in [term.policy for term in given if term.quantity is Quantity.WEIGHT]:
        weight = given[Term(Quantity.WEIGHT, policy)]
        kinds = {Quantity.WEIGHT: Quantity.SEEN_WEIGHT}
        if is_clipped:
            kinds[Quantity.UNCLIPPED] = Quantity.SEEN_UNCLIPPED
        for plain, seen in kinds.items():
            found[Term(plain, policy)] = given[Term(plain, policy)]
            if SEEN in given:
                found[Term(seen, policy)] = given[Term(plain, policy)] * given[SEEN]
        for metric in metrics:
            reward = given[Term(Quantity.REWARD, metric=metric)]
            found[Term(Quantity.EARNED, policy, metric)] = weight * reward
            if (expected := Term(Quantity.EXPECTED, policy, metric)) in given:
                found[expected] = given[expected]
                predicted = given[Term(Quantity.PREDICTED, policy, metric)]
                found[Term(Quantity.RESIDUAL, policy, metric)] = weight * (reward - predicted)
    return found


@dataclass(frozen=True)
class KeyedSums:
    """Sums for each of some distinct keys."""

    keys: Integers
    sums: Terms
    owners: Integers | None = None
    """If the keys are requests': the key of each one's cluster."""

    @classmethod
    def of(cls, keys: Integers, terms: Terms, owners: Integers | None = None) -> "KeyedSums":
        index, codes = KeyIndex.of(keys)

        def one_each(values: Integers) -> Integers:
            distinct = np.empty(len(index), values.dtype)
            distinct[codes] = values
            return distinct

        sums = {term: np.asarray(np.bincount(codes, values, len(index)), np.float64) for term, values in terms.items()}
        return cls(one_each(keys), sums, None if owners is None else one_each(owners))

    @classmethod
    def merged(cls, pieces: Sequence["KeyedSums"]) -> "KeyedSums":
        if len(pieces) == 1:
            return pieces[0]
        terms = {term: np.concatenate([piece.sums[term] for piece in pieces]) for term in pieces[0].sums}
        owners = [piece.owners for piece in pieces if piece.owners is not None]
        keys = np.concatenate([piece.keys for piece in pieces])
        return cls.of(keys, terms, np.concatenate(owners) if owners else None)


def _joined(held: list[KeyedSums], more: list[KeyedSums]) -> list[KeyedSums]:
    """The pieces of both, which are merged whenever the keys in hand have doubled."""
    pieces = held + more
    if pieces and sum(len(piece.keys) for piece in pieces) > 2 * len(pieces[0].keys) + _WORTH_MERGING:
        return [KeyedSums.merged(pieces)]
    return pieces


@dataclass
class Sums:
    """What is added up over the whole log, or over one segment of it."""

    totals: dict[Term, float] = field(default_factory=dict)
    squared_weights: dict[str, float] = field(default_factory=dict)
    ranges: dict[Term, tuple[float, float]] = field(default_factory=dict)
    """The least and the most of each reward, and of each policy's weights before clipping."""
    users: int = 0
    """Known once the sums are finished, and 0 if the log has none."""
    _by_cluster: list[KeyedSums] = field(default_factory=list)
    _users: list[KeyedSums] = field(default_factory=list)

    @classmethod
    def of(cls, rows: WeighedRows, is_clipped: bool, counts_users: bool) -> "Sums":
        """The sums of one batch. `counts_users` asks to keep the users, where they are not the clusters."""
        terms, sums = addends(rows, is_clipped), cls()
        sums.totals = {term: float(values.sum()) for term, values in terms.items()}
        for term, values in rows.terms.items():
            if term.quantity in _ONLY_IN_ALL:
                sums.totals[term] = float(values.sum())
            elif term.quantity in (Quantity.REWARD, Quantity.UNCLIPPED):
                sums.ranges[term] = float(values.min()), float(values.max())
            elif term.quantity is Quantity.WEIGHT:
                sums.squared_weights[term.policy] = dot(values, values)
        if rows.request is not None:
            sums._by_cluster = [KeyedSums.of(rows.request, terms, rows.cluster)]
        elif rows.cluster is not None:
            sums._by_cluster = [KeyedSums.of(rows.cluster, terms)]
        if counts_users and rows.user is not None:
            sums._users = [KeyedSums.of(rows.user, {})]
        return sums

    def add(self, other: "Sums") -> None:
        for term, total in other.totals.items():
            self.totals[term] = self.totals.get(term, 0.0) + total
        for policy, total in other.squared_weights.items():
            self.squared_weights[policy] = self.squared_weights.get(policy, 0.0) + total
        for term, (least, most) in other.ranges.items():
            known = self.ranges.get(term, (least, most))
            self.ranges[term] = min(known[0], least), max(known[1], most)
        self._by_cluster = _joined(self._by_cluster, other._by_cluster)
        self._users = _joined(self._users, other._users)

    def finish(self, clusters_are_users: bool) -> None:
        """Bring each cluster's sums together, after the last batch."""
        if self._by_cluster:
            whole = KeyedSums.merged(self._by_cluster)
            if whole.owners is not None:
                self.totals[REQUESTS] = len(whole.keys)
                whole = KeyedSums.of(whole.owners, {**whole.sums, REQUESTS: np.ones(len(whole.keys))})
            self._by_cluster = [whole]
        if self._users:
            self.users = len(KeyedSums.merged(self._users).keys)
        elif clusters_are_users:
            self.users = self.clusters

    @property
    def clusters(self) -> int:
        return len(self._by_cluster[0].keys) if self._by_cluster else int(self.totals[ROWS])

    @property
    def unlogged_share(self) -> float | None:
        """The share of the attention to the logger's lists that has no rows; None unless values are per request."""
        listed = self.totals.get(Term(Quantity.LISTED))
        return None if listed is None else max(1 - listed / self.totals[REQUESTS], 0.0)

    def by_cluster(self) -> Iterator[Terms]:
        """The clusters' sums, some clusters at a time. There are none if each row stands alone."""
        for whole in self._by_cluster:
            for start in range(0, len(whole.keys), _CLUSTERS_AT_ONCE):
                yield {term: sums[start : start + _CLUSTERS_AT_ONCE] for term, sums in whole.sums.items()}
