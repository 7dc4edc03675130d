"""Checks that a metric of the whole ranking is not asked of lists that hold only its top."""

from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Caution
from recgauge_server.checks.check import Check, GatherWithRun
from recgauge_server.checks.stats import CheckStats
from recgauge_server.checks.views import ListsInFold
from recgauge_server.errors import quoted
from recgauge_server.metrics.request import MetricRequest
from recgauge_server.metrics.run import ScoringRun
from recgauge_server.results.findings import PASSED, CheckResult, Problem, Severity

_MOST_OF_THE_ITEMS = 0.5


@dataclass(frozen=True)
class _Lists(CheckStats):
    lists: int
    slots: int
    are_from_embeddings: bool


def _gather(view: ListsInFold) -> _Lists:
    sent = view.sent
    return _Lists(int(np.count_nonzero(sent.groups.sizes)), len(sent), sent.table.raw.ranking is not None)


def _judge(sent: _Lists, run: ScoringRun) -> CheckResult:
    metrics = [each for each in run.job.metrics if Caution.NEEDS_FULL_RANKING in each.registered.declaration.cautions]
    return [_of_metric(metric, sent, len(run.items)) for metric in metrics]


def _of_metric(metric: MetricRequest, sent: _Lists, items: int) -> CheckResult:
    length = items if sent.are_from_embeddings or not sent.lists else sent.slots / sent.lists
    length = min(length, metric.k or length)
    if length >= _MOST_OF_THE_ITEMS * items:
        return PASSED
    return Problem(
        Severity.WARNING,
        f"{quoted(metric.text)} takes about {length:,.0f} of {items:,} items as the whole ranking, and counts every "
        "other relevant item as last. Send embeddings or lists of all items, and ask for it without a cut-off.",
        {"length": length, "items": items},
    )


CHECK = Check(
    code="partial_ranking",
    title="Metrics of the whole ranking are given one",
    needs="lists, and a metric such as `catalog_auc`",
    fires_when="The lists, after any cut, hold under half of the call's items, on average",
    severity="warning",
    steps=[GatherWithRun(ListsInFold, _gather, _judge)],
    is_special=True,
)
