"""A comparison's decision and leaderboard, as messages."""

from recgauge.v1 import decision_pb2
from recgauge_server.results.decision import Decision
from recgauge_server.results.guardrails import Guardrail
from recgauge_server.results.leaderboard import Leaderboard
from recgauge_server.transport.results import estimate_message


def decision_message(decision: Decision) -> decision_pb2.Decision:
    chosen = decision.chosen
    return decision_pb2.Decision(
        action=chosen.action,
        system=chosen.system,
        sentence=decision.sentence,
        guardrails=map(_guardrail_message, chosen.guardrails),
        users_needed=chosen.users_needed,
        candidates=[
            decision_pb2.Candidate(
                system=each.system,
                action=each.action,
                sentence=each.sentence,
                guardrails=map(_guardrail_message, each.guardrails),
            )
            for each in decision.candidates
        ],
    )


def _guardrail_message(guardrail: Guardrail) -> decision_pb2.Guardrail:
    return decision_pb2.Guardrail(
        metric=guardrail.metric,
        margin=str(guardrail.margin),
        state=guardrail.state,
        change=estimate_message(guardrail.change),
        reason=guardrail.reason,
        loss_is_significant=guardrail.loss_is_significant,
        users_needed=guardrail.users_needed,
    )


def leaderboard_message(board: Leaderboard) -> decision_pb2.Leaderboard:
    return decision_pb2.Leaderboard(
        metric=board.metric,
        rows=[decision_pb2.LeaderboardRow(system=row.system, may_be_best=row.may_be_best) for row in board.rows],
        winner=estimate_message(board.winner) if board.winner else None,
        summary=board.summary,
        test=board.test,
        alpha=board.alpha,
    )
