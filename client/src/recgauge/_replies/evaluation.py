"""The reply to an evaluation of one system."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from recgauge._replies.checks import Reply
from recgauge._replies.contrasts import change, trade_off
from recgauge._replies.estimates import Counted, Curve, estimate_fields
from recgauge._replies.fairness import GroupShares, SegmentGap, group_shares, segment_gap
from recgauge._replies.fields import fields
from recgauge._replies.scalars import scalars
from recgauge._replies.segmentation import Segmentation, segmentations
from recgauge._replies.weights import WeightSummary
from recgauge.v1 import evaluate_pb2, table_pb2

Fetch = Callable[[table_pb2.Table], Mapping[str, Any]]
"""A function that returns the columns of a table in a reply, and downloads them if they are not inline."""

_MAIN_COLUMNS = ("value", "low", "high", "display", "users", "users_skipped", "users_zeroed", "rows")


@dataclass(frozen=True, kw_only=True)
class SegmentResult(Counted):
    """A metric within one `segment` of `column`, which is an entry of `segment_by`."""

    column: str
    segment: str


@dataclass(frozen=True, kw_only=True)
class MetricResult(Counted):
    """One metric's result. `options` holds every option as resolved, and `canonical` is a text that sets them all."""

    metric: str
    name: str
    k: int | None
    options: Mapping[str, str]
    canonical: str
    summary: str
    higher_is_better: bool | None
    plugin: str
    convention_caveat: str = ""
    """Why the convention's library may give another number. Empty unless the convention was not checked for it."""
    segments: Sequence[SegmentResult]
    curves: Mapping[str, Curve] = field(repr=False)
    per_user: Mapping[Any, float] | None = field(repr=False)
    """If asked for: each user's value by their id or, for a mean over named lists, each list's by (user, list)."""
    gaps: Mapping[str, SegmentGap] = field(default_factory=dict, repr=False)
    """For each column of segments: whether they differ, and the gap between the best and the worst."""
    shares: GroupShares | None = field(default=None, repr=False)
    """For a metric of exposure by group: each group's shares, by its name."""
    weights: WeightSummary | None = field(default=None, repr=False)
    """If the call has weights or propensities: how uneven those behind this value are."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Restore a pickled result. One of version 0.1 has no gaps."""
        super().__setstate__({"gaps": {}, **state})

    def __str__(self) -> str:
        return f"{self.metric} = {self.display}"


def per_user_values(message: Any, fetch: Fetch | None) -> dict[Any, float] | None:
    """The values in a message's `per_user` table, by user or by user and list. None if it has none."""
    if not fetch or not message.HasField("per_user"):
        return None
    table = fetch(message.per_user)
    ids = {name: table[name].tolist() for name in ("user", "list") if name in table}
    keys = zip(*ids.values(), strict=True) if "list" in ids else ids["user"]
    values = dict(zip(keys, table["value"].tolist(), strict=True))
    if message.per_user.upload_id:  # The id will expire, so a reply that is saved must hold the values.
        message.per_user.Clear()
        for name, texts in ids.items():
            message.per_user.columns.add(name=name, texts=texts)
        message.per_user.columns.add(name="value", numbers=values.values())
    return values


def metric_result(message: evaluate_pb2.MetricResult, fetch: Fetch | None = None) -> MetricResult:
    return MetricResult(
        **estimate_fields(message.estimate),
        **fields(message.counts, message.definition),
        metric=message.metric,
        segments=[
            SegmentResult(
                column=each.column, segment=each.segment, **estimate_fields(each.estimate), **fields(each.counts)
            )
            for each in message.segments
        ],
        curves={curve.name: Curve(**fields(curve)) for curve in message.curves},
        per_user=per_user_values(message, fetch),
        gaps={gap.column: segment_gap(gap) for gap in message.gaps},
        shares=group_shares(message.shares) if message.HasField("shares") else None,
        weights=WeightSummary(**fields(message.weights)) if message.HasField("weights") else None,
    )


def caveat_cell(result: MetricResult) -> dict[str, str]:
    """The cell that a metric's rows gain in the main table if the convention was not checked for it."""
    return {"convention_caveat": result.convention_caveat} if result.convention_caveat else {}


def records(result: MetricResult, **labels: str) -> list[dict[str, Any]]:
    """A result's rows in the main table: one for all users, then one for each segment."""
    parts: list[tuple[Counted, dict[str, str]]] = [(result, {})]
    parts += [(each, {"column": each.column, "segment": each.segment}) for each in result.segments]
    caveat = caveat_cell(result)
    return [
        {**labels, "metric": result.metric, **{name: getattr(part, name) for name in _MAIN_COLUMNS}, **place, **caveat}
        for part, place in parts
    ]


class EvaluationReply(Reply, Mapping[str, MetricResult]):
    """The data of an `Evaluation`."""

    def __init__(self, reply: evaluate_pb2.EvaluateResponse, fetch: Fetch | None = None) -> None:
        super().__init__(reply)
        self._results = {message.metric: metric_result(message, fetch) for message in reply.results}
        self.baselines = {
            system.name: {message.metric: metric_result(message) for message in system.results}
            for system in reply.baselines
        }
        """Each baseline's results by metric, if baselines were asked for."""
        self.changes = {message.metric: change(message) for message in reply.changes}
        """Each metric's change, if a perturbed output was sent."""
        self.trade_off = trade_off(reply.trade_off)

    @property
    def segmentations(self) -> dict[str, Segmentation]:
        """How each entry of `segment_by` was understood, with the edges of its bins."""
        return segmentations(self.reply.provenance)

    def __getitem__(self, metric: str) -> MetricResult:
        if metric not in self._results:
            raise KeyError(f"{metric!r} was not asked for. The results are {list(self._results)}.")
        return self._results[metric]

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def to_scalars(self, prefix: str = "") -> dict[str, float]:
        """The values and bounds as a flat dict, under names that MLflow and TensorBoard accept.

        "ndcg@10" gives ndcg_at_10, ndcg_at_10_low and ndcg_at_10_high. A number that is undefined is left out.
        """
        return scalars(self._results, prefix)

    def _records(self) -> list[dict[str, Any]]:
        if not self.baselines:
            return [record for result in self.values() for record in records(result)]
        systems = {"model": self._results, **self.baselines}
        return [row for name in systems for result in systems[name].values() for row in records(result, system=name)]
