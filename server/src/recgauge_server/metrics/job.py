"""What is to be scored, apart from the tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from recgauge_server.context import CallContext
from recgauge_server.errors import refuse
from recgauge_server.inputs.kinds import LISTS, RANKED_LISTS, SCORED_PAIRS
from recgauge_server.inputs.slices.slicer import Slicer
from recgauge_server.inputs.systems import System
from recgauge_server.limits import Limits
from recgauge_server.metrics.registry import Registry
from recgauge_server.metrics.request import MetricRequest, at_cutoffs, convention_named, resolve_all
from recgauge_server.metrics.suggestions import suggested
from recgauge_server.metrics.weighting import prepared_for_weights
from recgauge_server.options.scoring import ScoringOptions
from recgauge_server.tables.kinds import TEST, Kind, TableKey
from recgauge_server.tables.raw import RawTable
from recgauge_server.tables.table import Table, assign_roles, with_roles


@dataclass(frozen=True)
class Job:
    """The metrics to run on each system, with the call's options and context."""

    metrics: Sequence[MetricRequest]
    systems: Sequence[System]
    """The caller's own systems. The baselines are scored on the users and rows of the first."""
    options: ScoringOptions
    context: CallContext
    is_comparison: bool
    """Whether the systems will be compared with each other, as in Compare, or each stands alone, as in Evaluate."""
    slicers: Sequence[Slicer] = ()
    """The entries of `segment_by` that are no columns of `users`. The driver fills them in."""

    def reads(self, kind: Kind) -> bool:
        """Whether any metric needs a table of this kind."""
        return any(kind in need.any_of for metric in self.metrics for need in metric.registered.needs)

    @property
    def on_pairs(self) -> list[MetricRequest]:
        """The metrics of predicted ratings or probabilities."""
        return [metric for metric in self.metrics if metric.registered.first_input is SCORED_PAIRS]

    @property
    def on_lists(self) -> list[MetricRequest]:
        """The metrics of ranked lists."""
        return [metric for metric in self.metrics if metric.registered.first_input in (LISTS, RANKED_LISTS)]


def depth_of(metrics: Sequence[MetricRequest]) -> int | None:
    """The largest cut-off of these metrics; None if one of them reads whole lists."""
    cutoffs = [metric.k for metric in metrics]
    return None if None in cutoffs else max(filter(None, cutoffs), default=None)


def metrics_asked(
    tables: Mapping[TableKey, RawTable], options: ScoringOptions, registry: Registry, limits: Limits
) -> list[MetricRequest]:
    """The metrics that the request names or, if it names none, those that suit its tables."""
    texts = list(options.metrics)
    if options.trade_off and options.cutoffs:
        refuse("With a trade-off, set the cutoffs in trade_off, and write each other metric with its @k.")
    if options.trade_off:
        texts += [text for pair in options.trade_off.texts for text in pair]
    if not texts:
        texts = suggested(with_roles(tables, options.columns, limits), options, registry)
        if options.cutoffs:
            texts = [text.partition("@")[0] for text in texts]
    if not texts:
        refuse("There is nothing to score. Send recommendations with test or train, or predictions; or name a metric.")
    limits.check("max_metrics", max(len(texts), len(options.cutoffs)))
    every = at_cutoffs(texts, options.cutoffs, registry)
    limits.check("max_metrics", len(every))
    metrics = resolve_all(every, options.convention, registry, has_lists=bool(options.list_by))
    if options.cutoffs and every == texts:
        refuse("No metric can take the cutoffs. Name a metric of lists without its @k, such as ndcg.")
    if source := options.weight_source:
        return [prepared_for_weights(metric, source) for metric in metrics]
    return metrics


def with_grade_column(
    tables: Mapping[TableKey, RawTable], options: ScoringOptions, registry: Registry
) -> ScoringOptions:
    """The options, with the column that the convention's library reads grades from named as the test's `relevance`.

    They stay as they are if the test table has other grades, or the caller named that column for another role.
    """
    convention = convention_named(options.convention, registry)
    if convention is None or not convention.grade_column or TEST not in tables:
        return options
    assigned = assign_roles(tables, options.columns)[TEST]
    test = Table(TEST, tables[TEST], assigned)
    found = test.finder.named(convention.grade_column)
    is_taken = any(test.finder.named(header) == found for header in assigned.values())
    if not found or is_taken or test.has("relevance") or test.has("rating"):
        return options
    return replace(options, columns={**options.columns, "test.relevance": convention.grade_column})
