"""What a comparison shows: the verdicts first."""

import math
from collections.abc import Sequence

from recgauge._replies.comparison import ComparisonReply, Difference
from recgauge._replies.estimates import Estimate
from recgauge._show import fairness, losses
from recgauge._show.blocks import Block, Remark, Ruling, Sheet, checks, p_text, with_interval
from recgauge._show.evaluation import segment_notes, setting, trade_off, values
from recgauge._show.reading import reading

_VIEW_TITLES = {
    "segment": "Differences by segment",
    "average": "Differences by way of averaging",
    "robust": "Robust differences",
}


def blocks(comparison: ComparisonReply) -> list[Block]:
    provenance, differences = comparison.reply.provenance, comparison.differences
    noun = "group" if comparison.options.get("design") == "experiment" else "system"
    return [
        *(Ruling(each.verdict, each.sentence) for each in differences),
        *losses.named_slices(comparison),
        *values(comparison.systems, provenance.confidence, named=True, noun=noun),
        *segment_notes(comparison.segmentations),
        *details(differences, provenance.confidence, noun),
        *losses.worst_cases(differences),
        *fairness.blocks(comparison.systems, provenance.confidence, named=True),
        *trade_off(comparison.reply.trade_off),
        *_remarks(comparison, noun),
        *setting(provenance, comparison.systems),
        *reading(provenance),
        *checks(comparison),
    ]


def details(differences: Sequence[Difference], confidence: float, noun: str = "system") -> list[Block]:
    """The table of differences, and tables of the same differences by segment, averaging and statistic."""
    is_one_control = len({each.control for each in differences}) == 1

    def labels(each: Difference) -> list[str]:
        return [each.metric, each.system if is_one_control else f"{each.system} - {each.control}"]

    header = with_interval("difference", confidence)
    columns: dict[str, list[str]] = {
        header: [each.display for each in differences],
        "change": [_percent(each.relative) for each in differences],
        "p": [p_text(each.p_value) for each in differences],
        "adjusted": [p_text(each.p_adjusted) for each in differences if len(differences) > 1],
        "won/tied/lost": [
            "" if each.wins is None else f"{each.wins:,}/{each.ties:,}/{each.losses:,}" for each in differences
        ],
        "users needed": [f"{each.users_needed:,.0f}" if each.users_needed else "" for each in differences],
    }
    columns = {name: cells for name, cells in columns.items() if any(cells)}
    rows = [[*labels(each), *cells] for each, *cells in zip(differences, *columns.values(), strict=True)]
    title = f"Differences from {differences[0].control}" if is_one_control else "Differences"
    shown: list[Block] = [Sheet(title, ["metric", noun, *columns], rows, labels=2)]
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
    tests = ", ".join(dict.fromkeys(each.test for each in comparison.differences if each.test))
    if tests:
        adjustment = f", adjusted by {comparison.options['adjustment']}" if len(comparison.differences) > 1 else ""
        lines.append(f"P-values are from {tests}{adjustment}. Each interval is for one comparison.")
    return [Remark(" ".join(lines), minor=True)] if lines else []


def _percent(relative: Estimate) -> str:
    """A relative difference in percent, with no more digits than its interval supports."""
    if relative.value is None:
        return ""
    # Half the interval's width, in percent.
    half = 100 if relative.low is None or relative.high is None else 50 * (relative.high - relative.low)
    places = max(0, -math.floor(math.log10(half / 3.55))) if half else 0
    text = f"{100 * relative.value:+,.{places}f}%"
    is_zero = not text.strip("+-0.%")
    return text[1:] if is_zero else text  # Zero has no sign.
