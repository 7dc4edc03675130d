"""The section that shows an experiment's effects over time."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta

from recgauge._replies.comparison import Difference
from recgauge._report.charts import Plot, Section, Series, colour, direction
from recgauge._show import breakdowns


def section(differences: Sequence[Difference], confidence: float) -> Section:
    about = (
        f"Each group minus its control, with {100 * confidence:g}% intervals. The cumulative band holds at all dates "
        "together, however often one looks. The other intervals each hold for one day. Dates are in UTC."
    )
    blocks = [*breakdowns.early_and_late(differences, confidence), *breakdowns.series(differences, confidence)]
    return Section("Over time", about, [chart for each in differences for chart in _charts(each)], blocks)


def _charts(difference: Difference) -> Iterator[Plot]:
    effect = difference.over_time
    if effect is None:
        return
    pair = f"{difference.system} \N{MINUS SIGN} {difference.control}"
    note = direction(difference.higher_is_better)
    if points := effect.cumulative:
        series = Series(pair, colour(0), [point.day + point.days - 1 for point in points], points)
        about = f"{note} Shaded: the always-valid band, which may run off the chart early on."
        yield Plot(
            f"{difference.metric}, cumulative: {pair}",
            _days_until(points[-1].date, series),
            "",
            [series],
            about,
            "band",
            has_zero=True,
        )
    if points := effect.since_assignment:
        series = Series(pair, colour(0), [point.day for point in points], points)
        title = f"{difference.metric} since assignment: {pair}"
        yield Plot(title, "days since assignment", "", [series], note, "points", has_zero=True)
    if points := effect.by_day:
        series = Series(pair, colour(0), [point.day for point in points], points)
        title = f"{difference.metric} by date: {pair}"
        yield Plot(title, _days_until(points[-1].date, series), "", [series], note, "points", has_zero=True)


def _days_until(last_date: str, series: Series) -> str:
    """The label of an axis of dates, which names the date of day 0."""
    return f"days since {date.fromisoformat(last_date) - timedelta(float(series.x[-1]))}"
