"""The reply to a comparison of systems, or of an experiment's groups."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from recgauge._replies.breakdowns import EffectOverTime, SegmentTest, over_time, segment_tests
from recgauge._replies.checks import Reply
from recgauge._replies.contrasts import trade_off
from recgauge._replies.decision import Decision, LeaderboardRow, Winner, decision, leaderboard, winner
from recgauge._replies.estimates import Estimate, estimate, estimate_fields
from recgauge._replies.evaluation import Fetch, caveat_cell, metric_result, per_user_values
from recgauge._replies.event_counts import EventCounts
from recgauge._replies.fields import enum_word, fields
from recgauge._replies.losses import NamedSlice, WorstCase, named_slice, worst_case
from recgauge._replies.policies import Estimators, PolicyDiagnostics, estimators
from recgauge._replies.segmentation import Segmentation, segmentations
from recgauge.v1 import compare_pb2

_MAIN_COLUMNS = (
    *("metric", "system", "control", "value", "low", "high", "display", "p_value", "p_adjusted"),
    *("verdict", "effect_size", "users", "wins", "ties", "losses"),
)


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
    """One metric's value for `system` minus that for `control`. The fields are those of the Difference message."""

    system: str
    control: str
    metric: str
    verdict: Literal["better", "worse", "equivalent", "inconclusive", "withheld", "unknown"]
    """It is "unknown" if a later server sent a verdict that this client does not have."""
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
    slices: Sequence[NamedSlice] = field(default=(), repr=False)
    """The few segments that explain most of the difference, or go against it."""
    per_user: Mapping[Any, float] | None = field(default=None, repr=False)
    """If asked for: each user's difference by their id or, for a mean over named lists, each list's by (user, list)."""
    worst: Sequence[WorstCase] = field(default=(), repr=False)
    chance_to_win: float | None = None
    """The chance that `system` is truly the better, under a flat prior. It does not make looking early safe."""
    expected_loss: float | None = None
    """What choosing `system` is expected to lose, in the metric's unit and under the same prior."""
    segment_tests: Mapping[str, SegmentTest] = field(default_factory=dict, repr=False)
    """In an experiment: whether the difference varies between segments, by the entry of `segment_by`."""
    over_time: EffectOverTime | None = field(default=None, repr=False)
    """In an experiment with timed events or dated snapshots: how the difference moved."""

    def __str__(self) -> str:
        return self.sentence


@dataclass(frozen=True)
class OmnibusTest:
    """A test of whether any of three or more systems differ on a metric."""

    metric: str
    test: str
    statistic: float | None
    p_value: float | None
    reason: str


def difference(message: compare_pb2.Difference, fetch: Fetch | None = None) -> Difference:
    return Difference(
        **fields(
            message,
            but=(
                "estimate",
                "relative",
                "verdict",
                "views",
                "slices",
                "per_user",
                "worst",
                "segment_tests",
                "over_time",
            ),
        ),
        **estimate_fields(message.estimate),
        relative=estimate(message.relative),
        verdict=enum_word(compare_pb2.Verdict, message.verdict),
        views=[
            DifferenceView(**fields(view, but=("estimate",)), **estimate_fields(view.estimate))
            for view in message.views
        ],
        slices=list(map(named_slice, message.slices)),
        per_user=per_user_values(message, fetch),
        worst=list(map(worst_case, message.worst)),
        segment_tests=segment_tests(message.segment_tests),
        over_time=over_time(message.over_time) if message.HasField("over_time") else None,
    )


class ComparisonReply(Reply):
    """The data of a `Comparison`."""

    def __init__(self, reply: compare_pb2.CompareResponse, fetch: Fetch | None = None) -> None:
        super().__init__(reply)
        self.differences = [difference(message, fetch) for message in reply.differences]
        self.systems = {
            system.name: {message.metric: metric_result(message, fetch) for message in system.results}
            for system in reply.systems
        }
        self.omnibus = {each.metric: OmnibusTest(**fields(each)) for each in reply.omnibus}
        """Each metric's test of whether any of the systems differ. It needs three or more systems."""
        self.agreement: Mapping[tuple[str, str], float | None] = {
            (each.metric, each.other): fields(each)["tau"] for each in reply.agreements
        }
        """Kendall's tau between two metrics' orders of the systems."""
        self.trade_off = trade_off(reply.trade_off)
        self.options: Mapping[str, str] = dict(sorted(reply.options.items()))

    @property
    def event_counts(self) -> EventCounts | None:
        """What became of an experiment's assignments and events; None unless it was sent as those two tables."""
        return EventCounts(**fields(self.reply.event_counts)) if self.reply.HasField("event_counts") else None

    @property
    def diagnostics(self) -> dict[str, PolicyDiagnostics]:
        """For policies: what each one's weights say about whether the log can value it."""
        return {each.policy: PolicyDiagnostics(**fields(each)) for each in self.reply.diagnostics}

    @property
    def estimators(self) -> Estimators:
        """For policies: `estimators[policy][metric][estimator]`, for every estimator that the tables allow."""
        return estimators(self.reply.estimators)

    @property
    def decision(self) -> Decision | None:
        """What to do; None unless the call had a primary metric or guardrails."""
        return decision(self.reply.decision) if self.reply.HasField("decision") else None

    @property
    def leaderboard(self) -> list[LeaderboardRow]:
        """The systems, best first, by the primary metric or else the first that has a better direction."""
        return leaderboard(self.reply.leaderboard, self.systems)

    @property
    def winner(self) -> Winner | None:
        """The first of the leaderboard, valued fairly; None if there is no leaderboard or a finding is severe."""
        return winner(self.reply.leaderboard)

    @property
    def segmentations(self) -> dict[str, Segmentation]:
        """How each entry of `segment_by` was understood, with the edges of its bins."""
        return segmentations(self.reply.provenance)

    def _records(self, segments: bool | None = None) -> list[dict[str, Any]]:
        """A row for each difference, and then one for each of their segments.

        Programs count on one row for each difference if they segment only by columns of `users`, so they must ask.
        """
        if segments is None:
            segments = any(each.kind != "users" for each in self.segmentations.values())
        return [*self._whole_records(), *(self._segment_records() if segments else [])]

    def _segment_records(self) -> list[dict[str, Any]]:
        return [
            {name: getattr(each, name) for name in ("metric", "system", "control")}
            | {name: getattr(view, name) for name in ("value", "low", "high", "display", "p_value", "users", "column")}
            | {"segment": view.name}
            for each in self.differences
            for view in each.views
            if view.kind == "segment"
        ]

    def _whole_records(self) -> list[dict[str, Any]]:
        caveats = {metric: caveat_cell(result) for own in self.systems.values() for metric, result in own.items()}
        return [
            {name: getattr(each, name) for name in _MAIN_COLUMNS}
            | {"relative": each.relative.value, "relative_low": each.relative.low, "relative_high": each.relative.high}
            | {"chance_to_win": each.chance_to_win, "expected_loss": each.expected_loss}
            | caveats.get(each.metric, {})
            for each in self.differences
        ]
