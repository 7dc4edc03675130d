"""The gaps between segments, and the shares of exposure that groups of items get."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from recgauge._replies.estimates import Estimate, estimate, estimate_fields
from recgauge._replies.fields import fields
from recgauge.v1 import fairness_pb2


@dataclass(frozen=True, kw_only=True)
class SegmentGap(Estimate):
    """The distance between the best and the worst segment of a column, with an interval that allows for picking them.

    `p_value` is of the test that all the segments are equal. If they differ, `clearest_pair` names the better and the
    worse segment of the pair that shows it most clearly.
    """

    column: str
    best: str | None
    worst: str | None
    p_value: float | None
    segments: int
    segments_left_out: int
    clearest_pair: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class GroupShare:
    """One group's shares. `excess` is `exposure` minus `relevance` or, without that, minus `catalog`."""

    group: str
    exposure: Estimate
    catalog: float
    relevance: Estimate | None
    excess: Estimate


@dataclass(frozen=True)
class GroupShares(Mapping[str, GroupShare]):
    """The shares of the largest of the `count` groups in a column of `items`, by the group's name."""

    column: str
    count: int
    _listed: Mapping[str, GroupShare]

    def __getitem__(self, group: str) -> GroupShare:
        return self._listed[group]

    def __iter__(self) -> Iterator[str]:
        return iter(self._listed)

    def __len__(self) -> int:
        return len(self._listed)


def segment_gap(message: fairness_pb2.SegmentGap) -> SegmentGap:
    own: dict[str, Any] = fields(message, but=["estimate"])
    return SegmentGap(**estimate_fields(message.estimate), **own)


def group_shares(message: fairness_pb2.GroupShares) -> GroupShares:
    listed = {
        each.group: GroupShare(
            group=each.group,
            exposure=estimate(each.exposure),
            catalog=each.catalog,
            relevance=estimate(each.relevance) if each.HasField("relevance") else None,
            excess=estimate(each.excess),
        )
        for each in message.groups
    }
    return GroupShares(message.column, message.count, listed)
