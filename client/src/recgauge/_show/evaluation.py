"""What an evaluation shows."""

from collections.abc import Mapping, Sequence

from recgauge._replies.estimates import Counted
from recgauge._replies.evaluation import EvaluationReply, MetricResult
from recgauge._replies.segmentation import Segmentation
from recgauge._show import fairness, weights
from recgauge._show.blocks import Block, Remark, Sheet, check_counts, with_columns, with_interval
from recgauge._show.labels import with_direction, with_labels
from recgauge._show.notices import notices
from recgauge._show.reading import reading
from recgauge._show.runs import sources_of_doubt
from recgauge.v1.evaluate_pb2 import Provenance, TradeOff


def blocks(evaluation: EvaluationReply) -> list[Block]:
    systems: dict[str, Mapping[str, MetricResult]] = {"model": evaluation, **evaluation.baselines}
    provenance = evaluation.reply.provenance
    whole, *by_segment = values(systems, provenance.confidence, bool(evaluation.baselines))
    return [
        whole,
        *notices(evaluation.findings),
        *weights.sheets(provenance, systems),
        *by_segment,
        *segment_notes(evaluation.segmentations),
        *fairness.blocks(systems, provenance.confidence, bool(evaluation.baselines)),
        *changes(evaluation),
        *trade_off(evaluation.reply.trade_off),
        *setting(provenance, systems),
        *reading(provenance),
        *check_counts(evaluation),
    ]


def values(
    systems: Mapping[str, Mapping[str, MetricResult]], confidence: float, named: bool, noun: str = "system"
) -> list[Block]:
    """A table of each metric's value for each system, and one more for each column of segments."""
    labelled = [
        ([with_direction(metric, result.higher_is_better), *system], result)
        for (metric, *system), result in with_labels(systems, named)
    ]
    labels = ["metric", noun] if named else ["metric"]
    counts = _counts_shown([result for _, result in labelled])
    headers = [with_interval("value", confidence), *counts]

    def cells(result: Counted) -> list[str | int]:
        return [result.display, *(getattr(result, name) for name in counts.values())]

    rows = [[*label, *cells(result)] for label, result in labelled]
    whole = Sheet("", labels + headers, rows, labels=len(labels))
    shown: list[Block] = [with_columns(whole, sources_of_doubt([result for _, result in labelled]))]
    segments = [(label, each) for label, result in labelled for each in result.segments]
    for column in dict.fromkeys(each.column for _, each in segments):
        rows = [[*label, each.segment or "(none)", *cells(each)] for label, each in segments if each.column == column]
        shown.append(Sheet(f"By {column}", [*labels, column, *headers], rows, labels=len(labels) + 1))
    return shown


def segment_notes(segmentations: Mapping[str, Segmentation]) -> list[Block]:
    """A remark for each entry of `segment_by` that has bins, or in which some metric has no value."""
    notes: list[Block] = []
    for column, each in segmentations.items():
        lines = []
        if each.bins:
            edges = ", ".join(f"{name} {_edges(*own)}" for name, own in each.bins.items())
            lines.append(f"{each.description.removesuffix('.')}: {edges}.")
        if each.metrics_left_out:
            verb = "has" if len(each.metrics_left_out) == 1 else "have"
            lines.append(
                f"{', '.join(each.metrics_left_out)} {verb} no value in these segments, which divide what was held out."
            )
        if lines:
            notes.append(Remark(f"{column}: {' '.join(lines)}", minor=True))
    return notes


def _edges(least: int, most: int | None) -> str:
    if most is None:
        return f"{least:,} or more"
    return f"{least:,}" if least == most else f"{least:,} to {most:,}"


def changes(evaluation: EvaluationReply) -> list[Block]:
    rows = [
        [each.metric, each.before.display, each.after.display, each.display] for each in evaluation.changes.values()
    ]
    return [Sheet("Under the perturbation", ["metric", "before", "after", "change"], rows)] if rows else []


def trade_off(message: TradeOff) -> list[Block]:
    rows = [
        [
            point.system or "model",
            str(point.k or ""),
            point.x.display,
            point.y.display,
            "unbeaten" if point.unbeaten else "",
        ]
        for point in message.points
    ]
    return [Sheet("Trade-off", ["system", "k", message.x, message.y, ""], rows, labels=2)] if rows else []


def convention_used(provenance: Provenance, systems: Mapping[str, Mapping[str, MetricResult]]) -> str:
    """The convention's name, with any metrics for which its library may give another number."""
    results = [result for own in systems.values() for result in own.values()]
    unchecked = dict.fromkeys(result.metric for result in results if result.convention_caveat)
    if not unchecked:
        return provenance.convention
    return f"{provenance.convention}, which is not known to match its library on {', '.join(unchecked)}"


def setting(provenance: Provenance, systems: Mapping[str, Mapping[str, MetricResult]]) -> list[Block]:
    """A remark on the convention, the lists, the clusters and the folds, if there are any."""
    lines = [f"Under the convention {convention_used(provenance, systems)}."] if provenance.convention else []
    lines += units(provenance, systems)
    lines += [f"Pooled by user over {provenance.folds:,} folds."] if provenance.folds > 1 else []
    return [Remark(" ".join(lines), minor=True)] if lines else []


def units(provenance: Provenance, systems: Mapping[str, Mapping[str, Counted]]) -> list[str]:
    """Sentences that say what a list is and what the intervals are over, unless both are simply the user."""
    columns = [table.columns["list_by"] for table in provenance.tables if "list_by" in table.columns]
    lines = [f"A user has a list for each {columns[0]}."] if columns else []
    if any(result.clusters for results in systems.values() for result in results.values()):
        return [*lines, "Intervals are over the clusters of cluster_by, and not over users."]
    return [*lines, "Intervals are over users, and not over lists."] if lines else []


def _counts_shown(results: Sequence[Counted]) -> dict[str, str]:
    """The header of each column of counts, with the field that fills it."""
    counts = {"users": "users", "zeroed": "users_zeroed", "skipped": "users_skipped"}
    if any(result.has_several_lists for result in results):
        counts = {"users": "users", "lists": "lists", "zeroed": "lists_zeroed", "skipped": "lists_skipped"}
    return {"clusters": "clusters", **counts} if any(result.clusters for result in results) else counts
