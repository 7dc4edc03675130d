"""The tables of gaps between segments, and of exposure by group."""

from recgauge._replies.evaluation import MetricResult
from recgauge._replies.fairness import GroupShare, GroupShares, SegmentGap
from recgauge._show.blocks import Block, Remark, Sheet, p_text, with_interval
from recgauge._show.labels import Systems, with_labels


def blocks(systems: Systems, confidence: float, named: bool) -> list[Block]:
    return [*gaps(systems, confidence, named), *_remarks(systems), *exposure(systems, confidence, named)]


def gaps(systems: Systems, confidence: float, named: bool) -> list[Sheet]:
    """A table of the gap in each metric between the segments of each column, if there is any."""
    rows = [
        [*label, gap.column, *_extremes(gap, result), gap.display, p_text(gap.p_value)]
        for label, result in with_labels(systems, named)
        for gap in result.gaps.values()
        if gap.value is not None
    ]
    labels = ["metric", "system", "column"] if named else ["metric", "column"]
    headers = [*labels, "best", "worst", with_interval("gap", confidence), "p"]
    return [Sheet("Gaps between segments", headers, rows, labels=len(labels))] if rows else []


def _remarks(systems: Systems) -> list[Block]:
    """A remark on the gaps, in which each note is given once, with the metrics that it is about."""
    by_note: dict[str, dict[str, list[str]]] = {}
    for (metric, system), result in with_labels(systems, named=True):
        for note in dict.fromkeys(note for gap in result.gaps.values() for note in _notes(gap, result)):
            by_note.setdefault(note, {}).setdefault(metric, []).append(system)

    def subject(metric: str, own: list[str]) -> str:
        is_of_all = len(own) == sum(1 for results in systems.values() if metric in results)
        return metric if is_of_all else f"{metric} of {' and '.join(own)}"

    lines = [f"On {', '.join(subject(*each) for each in own.items())}, {note}." for note, own in by_note.items()]
    return [Remark(" ".join(lines), minor=True)] if lines else []


def _extremes(gap: SegmentGap, result: MetricResult) -> list[str]:
    """The cells that name the best and the worst segment."""
    best, worst = gap.best or "(none)", gap.worst or "(none)"
    if not gap.value:
        return ["", ""]
    return [f"{best} (highest)", f"{worst} (lowest)"] if result.higher_is_better is None else [best, worst]


def _notes(gap: SegmentGap, result: MetricResult) -> list[str]:
    """What a gap's row does not say, as the ends of sentences."""
    if gap.value is None:
        holds_for_all = all(other.reason == gap.reason for other in result.gaps.values())
        which = "no gap" if holds_for_all else f"no gap by {gap.column}"
        return [f"{which} is given, as {gap.reason}"]
    notes = []
    if gap.segments_left_out:
        total = gap.segments + gap.segments_left_out
        notes.append(f"the gap by {gap.column} is over the {gap.segments:,} of {total:,} segments with enough data")
    if gap.clearest_pair and gap.clearest_pair != (gap.best, gap.worst):
        better, worse = (name or "(none)" for name in gap.clearest_pair)
        notes.append(f"the clearest difference by {gap.column} is between {better} and {worse}")
    return notes


def exposure(systems: Systems, confidence: float, named: bool) -> list[Sheet]:
    """A table of the groups' shares for each metric that has them."""
    by_metric: dict[str, list[tuple[list[str], GroupShares]]] = {}
    for (metric, *system), result in with_labels(systems, named):
        if result.shares:
            by_metric.setdefault(metric, []).append((system, result.shares))
    return [_shares_sheet(metric, own, confidence) for metric, own in by_metric.items()]


def _shares_sheet(metric: str, systems: list[tuple[list[str], GroupShares]], confidence: float) -> Sheet:
    """One metric's table, in which a group's rows for all the systems are together."""
    system_label, first = systems[0]
    groups = dict.fromkeys(group for _, shares in systems for group in shares)
    rows = [
        [group, *system, *_share_cells(shares[group])]
        for group in groups
        for system, shares in systems
        if group in shares
    ]
    labels = [first.column, "system"] if system_label else [first.column]
    headers = [*labels, "catalog", with_interval("exposure", confidence)]
    has_relevance = next(iter(first.values())).relevance is not None
    headers += ["relevance", "exposure - relevance"] if has_relevance else ["exposure - catalog"]
    title = f"Shares for {metric}"
    if len(first) < first.count:
        title += f": the largest {len(first):,} of {first.count:,} groups (its option top lists more)"
    return Sheet(title, headers, rows, labels=len(labels))


def _share_cells(share: GroupShare) -> list[str]:
    estimates = [each.display for each in (share.exposure, share.relevance, share.excess) if each]
    return [f"{share.catalog:.3g}", *estimates]
