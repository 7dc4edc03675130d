"""Charts that set one thing against another."""

from collections.abc import Iterator, Mapping, Sequence

from recgauge._replies.comparison import Difference, DifferenceView
from recgauge._replies.contrasts import Change, TradeOffPoint, trade_off
from recgauge._replies.robustness import StressTestReply
from recgauge._report.charts import (
    COLOURS,
    GREY,
    MOST_ROWS,
    VERDICT_COLOURS,
    Plot,
    Row,
    Rows,
    Series,
    colour,
    direction,
    omission_note,
)
from recgauge.v1.evaluate_pb2 import TradeOff


def _pair(difference: Difference) -> str:
    return f"{difference.system} \N{MINUS SIGN} {difference.control}"


def _row(label: str, difference: Difference) -> Row:
    return Row(label, difference, VERDICT_COLOURS.get(difference.verdict, GREY), difference.verdict)


def _segment_row(view: DifferenceView) -> Row:
    label = view.name or "(none)"
    return Row(label, view, colour(5), "flips") if view.flips else Row(label, view, GREY)


def _note(difference: Difference) -> str:
    band = f" Shaded: the threshold, ±{difference.threshold:g}." if difference.threshold else ""
    return direction(difference.higher_is_better) + band


def forests(differences: Sequence[Difference]) -> Iterator[Rows]:
    """A forest plot of the differences for each metric. Metrics do not share one, since their units differ."""
    metrics: dict[str, list[Difference]] = {}
    for each in differences:
        metrics.setdefault(each.metric, []).append(each)
    for metric, own in metrics.items():
        if len(own) > MOST_ROWS:
            own.sort(key=lambda each: -abs(each.value or 0))
        is_one_control = len({each.control for each in own}) == 1
        rows = [_row(each.system if is_one_control else _pair(each), each) for each in own[:MOST_ROWS]]
        note = _note(own[0]) + omission_note(MOST_ROWS, len(own), "differences", "largest")
        title = f"{metric}, against {own[0].control}" if is_one_control else metric
        yield Rows(title, rows, note, is_forest=True, threshold=own[0].threshold)


def segment_forests(differences: Sequence[Difference]) -> Iterator[Rows]:
    """A forest plot of each difference within the segments of each column."""
    for each in differences:
        for column in dict.fromkeys(view.column for view in each.views if view.kind == "segment"):
            views = [view for view in each.views if view.kind == "segment" and view.column == column]
            kept = {view.name for view in sorted(views, key=lambda view: (not view.flips, -view.users))[:MOST_ROWS]}
            rows = [_segment_row(view) for view in views if view.name in kept]
            note = _note(each) + omission_note(MOST_ROWS, len(views), "segments", "flipped or largest")
            title = f"{each.metric} by {column}: {_pair(each)}"
            yield Rows(title, [_row("All", each), *rows], note, is_forest=True, threshold=each.threshold)


def changes(by_metric: Mapping[str, Change]) -> Iterator[Rows]:
    """A chart of each metric before and after a perturbation."""
    for metric, each in by_metric.items():
        rows = [Row("before", each.before, GREY), Row("after", each.after, colour(0))]
        yield Rows(metric, rows, f"Change: {each.display}.")


def robustness(test: StressTestReply) -> Iterator[Plot]:
    """A plot of each metric against the strength of the perturbation."""
    for metric in test.metrics:
        curve = test.curve(metric)
        series = Series("model", colour(0), list(curve), list(curve.values()))
        note = direction(next(iter(test.evaluations.values()))[metric].higher_is_better)
        yield Plot(metric, test.reply.varied, "", [series], note, "points", from_zero=True)


def trade_offs(message: TradeOff, colours: Mapping[str, str]) -> Iterator[Plot]:
    """The plot of one metric against another, if a trade-off was asked for."""
    systems: dict[str, list[TradeOffPoint]] = {}
    for point in trade_off(message):
        systems.setdefault(point.system or "model", []).append(point)
    if len(systems) > len(COLOURS):
        # Too many to tell apart, so the colours go to those that matter here.
        unbeaten = [system for system, points in systems.items() if any(point.unbeaten for point in points)]
        colours = dict(zip(unbeaten, COLOURS, strict=False))
    series = [
        Series(
            system,
            colours.get(system, GREY),
            [point.x for point in points],
            [point.y for point in points],
            ringed=[point.unbeaten for point in points],
            tags=[point.k if len(points) > 1 else None for point in points],
        )
        for system, points in systems.items()
    ]
    if series:
        note = "Ringed points are unbeaten."
        if any(any(each.tags) for each in series):
            note += " Numbers are k."
        yield Plot(f"{message.y} against {message.x}", message.x, message.y, series, note, "points")
