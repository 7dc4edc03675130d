"""The parts that replies share, as messages."""

import bisect
import dataclasses
import functools
import itertools
from collections.abc import Iterable, Sequence
from importlib.metadata import version

from recgauge.v1 import estimate_pb2, evaluate_pb2, fairness_pb2, finding_pb2
from recgauge_server.options.scoring import Axes
from recgauge_server.results.findings import Checks
from recgauge_server.results.metric import Counts, Definition, MetricResult
from recgauge_server.results.provenance import Provenance, TableSummary
from recgauge_server.results.segmentation import Segmentation
from recgauge_server.results.trade_off import Point
from recgauge_server.results.weighting import Weighting
from recgauge_server.statistics.group_shares import GroupShares
from recgauge_server.statistics.intervals import Estimate
from recgauge_server.statistics.segment_gap import SegmentGap
from recgauge_server.transport.tables import ReplyTables

# A reply must fit in 4 MiB, however wide its tables are.
_BYTES_OF_HEADERS = 2**18


def estimate_message(estimate: Estimate) -> estimate_pb2.Estimate:
    return estimate_pb2.Estimate(
        value=estimate.value,
        low=estimate.low,
        high=estimate.high,
        display=estimate.display,
        method=estimate.method,
        degrees_of_freedom=estimate.degrees_of_freedom,
        standard_error=estimate.error,
        reason=estimate.reason,
        share_from_runs=estimate.share_from_runs,
        counted_in=estimate.counted_in if estimate.at_users else "",
        at_users=estimate.at_users,
        rounded=str(estimate.rounded),
    )


def counts_message(counts: Counts) -> estimate_pb2.Counts:
    return estimate_pb2.Counts(**vars(counts))


def _definition_message(definition: Definition) -> evaluate_pb2.Definition:
    """A definition without its guide, which the provenance holds once for all systems and cut-offs."""
    return evaluate_pb2.Definition(**{name: value for name, value in vars(definition).items() if name != "guide"})


def result_message(result: MetricResult, tables: ReplyTables) -> evaluate_pb2.MetricResult:
    return evaluate_pb2.MetricResult(
        metric=result.metric,
        definition=_definition_message(result.definition),
        estimate=estimate_message(result.estimate),
        counts=counts_message(result.counts),
        segments=[
            evaluate_pb2.SegmentResult(
                column=each.column,
                segment=each.segment,
                estimate=estimate_message(each.estimate),
                counts=counts_message(each.counts),
            )
            for each in result.segments
        ],
        curves=[estimate_pb2.Curve(**vars(curve)) for curve in result.curves],
        per_user=None if result.per_user is None else tables.message(result.per_user),
        gaps=map(_gap_message, result.gaps),
        shares=_shares_message(result.shares) if result.shares else None,
        weights=evaluate_pb2.WeightSummary(**vars(result.weights)) if result.weights else None,
    )


def _gap_message(gap: SegmentGap) -> fairness_pb2.SegmentGap:
    return fairness_pb2.SegmentGap(**{**vars(gap), "estimate": estimate_message(gap.estimate)})


def _shares_message(shares: GroupShares) -> fairness_pb2.GroupShares:
    groups = [
        fairness_pb2.GroupShare(
            group=each.group,
            exposure=estimate_message(each.exposure),
            catalog=each.catalog,
            relevance=estimate_message(each.relevance) if each.relevance else None,
            excess=estimate_message(each.excess),
        )
        for each in shares.groups
    ]
    return fairness_pb2.GroupShares(column=shares.column, count=shares.count, groups=groups)


def trade_off_message(axes: Axes | None, points: Sequence[Point]) -> evaluate_pb2.TradeOff | None:
    messages = [
        evaluate_pb2.TradeOffPoint(
            system=point.system,
            k=point.k,
            x=estimate_message(point.x),
            y=estimate_message(point.y),
            unbeaten=point.unbeaten,
        )
        for point in points
    ]
    return evaluate_pb2.TradeOff(x=axes.x, y=axes.y, points=messages) if axes else None


def checks_message(checks: Checks) -> finding_pb2.Checks:
    return finding_pb2.Checks(
        findings=[
            finding_pb2.Finding(
                code=finding.code,
                severity=finding_pb2.Severity.Value(f"SEVERITY_{finding.problem.severity.name}"),
                message=finding.problem.message,
                figures=finding.problem.figures,
                subject=finding.subject,
            )
            for finding in checks.findings
        ],
        passed=checks.passed,
        titles=checks.titles,
        passed_figures=checks.passed_figures,
        not_run=[finding_pb2.UnrunCheck(code=code, needs=needs) for code, needs in checks.not_run.items()],
    )


@functools.cache
def server_version() -> str:
    return version("recgauge")


def guide_messages(results: Iterable[MetricResult]) -> dict[str, evaluate_pb2.MetricGuide]:
    """A guide to the metric of each of these results, by its name."""
    guides = {each.definition.name: each.definition.guide for each in results if each.definition.guide}
    return {name: evaluate_pb2.MetricGuide(**vars(guide)) for name, guide in guides.items()}


def provenance_message(provenance: Provenance) -> evaluate_pb2.Provenance:
    return evaluate_pb2.Provenance(
        version=server_version(),
        confidence=provenance.confidence,
        convention=provenance.convention,
        folds=provenance.folds,
        runs=provenance.runs,
        kept_lists=provenance.kept_lists,
        segmentations=map(_segmentation_message, provenance.segmentations),
        weighting=_weighting_message(provenance.weighting) if provenance.weighting else None,
        tables=[_table_message(table, _BYTES_OF_HEADERS // len(provenance.tables)) for table in provenance.tables],
    )


def _weighting_message(weighting: Weighting) -> evaluate_pb2.Weighting:
    sensitivity = [
        evaluate_pb2.ValueAtPower(**{**vars(each), "estimate": estimate_message(each.estimate)})
        for each in weighting.sensitivity
    ]
    return evaluate_pb2.Weighting(source=weighting.source, description=weighting.description, sensitivity=sensitivity)


def _table_message(table: TableSummary, room: int) -> evaluate_pb2.TableSummary:
    """A table's summary. Each of its lists of columns is cut to about `room` bytes."""

    def fitting(headers: Sequence[str]) -> Sequence[str]:
        sizes = itertools.accumulate(len(header.encode()) + 4 for header in headers)
        return headers[: bisect.bisect_right(list(sizes), room)]

    unread = table.unread
    return evaluate_pb2.TableSummary(
        name=str(table.key),
        kind=table.key.kind,
        system=table.key.system or "",
        rows=table.rows,
        columns=table.columns,
        named_columns=fitting(table.named),
        unread_columns=fitting(unread),
        unread_count=len(unread),
        uses=[
            evaluate_pb2.ColumnUse(use=words, columns=fitting(headers), column_count=len(headers))
            for words, headers in table.uses.items()
        ],
        fingerprint=f"{table.fingerprint:016x}",
    )


def _segmentation_message(segmentation: Segmentation) -> evaluate_pb2.Segmentation:
    return evaluate_pb2.Segmentation(**dataclasses.asdict(segmentation))
