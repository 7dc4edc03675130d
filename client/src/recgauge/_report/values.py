"""Charts of each system's own results."""

from collections.abc import Iterator, Mapping

from recgauge._replies.estimates import Curve
from recgauge._replies.evaluation import MetricResult
from recgauge._report.charts import COLOURS, MOST_ROWS, Plot, Row, Rows, Series, Style, colour, direction, omission_note

Systems = Mapping[str, Mapping[str, MetricResult]]
"""Results by system, and then by metric."""

_MOST_SYSTEMS_BY_SEGMENT = 4
# Each known curve's title, and what its diagonal means.
_CURVES = {
    "roc": ("ROC curve", "The dashed line is chance."),
    "reliability": ("Reliability", "On the dashed line, probabilities are right."),
    "exposure": ("Exposure along the long tail", "On the dashed line, all items are shown equally."),
    "group_exposure": ("Exposure over the groups", "On the dashed line, all groups are shown equally."),
    "risk_coverage": ("Risk and coverage", ""),
    "distribution": ("Distribution", ""),
}
_CURVE_STYLES: dict[str, Style] = {"distribution": "histogram", "reliability": "points"}


def by_metric(systems: Systems) -> dict[str, dict[str, MetricResult]]:
    """The same results by metric, and then by system."""
    metrics: dict[str, dict[str, MetricResult]] = {}
    for system, results in systems.items():
        for metric, result in results.items():
            metrics.setdefault(metric, {})[system] = result
    return metrics


def colours(systems: Systems) -> dict[str, str]:
    """Each system's colour, which is the same all over the page."""
    return {system: colour(position) for position, system in enumerate(systems)}


def first(results: Mapping[str, MetricResult]) -> MetricResult:
    """The first system's result for a metric."""
    return next(iter(results.values()))


def _families(systems: Systems) -> list[list[dict[str, MetricResult]]]:
    """The metrics in groups that share a name and options, each in the order of its cut-offs."""
    families: dict[object, list[dict[str, MetricResult]]] = {}
    for metric, results in by_metric(systems).items():
        each = first(results)
        families.setdefault((each.name, *each.options.items()) if each.k else metric, []).append(results)
    return [sorted(family, key=lambda results: first(results).k or 0) for family in families.values()]


def _family_name(result: MetricResult) -> str:
    return result.metric.rpartition("@")[0] or result.metric


def bars(systems: Systems) -> Iterator[Rows]:
    """Bar charts of the values: one for each metric, or for a single system one for each family of metrics."""
    if len(systems) == 1:
        for family in _families(systems):
            own = list(map(first, family))
            rows = [Row(each.metric if len(own) > 1 else "", each, colour(0)) for each in own[:MOST_ROWS]]
            note = direction(own[0].higher_is_better) + omission_note(MOST_ROWS, len(own), "cut-offs")
            yield Rows(_family_name(own[0]) if len(own) > 1 else own[0].metric, rows, note)
        return
    paint = colours(systems)
    for metric, results in by_metric(systems).items():
        rows = [Row(system, result, paint[system]) for system, result in results.items()]
        higher_is_better = first(results).higher_is_better
        if len(rows) > MOST_ROWS:
            sign = 1 if higher_is_better is False else -1
            rows[1:] = sorted(rows[1:], key=lambda row: (row.estimate.value is None, sign * (row.estimate.value or 0)))
        which = "first, then the " + ("lowest" if higher_is_better is False else "highest") + ":"
        yield Rows(
            metric,
            rows[:MOST_ROWS],
            direction(higher_is_better) + omission_note(MOST_ROWS, len(rows), "systems", which),
        )


def against_k(systems: Systems) -> Iterator[Plot]:
    """A plot of each metric against k, where it was asked for at several cut-offs."""
    for family in _families(systems):
        series = []
        for system, paint in colours(systems).items():
            own = [results[system] for results in family if system in results]
            if len({each.k for each in own if each.value is not None}) > 1:
                series.append(Series(system, paint, [each.k or 0 for each in own], own))
        if series:
            each = first(family[0])
            note = direction(each.higher_is_better) + omission_note(len(COLOURS), len(series), "systems")
            yield Plot(_family_name(each), "k", "", series[: len(COLOURS)], note, "points", from_zero=True)


def segments(systems: Systems) -> Iterator[Rows]:
    """A bar chart for each metric and each column that it was segmented by."""
    paint = colours(systems)
    for metric, results in by_metric(systems).items():
        segmented = [system for system in results if results[system].segments]
        shown = segmented[:_MOST_SYSTEMS_BY_SEGMENT]
        columns: dict[str, dict[str, list[Row]]] = {}
        sizes: dict[tuple[str, str], int] = {}
        for system in shown:
            for each in results[system].segments:
                label = each.segment or "(none)"
                if len(systems) > 1:
                    label += f" · {system}"
                columns.setdefault(each.column, {}).setdefault(each.segment, []).append(Row(label, each, paint[system]))
                sizes[each.column, each.segment] = sizes.get((each.column, each.segment), 0) + each.users
        for column, groups in columns.items():
            limit = MOST_ROWS // len(shown)
            largest = {name for _, name in sorted((-sizes[column, name], name) for name in groups)[:limit]}
            note = direction(first(results).higher_is_better) + omission_note(limit, len(groups), "segments", "largest")
            rows = [row for name, group in groups.items() if name in largest for row in group]
            yield Rows(f"{metric} by {column}", rows, note + omission_note(len(shown), len(segmented), "systems"))


def curves(systems: Systems) -> Iterator[Plot]:
    """Plots of the metrics' curves. Metrics with the same curves, as coverage and Gini have, share a plot."""
    paint = colours(systems)
    sources: dict[tuple[tuple[str, Curve], ...], list[str]] = {}
    for metric, results in by_metric(systems).items():
        for name in dict.fromkeys(name for result in results.values() for name in result.curves):
            own = tuple((system, each.curves[name]) for system, each in results.items() if name in each.curves)
            sources.setdefault(own, []).append(metric)
    for own, metrics in sources.items():
        curve = own[0][1]
        title, diagonal = _CURVES.get(curve.name, (curve.name, ""))
        series = [Series(system, paint[system], each.x, each.y) for system, each in own if each.x]
        is_log = curve.name == "exposure" and any(_hugs_the_axis(each) for _, each in own)
        scale_note = " The catalog is on a log scale." if is_log else ""
        if series:
            yield Plot(
                f"{title}: {metrics[0]}",
                curve.x_label,
                curve.y_label,
                series[: len(COLOURS)],
                diagonal + scale_note + omission_note(len(COLOURS), len(series), "systems"),
                _CURVE_STYLES.get(curve.name, "line"),
                has_diagonal=bool(diagonal),
                from_zero=curve.name in ("distribution", "risk_coverage"),
                is_log=is_log,
            )


def _hugs_the_axis(curve: Curve) -> bool:
    """Whether a curve rises so steeply that, on a linear scale, it would lie on top of others like it."""
    return any(0 < x <= 0.02 and y >= 0.5 for x, y in zip(curve.x, curve.y, strict=True))
