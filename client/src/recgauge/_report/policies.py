"""The sections of a comparison of policies: whether the log can tell, and the estimators side by side."""

from collections.abc import Iterator

from recgauge._replies.comparison import ComparisonReply
from recgauge._report.charts import GREY, Row, Rows, Section, colour
from recgauge._show import policies


def diagnostics(comparison: ComparisonReply) -> Section:
    return Section("What the log can tell", "", (), policies.diagnostics(comparison), is_first=True)


def estimators(comparison: ComparisonReply) -> Section:
    about = "Each policy's value by every estimator that the tables allow, beside what the logging policy earned."
    return Section("Estimators", about, list(_charts(comparison)), policies.side_by_side(comparison))


def _charts(comparison: ComparisonReply) -> Iterator[Rows]:
    """A chart for each policy and metric, of the estimators whose values are in the unit of the one that decides."""
    for values in policies.estimator_values(comparison):
        main = next((each for each in values if each.decides), values[0])
        rows = [Row("logged", comparison.systems["logged"][main.metric], GREY)]
        rows += [
            Row(each.estimator, each, colour(0), "decides") if each.decides else Row(each.estimator, each, colour(4))
            for each in values
            if each.per == main.per
        ]
        yield Rows(f"{main.metric} per {main.per}: {main.policy}", rows)
