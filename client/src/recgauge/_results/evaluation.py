"""The result of `Client.evaluate`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from recgauge._results.checks import Result
from recgauge._results.contrasts import change, trade_off
from recgauge._results.estimates import Counted, Curve
from recgauge._results.fields import fields
from recgauge.v1 import evaluate_pb2, table_pb2

if TYPE_CHECKING:
    from recgauge._show.blocks import Block

Fetch = Callable[[table_pb2.Table], Mapping[str, Any]]

_RECORDED = ("value", "low", "high", "display", "users", "users_skipped", "users_zeroed", "rows")


@dataclass(frozen=True, kw_only=True)
class SegmentResult(Counted):
    """A metric among the users who have the value `segment` in `column`."""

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
    segments: Sequence[SegmentResult]
    curves: Mapping[str, Curve] = field(repr=False)
    per_user: Mapping[str, float] | None = field(repr=False)

    def __str__(self) -> str:
        return f"{self.metric} = {self.display}"


def metric_result(message: evaluate_pb2.MetricResult, fetch: Fetch | None = None) -> MetricResult:
    per_user = None
    if fetch and message.HasField("per_user"):
        table = fetch(message.per_user)
        per_user = dict(zip(table["user"].tolist(), table["value"].tolist(), strict=True))
        if message.per_user.upload_id:  # In a saved reply, an id would soon mean nothing.
            message.per_user.Clear()
            message.per_user.columns.add(name="user", texts=per_user.keys())
            message.per_user.columns.add(name="value", numbers=per_user.values())
    return MetricResult(
        **fields(message.estimate, message.counts, message.definition),
        metric=message.metric,
        segments=[
            SegmentResult(column=each.column, segment=each.segment, **fields(each.estimate, each.counts))
            for each in message.segments
        ],
        curves={curve.name: Curve(**fields(curve)) for curve in message.curves},
        per_user=per_user,
    )


def records(result: MetricResult, **labels: str) -> list[dict[str, Any]]:
    """A row for the whole, then one for each segment."""
    parts: list[tuple[Counted, dict[str, str]]] = [(result, {})]
    parts += [(each, {"column": each.column, "segment": each.segment}) for each in result.segments]
    return [
        {**labels, "metric": result.metric, **{name: getattr(part, name) for name in _RECORDED}, **place}
        for part, place in parts
    ]


class Evaluation(Result, Mapping[str, MetricResult]):
    """Each metric's result, under the text that it was asked for by."""

    def __init__(self, reply: evaluate_pb2.EvaluateResponse, fetch: Fetch | None = None) -> None:
        super().__init__(reply)
        self._results = {message.metric: metric_result(message, fetch) for message in reply.results}
        self.baselines = {
            system.name: {message.metric: metric_result(message) for message in system.results}
            for system in reply.baselines
        }
        """If asked for: each baseline's results, by metric."""
        self.changes = {message.metric: change(message) for message in reply.changes}
        """With a perturbed output: each metric's change."""
        self.trade_off = trade_off(reply.trade_off)

    def __getitem__(self, metric: str) -> MetricResult:
        if metric not in self._results:
            raise KeyError(f"{metric!r} was not asked for. The results are {list(self._results)}.")
        return self._results[metric]

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def _records(self) -> list[dict[str, Any]]:
        if not self.baselines:
            return [record for result in self.values() for record in records(result)]
        systems = {"model": self._results, **self.baselines}
        return [row for name in systems for result in systems[name].values() for row in records(result, system=name)]

    def _blocks(self) -> "list[Block]":
        from recgauge._show.evaluation import blocks

        return blocks(self)
