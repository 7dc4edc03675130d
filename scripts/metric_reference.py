"""Writes docs/metrics.md from the declarations of the built-in metrics."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import recgauge
from recgauge.v1.metric_pb2 import (
    CUTOFF_NONE,
    CUTOFF_REQUIRED,
    ConventionInfo,
    ListMetricsResponse,
    MetricInfo,
    OptionInfo,
)

PAGE = Path(__file__).resolve().parents[1] / "docs" / "metrics.md"

_INTRODUCTION = """\
# Metrics

<!-- Written by `make docs` from the metrics' docstrings and declarations. Edit those. -->

Ask for a metric as `name`, `name@k` or `name(option=value,...)@k`, such as `map(denominator=relevant)@10`.
The reply states every option as it was resolved. `recgauge metrics` lists what a server offers, plugins
included. [Tables](tables.md) has the rules for awkward input, and [Beyond accuracy](beyond-accuracy.md) those for
item descriptions.

In the formulas for lists, which are for one user, k is the cut-off, n the list's length after the cut, R the
number of relevant items, H the number of those in the list (the hits) and r a rank from 1. Without `@k` the
whole list is used: k is then n, and min(k, R) is R. Where a denominator is 0 the user scores 0, and the result
is the mean over users, unless the metric says otherwise. A metric that does not read `test` is averaged over the
users who have a list. If an item is listed twice, such a metric counts it once."""

_CONVENTIONS = """\
Libraries give one name to different formulas. `convention=NAME` (`--convention NAME`) sets a library's defaults,
and an option in a metric's text overrides them. Under every convention an item listed twice is one hit.

Each convention was run against its library for the metrics under "Checked for". Any other metric is still computed,
but the library may give another number, and the reply says so."""

# Options that go together, each set known by one of its members.
_SHARED = {
    "Ordering lists": ("order", "For every metric that takes `@k`."),
    "Judging lists": ("relevant", "For every metric that takes `@k` and reads `test`."),
    "Grading lists": ("gains_of", "For `dcg` and `ndcg`."),
    "Averaging rows": ("average", "For every metric of predictions but `prediction_coverage`."),
}


def render(catalog: ListMetricsResponse) -> str:
    """Return the page's Markdown."""
    metrics = [metric for metric in catalog.metrics if metric.plugin.split()[0] == "recgauge"]
    families = {metric.family: [each for each in metrics if each.family == metric.family] for metric in metrics}

    index = [
        (family.capitalize(), ", ".join(f"[`{metric.name}`](#{metric.name})" for metric in members))
        for family, members in families.items()
    ]
    shared = _usual_options(metrics)
    blocks = [_INTRODUCTION, _table(("Family", "Metrics"), index), "## Shared options"]
    for title, (marker, about) in _SHARED.items():
        takers = _takers(metrics, marker)
        own = [option for option in shared if _takers(metrics, option.name) == takers]
        blocks += [f"### {title}", about, _options(own)]
    blocks += _conventions(catalog.conventions)
    for family, members in families.items():
        blocks.append(f"## {family.capitalize()}")
        for metric in members:
            blocks += _section(metric, shared)
    return "\n\n".join(blocks) + "\n"


def _conventions(conventions: Sequence[ConventionInfo]) -> list[str]:
    """The section on conventions: what each sets and was checked for, and where it is known to differ."""
    rows, differences = [], []
    for each in conventions:
        meaning = each.description
        if each.grade_column:
            meaning += f" In a test table with no other grades, `{each.grade_column}` is the `relevance`."
        settings = ", ".join(f"`{key}={each.options[key]}`" for key in sorted(each.options))
        rows.append((f"`{each.name}`", meaning, settings, ", ".join(f"`{name}`" for name in each.checked)))
        differences += [(f"`{each.name}`", f"`{name}`", each.differences[name]) for name in sorted(each.differences)]
    return [
        "## Conventions",
        _CONVENTIONS,
        _table(("Convention", "Meaning", "Sets", "Checked for"), rows),
        "These metrics are known to differ from the library's:",
        _table(("Convention", "Metric", "Why"), differences),
    ]


def _takers(metrics: Sequence[MetricInfo], name: str) -> list[str]:
    """The names of the metrics that take this shared option."""
    return [metric.name for metric in metrics if any(each.shared and each.name == name for each in metric.options)]


def _usual_options(metrics: Sequence[MetricInfo]) -> list[OptionInfo]:
    """Each shared option, with the default that most of these metrics give it."""
    options = [option for metric in metrics for option in metric.options if option.shared]
    uses = Counter((option.name, option.default_value) for option in options)
    return [
        max((option for option in options if option.name == name), key=lambda option: uses[name, option.default_value])
        for name in dict.fromkeys(option.name for option in options)
    ]


def _section(metric: MetricInfo, usual: Sequence[OptionInfo]) -> Iterator[str]:
    least = f"{metric.minimum:g}" if metric.HasField("minimum") else "-infinity"
    most = f"{metric.maximum:g}" if metric.HasField("maximum") else "infinity"
    facts = [f"From {least} to {most}."]
    if metric.HasField("higher_is_better"):
        facts.append(f"{'Higher' if metric.higher_is_better else 'Lower'} is better.")
    if metric.cutoff != CUTOFF_NONE:
        facts.append("Needs `@k`." if metric.cutoff == CUTOFF_REQUIRED else "Takes `@k`.")
    facts.append(f"Reads {'; '.join(metric.needs)}.")
    for option in metric.options:
        if option.shared and option not in usual:
            facts.append(f"The default is `{option.name}={option.default_value}`.")
    yield from (f"### {metric.name}", metric.definition, " ".join(facts))
    if own := [option for option in metric.options if not option.shared]:
        yield _options(own)


def _options(options: Iterable[OptionInfo]) -> str:
    rows = [
        (
            f"`{option.name}`",
            ", ".join(f"`{choice}`" for choice in option.choices) or option.accepts,
            _default(option),
            option.description,
        )
        for option in options
    ]
    return _table(("Option", "Accepts", "Default", "Meaning"), rows)


def _default(option: OptionInfo) -> str:
    if option.default_value not in option.choices:
        if option.default_value == "":
            return "required"
        if option.default_value == "none":
            return "unset"
    return f"`{option.default_value}`"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


if __name__ == "__main__":
    with recgauge.Client.local() as gauge:
        PAGE.write_text(render(gauge.list_metrics()), encoding="utf-8")
