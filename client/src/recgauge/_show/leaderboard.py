"""The leaderboard as a table: a row for each system, best first."""

from collections.abc import Sequence
from dataclasses import replace

from recgauge._replies.comparison import ComparisonReply
from recgauge._replies.evaluation import MetricResult
from recgauge._show import methods
from recgauge._show.blocks import Sheet
from recgauge._show.evaluation import convention_used
from recgauge._show.labels import few, with_direction

_MOST_METRICS = 8
"""On a screen. The table of values below it, and the export, have all of them."""


def noun_of(comparison: ComparisonReply) -> str:
    """What the comparison compares: "system" or "group"."""
    return "group" if comparison.options.get("design") == "experiment" else "system"


def sheets(comparison: ComparisonReply) -> list[Sheet]:
    """The leaderboard for a screen, if there is one. A column marks the possible best, since bold may not show."""
    if not comparison.leaderboard:
        return []
    metrics, best = _metrics(comparison), _possible_best(comparison)
    sheet = _table(comparison, metrics[:_MOST_METRICS])
    caption = _test(comparison)
    if len(metrics) > _MOST_METRICS:
        caption += f" These are the first {_MOST_METRICS} of {len(metrics):,} metrics."
    sheet = replace(sheet, title=f"Leaderboard on {metrics[0]}", caption=caption)
    if not best:
        return [sheet]
    mark = "yes" if len(best) == 1 else "maybe"
    return [
        replace(
            sheet,
            headers=[sheet.headers[0], "best", *sheet.headers[1:]],
            rows=[[name, mark if at in best else "", *cells] for at, (name, *cells) in enumerate(sheet.rows)],
            bold=frozenset((row, column) for row in best for column in (0, 1, 2)),
        )
    ]


def for_export(comparison: ComparisonReply) -> Sheet:
    """The leaderboard on every metric, with a caption that lets it stand alone."""
    metrics, provenance, noun = _metrics(comparison), comparison.reply.provenance, noun_of(comparison)
    lines = [
        f"{noun.capitalize()}s in order of {metrics[0]}, best first.",
        f"Brackets hold {100 * provenance.confidence:g}% confidence intervals.",
        f"Bold marks each {noun} that may be the best on {metrics[0]}." if _possible_best(comparison) else "",
        _test(comparison),
        *_sizes(comparison, metrics),
        f"Under the convention {convention_used(provenance, comparison.systems)}." if provenance.convention else "",
    ]
    return replace(_table(comparison, metrics), caption=" ".join(filter(None, lines)))


def _metrics(comparison: ComparisonReply) -> list[str]:
    """The metric that ranks the systems, and then the others."""
    asked = (metric for results in comparison.systems.values() for metric in results)
    return list(dict.fromkeys([comparison.reply.leaderboard.metric, *asked]))


def _results(comparison: ComparisonReply, metric: str) -> list[MetricResult]:
    return [results[metric] for results in comparison.systems.values() if metric in results]


def _possible_best(comparison: ComparisonReply) -> list[int]:
    """The places of the systems that may be the best. None is marked if a severe finding bars a winner."""
    if comparison.winner is None:
        return []
    return [place for place, row in enumerate(comparison.leaderboard) if row.may_be_best]


def _table(comparison: ComparisonReply, metrics: Sequence[str]) -> Sheet:
    headers = [with_direction(metric, _results(comparison, metric)[0].higher_is_better) for metric in metrics]
    rows = [
        [row.system, *(row.results[metric].rounded if metric in row.results else "" for metric in metrics)]
        for row in comparison.leaderboard
    ]
    # The other metrics stay plain, since the best on one need not be the best on another.
    bold = frozenset((row, column) for row in _possible_best(comparison) for column in (0, 1))
    return Sheet("", [noun_of(comparison), *headers], rows, bold=bold)


def _test(comparison: ComparisonReply) -> str:
    """A sentence that states the test by which a system is ruled out, or why there was none."""
    board, noun = comparison.reply.leaderboard, noun_of(comparison)
    if comparison.winner is None:
        return str(board.summary)
    if not board.test:
        return f"No test could be made between the {noun}s."
    return (
        f"A {noun} is ruled out if a leader beats it at a one-sided p < {board.alpha:.2g}, which allows for the "
        f"number of {noun}s. The test is {methods.in_words(board.test)}."
    )


def _sizes(comparison: ComparisonReply, metrics: Sequence[str]) -> list[str]:
    """Sentences on the users and training runs behind the values."""
    metrics_of: dict[str, list[str]] = {}
    for metric in metrics:
        metrics_of.setdefault(_span([result.users for result in _results(comparison, metric)]), []).append(metric)
    counts = [f"{users} on {few(own)}" if len(metrics_of) > 1 else users for users, own in metrics_of.items()]
    lines = [f"Users per {noun_of(comparison)}: {'; '.join(counts)}."]
    if runs := list(comparison.reply.provenance.runs.values()):
        lines.append(f"Training runs per system: {_span(runs)}.")
    return lines


def _span(counts: Sequence[int]) -> str:
    least, most = min(counts), max(counts)
    return f"{least:,}" if least == most else f"{least:,} to {most:,}"
