"""What a comparison shows: the answer, the leaderboard, the findings, and then the detail."""

from collections.abc import Sequence

from recgauge._replies.comparison import ComparisonReply, Difference
from recgauge._show import (
    breakdowns,
    chances,
    event_counts,
    fairness,
    interleaving,
    leaderboard,
    losses,
    methods,
    policies,
    weights,
)
from recgauge._show.answer import answer, candidates, guardrails, what_brackets_hold
from recgauge._show.blocks import Block, Remark, Ruling, Sheet, check_counts, in_percent, p_text, with_interval
from recgauge._show.evaluation import segment_notes, setting, trade_off, values
from recgauge._show.labels import with_direction
from recgauge._show.notices import notices
from recgauge._show.reading import reading
from recgauge._show.runs import sources_of_doubt

_VIEW_TITLES = {
    "segment": "Differences by segment",
    "average": "Differences by way of averaging",
    "robust": "Robust differences",
    "credit": "Differences in credited outcomes",
}


def blocks(comparison: ComparisonReply) -> list[Block]:
    provenance, differences = comparison.reply.provenance, comparison.differences
    noun = leaderboard.noun_of(comparison)
    verdicts: list[Block] = [Ruling(each.verdict, each.sentence) for each in differences]
    findings = notices(comparison.findings)
    first: list[Block]
    if lead := answer(comparison):
        first = [
            lead,
            *policies.diagnostics(comparison),
            *leaderboard.sheets(comparison),
            *guardrails(comparison),
            *findings,
        ]
        first += [*candidates(comparison), *verdicts]
    else:
        first = [
            *verdicts,
            *interleaving.remarks(comparison),
            *policies.diagnostics(comparison),
            Remark(what_brackets_hold(provenance.confidence), minor=True),
            *findings,
        ]
    return [
        *first,
        *losses.named_slices(comparison),
        *values(comparison.systems, provenance.confidence, named=True, noun=noun),
        *weights.sheets(provenance, comparison.systems),
        *segment_notes(comparison.segmentations),
        *details(differences, provenance.confidence, noun),
        *policies.side_by_side(comparison),
        *breakdowns.segment_tests(differences),
        *breakdowns.early_and_late(differences, provenance.confidence),
        *event_counts.sheets(comparison),
        *losses.worst_cases(differences),
        *fairness.blocks(comparison.systems, provenance.confidence, named=True),
        *trade_off(comparison.reply.trade_off),
        *_remarks(comparison, noun),
        *setting(provenance, comparison.systems),
        *reading(provenance),
        *check_counts(comparison),
    ]


def details(differences: Sequence[Difference], confidence: float, noun: str = "system") -> list[Block]:
    """The table of differences, and tables of the same differences by segment, averaging and statistic."""
    is_one_control = len({each.control for each in differences}) == 1

    def labels(each: Difference) -> list[str]:
        metric = with_direction(each.metric, each.higher_is_better)
        return [metric, each.system if is_one_control else f"{each.system} - {each.control}"]

    header = with_interval("difference", confidence)
    columns: dict[str, list[str]] = {
        header: [each.display for each in differences],
        with_interval("change", confidence): [in_percent(each.relative) for each in differences],
        "p": [p_text(each.p_value) for each in differences],
        "adjusted": [p_text(each.p_adjusted) for each in differences if len(differences) > 1],
        **chances.columns(differences),
        "won/tied/lost": [
            "" if each.wins is None else f"{each.wins:,}/{each.ties:,}/{each.losses:,}" for each in differences
        ],
        "users needed": [f"{each.users_needed:,.0f}" if each.users_needed else "" for each in differences],
        **sources_of_doubt(differences),
    }
    columns = {name: cells for name, cells in columns.items() if any(cells)}
    rows = [[*labels(each), *cells] for each, *cells in zip(differences, *columns.values(), strict=True)]
    title = f"Differences from {differences[0].control}" if is_one_control else "Differences"
    shown: list[Block] = [
        Sheet(title, ["metric", noun, *columns], rows, labels=2, caption=chances.caption(differences))
    ]
    for kind, title in _VIEW_TITLES.items():
        views = [(each, view) for each in differences for view in each.views if view.kind == kind]
        rows = [
            [
                *labels(each),
                f"{view.column}={view.name or '(none)'}" if view.column else view.name,
                view.display,
                "flips" if view.flips else "",
            ]
            for each, view in views
        ]
        if rows and (kind != "average" or any(view.flips for _, view in views)):
            headers = ["metric", noun, kind.replace("robust", "statistic"), header, ""]
            shown.append(Sheet(title, headers, rows, labels=3))
    return shown


def _remarks(comparison: ComparisonReply, noun: str) -> list[Block]:
    outcomes: dict[str, list[str]] = {}
    for each in comparison.omnibus.values():
        outcomes.setdefault(each.reason or "p " + p_text(each.p_value, "= "), []).append(each.metric)
    answers = "; ".join(f"on {', '.join(metrics)}: {outcome}" for outcome, metrics in outcomes.items())
    lines = [f"Whether any {noun} differs {answers}."] if answers else []
    taus = {pair: tau for pair, tau in comparison.agreement.items() if tau is not None}
    if taus and min(taus.values()) == 1:
        lines.append(f"The metrics agree on the order of the {noun}s.")
    elif taus:
        (metric, other), tau = min(taus.items(), key=lambda entry: entry[1])
        lines.append(f"{metric} and {other} agree least on the order of the {noun}s (Kendall's tau {tau:.2g}).")
    tests = "; ".join(dict.fromkeys(methods.in_words(each.test) for each in comparison.differences if each.test))
    if tests:
        lines.append(f"P-values are from {tests}.")
        if len(comparison.differences) > 1:
            lines.append(methods.adjustment_in_words(comparison.options["adjustment"]))
        lines.append("Each interval is for one comparison.")
    return [Remark(" ".join(lines), minor=True)] if lines else []
