"""The sections of each kind of result, apart from its findings, its definitions and its provenance."""

from collections.abc import Sequence

from recgauge._replies.checks import Reply
from recgauge._replies.comparison import ComparisonReply
from recgauge._replies.evaluation import EvaluationReply
from recgauge._replies.plan import SampleSizeReply
from recgauge._replies.robustness import PerturbationReply, StressTestReply
from recgauge._replies.split import SplitReply
from recgauge._replies.validation import MetricValidationReply
from recgauge._report import contrasts, decision, fairness, folds, over_time, policies, validation, values
from recgauge._report.charts import Section
from recgauge._show import breakdowns, event_counts, interleaving, losses, weights
from recgauge._show import comparison as shown_comparison
from recgauge._show import evaluation as shown_evaluation
from recgauge._show.blocks import Remark, Sheet

_TITLES: dict[type, str] = {
    EvaluationReply: "Evaluation",
    ComparisonReply: "Comparison",
    SampleSizeReply: "Experiment plan",
    MetricValidationReply: "Validation of offline metrics",
    SplitReply: "Split",
    PerturbationReply: "Perturbation",
    StressTestReply: "Stress test",
}
_ABOUT_DIFFERENCES = (
    "In the table, p is the chance of so large a difference if there were none, adjusted is p allowing for the number "
    "of comparisons, and won/tied/lost counts users."
)
_ABOUT_COUNTS = "Zeroed users scored 0 by rule, as when they had no list. Skipped users were left out."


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
    if isinstance(result, ComparisonReply) and result.options.get("design") == "interleaving":
        return "Interleaving"
    if isinstance(result, ComparisonReply) and result.options.get("design") == "policies":
        return "Off-policy estimates"
    return next(name for kind, name in _TITLES.items() if isinstance(result, kind))


def sections(result: Reply, printed: Sequence[Sheet | Remark]) -> list[Section]:
    """The sections of a result's page.

    `printed` holds the tables and remarks that the result prints. Each goes in the section that it is about, and minor
    remarks that have none go to the foot.
    """
    sheets = [each for each in printed if isinstance(each, Sheet) or not each.minor]
    if isinstance(result, SplitReply):
        found = [Section("Folds", "", folds.charts(result), sheets)]
    elif isinstance(result, StressTestReply):
        level = 100 * result.reply.provenance.confidence
        about = f"Each metric after retraining, as the perturbation grows, with {level:g}% intervals."
        found = [Section("Robustness", about, list(contrasts.robustness(result)), sheets)]
    elif isinstance(result, MetricValidationReply):
        found = validation.sections(result)
    elif isinstance(result, EvaluationReply | ComparisonReply):
        found = _score_sections(result)
    else:
        found = []
    rest = [each for each in printed if not any(each in section.blocks for section in found)]
    notes = [each for each in rest if isinstance(each, Remark) and each.minor]
    return [
        *found,
        Section("Figures", "", (), [each for each in rest if each not in notes]),
        Section("Notes", "", (), notes),
    ]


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
            " ".join([f"Bars start at zero. Error bars and brackets are {intervals}.", *units]),
            list(values.bars(systems)),
            [whole, Remark(_ABOUT_COUNTS, minor=True)],
            is_first=isinstance(result, EvaluationReply),
        ),
        Section("Weighting", "", (), weights.sheets(result.reply.provenance, systems)),
        Section("By cut-off", f"Each metric against k, with {intervals}.", list(values.against_k(systems))),
    ]
    segments, notes = list(values.segments(systems)), shown_evaluation.segment_notes(result.segmentations)
    if isinstance(result, ComparisonReply):
        about = f"Each {noun} minus its control. Lines are {intervals}, each for one comparison; the upright mark is 0."
        details = [*interleaving.remarks(result), *shown_comparison.details(result.differences, confidence, noun)]
        forests = list(contrasts.forests(result.differences))
        differences = Section("Differences", about, forests, [*details, Remark(_ABOUT_DIFFERENCES, minor=True)])
        found = [differences, policies.estimators(result), over_time.section(result.differences, confidence), *found]
        where = [*losses.named_slices(result), *losses.worst_cases(result.differences)]
        found = [
            policies.diagnostics(result),
            *decision.sections(result),
            Section("Where they differ", "", (), where),
            *found,
        ]
        found.append(Section("Who and what counts", "", (), event_counts.sheets(result)))
        segments = list(contrasts.segment_forests(result.differences)) or segments
        notes = [*breakdowns.segment_tests(result.differences), *notes]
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
