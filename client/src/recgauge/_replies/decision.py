"""A comparison's decision, its leaderboard and its winner."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from recgauge._replies.estimates import Estimate, estimate, estimate_fields
from recgauge._replies.evaluation import MetricResult
from recgauge._replies.fields import fields
from recgauge.v1 import decision_pb2


@dataclass(frozen=True, kw_only=True)
class Guardrail:
    """Whether a system loses no more on one metric than is allowed. The fields are those of the Guardrail message."""

    metric: str
    margin: str
    state: str
    """It is "held", "broken" or "unproven"."""
    change: Estimate
    reason: str
    loss_is_significant: bool
    users_needed: float | None


@dataclass(frozen=True, kw_only=True)
class Decision:
    """What to do with a system, going by the primary metric and the guardrails."""

    action: str
    """It is "ship", "reject", "undecided" or "withheld"."""
    system: str
    sentence: str
    guardrails: Mapping[str, Guardrail]
    users_needed: float | None = None
    candidates: Mapping[str, "Decision"] = field(default_factory=dict, repr=False)
    """In the decision of a whole comparison: the decision on each system but the control."""

    def __str__(self) -> str:
        return self.sentence


@dataclass(frozen=True, kw_only=True)
class LeaderboardRow:
    """One system's standing, and its result on each metric."""

    system: str
    may_be_best: bool
    results: Mapping[str, MetricResult] = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class Winner(Estimate):
    """The best system's value, allowing for its having been chosen because it scored best."""

    system: str
    metric: str


def decision(message: decision_pb2.Decision) -> Decision:
    candidates = {
        each.system: Decision(**fields(each, but=("guardrails",)), guardrails=_guardrails(each.guardrails))
        for each in message.candidates
    }
    own = fields(message, but=("guardrails", "candidates"))
    return Decision(**own, guardrails=_guardrails(message.guardrails), candidates=candidates)


def _guardrails(messages: Sequence[decision_pb2.Guardrail]) -> dict[str, Guardrail]:
    return {each.metric: Guardrail(**fields(each, but=("change",)), change=estimate(each.change)) for each in messages}


def leaderboard(
    message: decision_pb2.Leaderboard, systems: Mapping[str, Mapping[str, MetricResult]]
) -> list[LeaderboardRow]:
    return [LeaderboardRow(**fields(row), results=systems[row.system]) for row in message.rows]


def winner(message: decision_pb2.Leaderboard) -> Winner | None:
    if not message.HasField("winner"):
        return None
    return Winner(**estimate_fields(message.winner), system=message.rows[0].system, metric=message.metric)
