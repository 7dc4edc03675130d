"""The section of the report that says what each metric and each of its options means."""

from collections.abc import Mapping, Sequence

from recgauge._replies.evaluation import MetricResult
from recgauge._report.charts import Formula, Part, Section, direction
from recgauge._report.values import Systems, by_metric, first
from recgauge._show.blocks import Remark, Sheet
from recgauge._show.labels import few
from recgauge._show.methods import LIST_SYMBOLS
from recgauge.v1.evaluate_pb2 import MetricGuide


def definitions(systems: Systems, guides: Mapping[str, MetricGuide]) -> Section:
    """Each metric's formula, and a table of the options. A reply of version 0.1 has only the summaries."""
    by_name: dict[str, list[MetricResult]] = {}
    for results in by_metric(systems).values():
        by_name.setdefault(first(results).name, []).append(first(results))
    known = {name: guides.get(name, MetricGuide()) for name in by_name}
    parts: list[Part] = [_formula(results, known[name]) for name, results in by_name.items()]
    if any("no_list" in guide.options for guide in known.values()):
        parts.append(Remark(LIST_SYMBOLS, minor=True))
    return Section("What the metrics mean", "", (), [*parts, *_options(by_name, known)])


def _formula(results: Sequence[MetricResult], guide: MetricGuide) -> Formula:
    directions = {each.higher_is_better for each in results}
    summary = f"{results[0].summary} {direction(directions.pop()) if len(directions) == 1 else ''}"
    paragraphs = [" ".join(paragraph.split()) for paragraph in (summary, *guide.formula.split("\n\n"))]
    return Formula(few([each.metric for each in results]), list(filter(None, paragraphs)))


def _options(by_name: Mapping[str, Sequence[MetricResult]], guides: Mapping[str, MetricGuide]) -> list[Sheet]:
    """A table with a row for each option and value, however many metrics share them."""
    metrics: dict[tuple[str, str, str], list[str]] = {}
    for name, results in by_name.items():
        for each in results:
            for option, value in each.options.items():
                if meaning := guides[name].options.get(option):
                    metrics.setdefault((option, value, meaning.replace("`", "")), []).append(each.metric)
    rows = [[option, value, few(own, 4), meaning] for (option, value, meaning), own in sorted(metrics.items())]
    return [Sheet("The metrics' options", ["option", "set to", "for", "meaning"], rows, is_prose=True)] if rows else []
