"""Puts together what was found in partitions, which share items but no user."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recgauge_plugin import Integers
from recgauge_server.checks.facts import Facts
from recgauge_server.inputs.eligibility import Eligibility
from recgauge_server.metrics.measure import Measurement
from recgauge_server.results.provenance import TableSummary
from recgauge_server.scoring.pooling import Measurements
from recgauge_server.statistics.sample import Sample
from recgauge_server.tables.ids import Ids, code_ids
from recgauge_server.tables.kinds import TableKey


def union(several: Sequence[Ids]) -> tuple[Ids, list[Integers]]:
    """And for each, its ids' codes in the union."""
    return code_ids([ids.as_column() for ids in several])


@dataclass(frozen=True)
class Placing:
    """Where each partition's users stand among all of them."""

    codes: Sequence[Integers]
    count: int
    _placed: dict[tuple[int, ...], tuple[object, NDArray[Any]]] = dataclasses.field(default_factory=dict)

    def together(self, arrays: Sequence[NDArray[Any] | None]) -> NDArray[Any]:
        """Arrays that many metrics share stay shared."""
        key = tuple(map(id, arrays))
        if key not in self._placed:
            whole = np.zeros(self.count, np.result_type(*(array for array in arrays if array is not None)))
            for codes, array in zip(self.codes, arrays, strict=True):
                whole[codes] = 0 if array is None else array
            self._placed[key] = arrays, whole  # Holding the parts keeps their ids from being used again.
        return self._placed[key][1]

    def by_name(self, several: Sequence[Mapping[str, NDArray[Any]]]) -> dict[str, NDArray[Any]]:
        names = dict.fromkeys(name for arrays in several for name in arrays)
        return {name: self.together([arrays.get(name) for arrays in several]) for name in names}


def merged_scores(parts: Sequence[Measurements], users: Placing, rows: Callable[[], Placing]) -> Measurements:
    """`rows` places the rows of predictions that have no users."""
    scores = Measurements()
    for key in list(parts[0].measured):
        several = [part.measured.pop(key) for part in parts if key in part.measured]
        if len(several) == len(parts):
            scores.measured[key] = _measured(several, users if several[0].has_users else rows())
    for name in parts[0].facts:
        scores.facts[name] = merged_facts([part.facts[name] for part in parts], users)
    return scores


def _measured(parts: Sequence[Measurement], placing: Placing) -> Measurement:
    samples = [
        dataclasses.replace(each.sample, user=codes[each.sample.user])
        for each, codes in zip(parts, placing.codes, strict=True)
    ]
    rows, usable, zeroed = (
        placing.together([getattr(each.eligibility, name) for each in parts])
        for name in ("rows", "usable_rows", "zeroed")
    )
    eligibility = Eligibility(rows, usable, zeroed, placing.by_name([each.eligibility.details for each in parts]))
    # A partition with nobody in it may have resolved its options from nothing.
    fullest = max(range(len(parts)), key=lambda at: len(samples[at].user))
    samples.insert(0, samples.pop(fullest))
    return dataclasses.replace(parts[fullest], sample=Sample.joined(samples), eligibility=eligibility)


def merged_facts(parts: Sequence[Facts], users: Placing) -> Facts:
    facts = Facts()
    for part in parts:
        facts.absorb(dataclasses.replace(part, users={}))
    facts.users = users.by_name([part.users for part in parts])
    return facts


def merged_summaries(parts: Sequence[Sequence[TableSummary]]) -> dict[TableKey, TableSummary]:
    summaries: dict[TableKey, TableSummary] = {}
    for own in (summary for part in parts for summary in part):
        known = summaries.get(own.key, TableSummary(own.key, 0, {}, 0))
        fingerprint = (known.fingerprint + own.fingerprint) % 2**64
        summaries[own.key] = TableSummary(own.key, known.rows + own.rows, {**known.columns, **own.columns}, fingerprint)
    return summaries
