"""The result of `Client.compare` and `Client.compare_experiment`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from recgauge._results.checks import Result, enum_word
from recgauge._results.contrasts import trade_off
from recgauge._results.estimates import Estimate
from recgauge._results.evaluation import metric_result
from recgauge._results.fields import fields
from recgauge.v1 import compare_pb2

if TYPE_CHECKING:
    from recgauge._show.blocks import Block

_RECORDED = "metric system control value low high display p_value p_adjusted verdict effect_size users wins ties losses"


@dataclass(frozen=True, kw_only=True)
class DifferenceView(Estimate):
    """A difference within a "segment", under another "average", or by a "robust" statistic."""

    kind: str
    column: str
    name: str
    p_value: float | None
    users: int
    flips: bool


@dataclass(frozen=True, kw_only=True)
class Difference(Estimate):
    """`system` minus `control`. The fields are those of the message of the same name."""

    system: str
    control: str
    metric: str
    verdict: Literal["better", "worse", "equivalent", "inconclusive", "withheld"]
    sentence: str
    p_value: float | None
    p_adjusted: float | None
    test: str
    relative: Estimate
    effect_size: float | None
    users: int
    wins: int | None
    ties: int | None
    losses: int | None
    detectable: float | None
    threshold: float | None
    users_needed: float | None
    higher_is_better: bool | None
    views: Sequence[DifferenceView] = field(repr=False)

    def __str__(self) -> str:
        return self.sentence


@dataclass(frozen=True)
class OmnibusTest:
    metric: str
    test: str
    statistic: float | None
    p_value: float | None
    reason: str


def difference(message: compare_pb2.Difference) -> Difference:
    return Difference(
        **fields(message, message.estimate, but=("estimate", "relative", "verdict", "views")),
        relative=Estimate(**fields(message.relative)),
        verdict=enum_word(compare_pb2.Verdict, message.verdict),  # type: ignore[arg-type]
        views=[DifferenceView(**fields(view, view.estimate, but=("estimate",))) for view in message.views],
    )


class Comparison(Result):
    """The `differences` with their verdicts, and in `systems[name][metric]` each one's own results."""

    def __init__(self, reply: compare_pb2.CompareResponse) -> None:
        super().__init__(reply)
        self.differences = list(map(difference, reply.differences))
        self.systems = {
            system.name: {message.metric: metric_result(message) for message in system.results}
            for system in reply.systems
        }
        self.omnibus = {each.metric: OmnibusTest(**fields(each)) for each in reply.omnibus}
        """With three or more systems, by metric: whether any of them differ."""
        self.agreement: Mapping[tuple[str, str], float | None] = {
            (each.metric, each.other): fields(each)["tau"] for each in reply.agreements
        }
        """Kendall's tau between two metrics' orders of the systems."""
        self.trade_off = trade_off(reply.trade_off)
        self.options: Mapping[str, str] = dict(sorted(reply.options.items()))

    def _records(self) -> list[dict[str, Any]]:
        return [{name: getattr(each, name) for name in _RECORDED.split()} for each in self.differences]

    def _blocks(self) -> "list[Block]":
        from recgauge._show.comparison import blocks

        return blocks(self)
