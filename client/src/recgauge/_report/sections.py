"""The sections of each kind of result, between its findings and its provenance."""

from collections.abc import Sequence

from recgauge._replies.checks import Reply
from recgauge._replies.comparison import ComparisonReply
from recgauge._replies.estimates import Estimate
from recgauge._replies.evaluation import EvaluationReply
from recgauge._replies.plan import SampleSizeReply
from recgauge._replies.robustness import PerturbationReply, StressTestReply
from recgauge._replies.split import PARTS, SplitReply
from recgauge._report import contrasts, fairness, values
from recgauge._report.charts import MOST_ROWS, Row, Rows, Section, colour, omission_note
from recgauge._show import comparison as shown_comparison
from recgauge._show import evaluation as shown_evaluation
from recgauge._show import losses
from recgauge._show.blocks import Sheet

_TITLES: dict[type, str] = {
    EvaluationReply: "Evaluation",
    ComparisonReply: "Comparison",
    SampleSizeReply: "Experiment plan",
    SplitReply: "Split",
    PerturbationReply: "Perturbation",
    StressTestReply: "Stress test",
}
_PART_COLOURS = {"train": colour(0), "test": colour(1), "validation": colour(2), "history": colour(4)}


def systems_of(result: Reply) -> values.Systems:
    """Each system's results by metric, for any kind of result."""
    if isinstance(result, StressTestReply):
        return {"model": next(iter(result.evaluations.values()))}
    if isinstance(result, EvaluationReply):
        return {name: own for name, own in {"model": result, **result.baselines}.items() if len(own)}
    return result.systems if isinstance(result, ComparisonReply) else {}


def title(result: Reply) -> str:
    if isinstance(result, ComparisonReply) and result.options.get("design") == "experiment":
        return "Experiment"
    return next(name for kind, name in _TITLES.items() if isinstance(result, kind))


def sections(result: Reply, sheets: Sequence[Sheet]) -> list[Section]:
    """The sections of a result's page.

    `sheets` are the tables that the result prints. Each goes in the section that it is about.
    """
    if isinstance(result, SplitReply):
        found = [Section("Folds", "The rows in each part.", _fold_charts(result), sheets)]
    elif isinstance(result, StressTestReply):
        level = 100 * result.reply.provenance.confidence
        about = f"Each metric after retraining, as the perturbation grows, with {level:g}% intervals."
        found = [Section("Robustness", about, list(contrasts.robustness(result)), sheets)]
    elif isinstance(result, EvaluationReply | ComparisonReply):
        found = _score_sections(result)
    else:
        found = []
    rest = [sheet for sheet in sheets if not any(sheet in section.blocks for section in found)]
    found.append(Section("Figures", "", (), rest))
    return [section for section in found if section.charts or section.blocks]


def _score_sections(result: EvaluationReply | ComparisonReply) -> list[Section]:
    systems, confidence, trade_off = systems_of(result), result.reply.provenance.confidence, result.reply.trade_off
    is_named = isinstance(result, ComparisonReply) or bool(result.baselines)
    noun = "group" if title(result) == "Experiment" else "system"
    whole, *by_segment = shown_evaluation.values(systems, confidence, is_named, noun)
    intervals = f"{100 * confidence:g}% intervals"
    units = shown_evaluation.units(result.reply.provenance, systems)
    found = [
        Section(
            "Values",
            " ".join([f"Bars start at zero. Error bars are {intervals}.", *units]),
            list(values.bars(systems)),
            [whole],
        ),
        Section("By cut-off", f"Each metric against k, with {intervals}.", list(values.against_k(systems))),
    ]
    segments, notes = list(values.segments(systems)), shown_evaluation.segment_notes(result.segmentations)
    if isinstance(result, ComparisonReply):
        about = f"Each {noun} minus its control. Lines are {intervals}, each for one comparison; the upright mark is 0."
        details = shown_comparison.details(result.differences, confidence, noun)
        found.insert(0, Section("Differences", about, list(contrasts.forests(result.differences)), details))
        where = [*losses.named_slices(result), *losses.worst_cases(result.differences)]
        found.insert(0, Section("Where they differ", "", (), where))
        segments = list(contrasts.segment_forests(result.differences)) or segments
    found += [
        Section("Segments", f"Within each segment, with {intervals}.", segments, [*notes, *by_segment]),
        *fairness.sections(systems, confidence, is_named),
        Section("Curves", "These have no intervals.", list(values.curves(systems))),
        Section(
            "Trade-off",
            f"A point is unbeaten if no other is as good on both metrics and better on one. Lines are {intervals}.",
            list(contrasts.trade_offs(trade_off, values.colours(systems))),
            shown_evaluation.trade_off(trade_off),
        ),
    ]
    if isinstance(result, EvaluationReply):
        about = "Before and after retraining on perturbed data. The change is paired by user."
        found.append(
            Section("Perturbation", about, list(contrasts.changes(result.changes)), shown_evaluation.changes(result))
        )
    return found


def _fold_charts(split: SplitReply) -> list[Rows]:
    """The sizes of a split's parts, as one chart so that all folds are on one scale."""
    folds = split.reply.folds
    groups = []
    for number, fold in enumerate(folds):
        counts = [(part, getattr(fold, part).rows, _PART_COLOURS[part]) for part in PARTS if fold.HasField(part)]
        prefix = f"fold {number} · " if len(folds) > 1 else ""
        groups.append([Row(prefix + part, _as_estimate(rows), paint) for part, rows, paint in counts])
    limit = MOST_ROWS // max(map(len, groups))
    return [Rows("Rows", [row for group in groups[:limit] for row in group], omission_note(limit, len(folds), "folds"))]


def _as_estimate(count: int) -> Estimate:
    """A count as an estimate with no interval, which a bar chart can draw."""
    absent = dict.fromkeys(("low", "high", "degrees_of_freedom", "standard_error", "at_users"))
    return Estimate(
        value=count, display=f"{count:,}", rounded=f"{count:,}", method="", reason="", counted_in="", **absent
    )
