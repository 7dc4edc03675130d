"""The sections that show how well offline metrics foretold online results."""

from recgauge._replies.validation import MetricValidationReply, ValidatedMetric
from recgauge._report.charts import MOST_ROWS, Plot, Row, Rows, Section, Series, colour, direction, omission_note
from recgauge._show import validation as shown


def sections(result: MetricValidationReply) -> list[Section]:
    intervals = f"Lines are {100 * result.reply.provenance.confidence:g}% intervals"
    metrics = list(result.metrics.values())
    correlations = [Row(shown.label(each), each.correlation, colour(0)) for each in metrics]
    forecasts = [Row(shown.label(each), each.forecast, colour(1)) for each in metrics if each.forecast is not None]
    about_forests = f"{intervals}; the upright mark is 0."
    return [
        Section("Metrics", about_forests, _forest("Correlation with online gains", correlations), shown.record(result)),
        Section("Candidate", about_forests, _forest("Likely online difference", forecasts), shown.forecasts(result)),
        Section("Past experiments", f"A point for each experiment. {intervals}.", list(map(_scatter, metrics))),
    ]


def _forest(title: str, rows: list[Row]) -> list[Rows]:
    """A chart of the rows that have a value, if any has."""
    rows = [row for row in rows if row.estimate.value is not None]
    note = omission_note(MOST_ROWS, len(rows), "metrics")
    return [Rows(title, rows[:MOST_ROWS], note, is_forest=True)] if rows else []


def _scatter(metric: ValidatedMetric) -> Plot:
    past = metric.experiments
    series = [Series("past experiments", colour(0), [each.offline for each in past], [each.online for each in past])]
    if metric.candidate is not None and metric.forecast is not None and metric.forecast.value is not None:
        series.append(Series("the candidate's forecast", colour(1), [metric.candidate], [metric.forecast], [True]))
    note = direction(metric.higher_is_better)
    return Plot(metric.metric, "offline difference", "online difference", series, note, "scatter", has_zero=True)
