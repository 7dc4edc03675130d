"""What a comparison leads with: the decision or the best system, how sure that is, and the guardrails."""

from recgauge._replies.comparison import ComparisonReply, Difference
from recgauge._replies.decision import Guardrail
from recgauge._show.blocks import Answer, Sheet, in_percent, with_interval
from recgauge._show.interleaving import meaning
from recgauge._show.labels import few, with_direction
from recgauge._show.leaderboard import noun_of
from recgauge._show.notices import notices
from recgauge._show.runs import what_runs_add


def answer(comparison: ComparisonReply) -> Answer | None:
    """The decision or else the leaderboard's summary; None if the reply has neither."""
    decision, board = comparison.decision, comparison.reply.leaderboard
    if not decision and not board.summary:
        return None
    notes = [
        what_brackets_hold(comparison.reply.provenance.confidence),
        *meaning(comparison),
        *_directions(comparison),
        *([] if decision else _other_verdicts(comparison)),
        *_winner(comparison),
        *_runs(comparison),
    ]
    caveat = next(iter(notices(comparison.findings)), None)
    if decision:
        return Answer(decision.action, decision.sentence, notes, caveat)
    return Answer("", board.summary, notes, caveat)


def what_brackets_hold(confidence: float) -> str:
    return f"Brackets hold {100 * confidence:g}% intervals: the range of true values that fit the data."


def guardrails(comparison: ComparisonReply) -> list[Sheet]:
    """A table of each candidate's guardrails, if there are any."""
    rows = [
        [
            with_direction(metric, comparison.systems[system][metric].higher_is_better),
            system,
            each.state,
            each.margin,
            change_of(each),
        ]
        for system, candidate in (comparison.decision.candidates if comparison.decision else {}).items()
        for metric, each in candidate.guardrails.items()
    ]
    change = with_interval("change", comparison.reply.provenance.confidence)
    headers = ["metric", noun_of(comparison), "state", "may lose", change]
    return [Sheet("Guardrails", headers, rows, labels=2)] if rows else []


def change_of(guardrail: Guardrail) -> str:
    """A guardrail's change, on the scale of its margin."""
    if guardrail.margin.endswith("%"):
        return in_percent(guardrail.change) or "undefined"
    return guardrail.change.rounded


def candidates(comparison: ComparisonReply) -> list[Sheet]:
    """A table of the decision on each candidate but the one that the answer is about."""
    if not (decision := comparison.decision):
        return []
    rows = [[name, each.action, each.sentence] for name, each in decision.candidates.items() if name != decision.system]
    headers = [noun_of(comparison), "action", "why"]
    return [Sheet("The other candidates", headers, rows, is_prose=True)] if rows else []


def _directions(comparison: ComparisonReply) -> list[str]:
    """A sentence that names the answer's metrics on which lower is better, if there are any."""
    used = {comparison.reply.leaderboard.metric, *(comparison.decision.guardrails if comparison.decision else ())}
    lower = [each.metric for each in comparison.differences if each.metric in used and each.higher_is_better is False]
    return [f"Lower is better on {few(list(dict.fromkeys(lower)))}."] if lower else []


def _differences_of(comparison: ComparisonReply, system: str) -> list[Difference]:
    """The differences between this system and others, on the metric that ranks them."""
    metric = comparison.reply.leaderboard.metric
    return [each for each in comparison.differences if each.metric == metric and system in (each.system, each.control)]


def _other_verdicts(comparison: ComparisonReply) -> list[str]:
    """Sentences for a clear winner whose verdicts say less, since those also heed the threshold and other metrics."""
    best = [row.system for row in comparison.leaderboard if row.may_be_best]
    if comparison.winner is None or len(best) > 1:
        return []
    rivals: dict[str, list[str]] = {}
    for each in _differences_of(comparison, best[0]):
        rivals.setdefault(each.verdict, []).append(f'"{each.control if each.system == best[0] else each.system}"')
    sentences = []
    if "equivalent" in rivals:
        sentences.append(f"But its lead over {few(rivals['equivalent'], 3)} is too small to matter, by your threshold.")
    if "inconclusive" in rivals:
        sentence = f"But its verdict against {few(rivals['inconclusive'], 3)} is inconclusive"
        if len({each.metric for each in comparison.differences}) > 1:
            sentence += ", as verdicts allow for all the metrics. To decide by one, make it the primary"
        sentences.append(f"{sentence}.")
    return sentences


def _winner(comparison: ComparisonReply) -> list[str]:
    """A sentence with the value to expect of the leader."""
    winner = comparison.winner
    if winner is None or winner.low is None or len(comparison.leaderboard) < 2:
        return []
    return [f'Allowing for the luck of coming first, expect {winner.rounded} of "{winner.system}" on {winner.metric}.']


def _runs(comparison: ComparisonReply) -> list[str]:
    """Sentences on the training runs' part in the difference that the answer rests on."""
    if not comparison.leaderboard:
        return []
    system = comparison.decision.system if comparison.decision else comparison.leaderboard[0].system
    places = {row.system: place for place, row in enumerate(comparison.leaderboard)}
    differences = _differences_of(comparison, system)
    if not differences:
        return []
    # The difference from the control or, for the control itself, from its best rival.
    closest = min(differences, key=lambda each: (each.system != system, places[each.system]))
    about = f'"{closest.system}" against "{closest.control}"'
    return what_runs_add(comparison.reply.provenance.runs, closest, about)
