"""The sections of each kind of result, between its findings and its provenance."""

from collections.abc import Sequence

from recgauge._report import contrasts, values
from recgauge._report.charts import MOST_ROWS, Row, Rows, Section, colour, cut
from recgauge._results.checks import Result
from recgauge._results.comparison import Comparison
from recgauge._results.estimates import Estimate
from recgauge._results.evaluation import Evaluation
from recgauge._results.plan import SampleSize
from recgauge._results.robustness import StressTest
from recgauge._results.split import PARTS, Split
from recgauge._show import comparison as shown_comparison
from recgauge._show import evaluation as shown_evaluation
from recgauge._show.blocks import Sheet

_TITLES: dict[type, str] = {SampleSize: "Experiment plan", StressTest: "Stress test"}
_PART_COLOURS = {"train": colour(0), "test": colour(1), "validation": colour(2), "history": colour(4)}


def systems_of(result: Result) -> values.Systems:
    if isinstance(result, StressTest):
        return {"model": next(iter(result.evaluations.values()))}
    if isinstance(result, Evaluation):
        return {name: own for name, own in {"model": result, **result.baselines}.items() if len(own)}
    return result.systems if isinstance(result, Comparison) else {}


def title(result: Result) -> str:
    if isinstance(result, Comparison):
        return "Experiment" if result.options.get("design") == "experiment" else "Comparison"
    return _TITLES.get(type(result), type(result).__name__)


def sections(result: Result, sheets: Sequence[Sheet]) -> list[Section]:
    """`sheets` are the tables that the result prints. Each goes in the section that it is about."""
    if isinstance(result, Split):
        found = [Section("Folds", "The rows in each part.", _folds(result), sheets)]
    elif isinstance(result, StressTest):
        level = 100 * result.reply.provenance.confidence
        about = f"Each metric after retraining, as the perturbation grows, with {level:g}% intervals."
        found = [Section("Robustness", about, list(contrasts.robustness(result)), sheets)]
    elif isinstance(result, Evaluation | Comparison):
        found = _scores(result)
    else:
        found = []
    rest = [sheet for sheet in sheets if not any(sheet in section.blocks for section in found)]
    found.append(Section("Figures", "", (), rest))
    return [section for section in found if section.charts or section.blocks]


def _scores(result: Evaluation | Comparison) -> list[Section]:
    systems, confidence, trade_off = systems_of(result), result.reply.provenance.confidence, result.reply.trade_off
    is_named = isinstance(result, Comparison) or bool(result.baselines)
    noun = "group" if title(result) == "Experiment" else "system"
    whole, *by_segment = shown_evaluation.values(systems, confidence, is_named, noun)
    intervals = f"{100 * confidence:g}% intervals"
    found = [
        Section("Values", f"Bars start at zero. Error bars are {intervals}.", list(values.bars(systems)), [whole]),
        Section("By cut-off", f"Each metric against k, with {intervals}.", list(values.against_k(systems))),
    ]
    segments = list(values.segments(systems))
    if isinstance(result, Comparison):
        about = f"Each {noun} minus its control. Lines are {intervals}, each for one comparison; the upright mark is 0."
        details = shown_comparison.details(result.differences, confidence, noun)
        found.insert(0, Section("Differences", about, list(contrasts.forests(result.differences)), details))
        segments = list(contrasts.segment_forests(result.differences)) or segments
    found += [
        Section("Segments", f"Within groups of users, with {intervals}.", segments, by_segment),
        Section("Curves", "These have no intervals.", list(values.curves(systems))),
        Section(
            "Trade-off",
            f"A point is unbeaten if no other is as good on both metrics and better on one. Lines are {intervals}.",
            list(contrasts.trade_offs(trade_off, values.colours(systems))),
            shown_evaluation.trade_off(trade_off),
        ),
    ]
    if isinstance(result, Evaluation):
        about = "Before and after retraining on perturbed data. The change is paired by user."
        found.append(
            Section("Perturbation", about, list(contrasts.changes(result.changes)), shown_evaluation.changes(result))
        )
    return found


def _folds(split: Split) -> list[Rows]:
    """One chart, so that all folds are on one scale."""
    folds = split.reply.folds
    groups = []
    for number, fold in enumerate(folds):
        counts = [(part, getattr(fold, part).rows, _PART_COLOURS[part]) for part in PARTS if fold.HasField(part)]
        prefix = f"fold {number} · " * (len(folds) > 1)
        groups.append([Row(prefix + part, _count(rows), paint) for part, rows, paint in counts])
    limit = MOST_ROWS // max(map(len, groups))
    return [Rows("Rows", [row for group in groups[:limit] for row in group], cut(limit, len(folds), "folds"))]


def _count(count: int) -> Estimate:
    absent = dict.fromkeys(("low", "high", "degrees_of_freedom", "standard_error", "at_users"))
    return Estimate(value=count, display=f"{count:,}", rounded=f"{count:,}", method="", reason="", **absent)
