"""How far metrics agree on which system is better."""

import itertools
import math
from collections.abc import Mapping, Sequence

import numpy as np

from recgauge_server.comparison.differences import Agreement, Judged
from recgauge_server.errors import quoted
from recgauge_server.evaluation.results import MetricResult
from recgauge_server.findings.checks import Checks, Problem, Severity


def agreements(systems: Mapping[str, Sequence[MetricResult]]) -> list[Agreement]:
    """Kendall's tau-b for each pair of metrics that have a direction, over the systems that have both."""
    merit: dict[str, np.ndarray[tuple[int], np.dtype[np.float64]]] = {}
    for place, results in enumerate(systems.values()):
        for result in results:
            if result.definition.higher_is_better is not None and result.estimate.value is not None:
                values = merit.setdefault(result.metric, np.full(len(systems), np.nan))
                values[place] = result.estimate.value * (1 if result.definition.higher_is_better else -1)
    orders = {metric: np.sign(values[:, None] - values) for metric, values in merit.items()}
    found = []
    for metric, other in itertools.combinations(orders, 2):
        one, two = orders[metric], orders[other]
        both = ~np.isnan(one * two)
        untied = math.sqrt(np.count_nonzero(one[both]) * np.count_nonzero(two[both]))
        found.append(Agreement(metric, other, float((one * two)[both].sum() / untied) if untied else None))
    return found


def check_agreement(checks: Checks, judged: Sequence[Judged]) -> None:
    if len({each.difference.metric for each in judged}) < 2:
        return
    checks.record("metrics_disagree", None)
    outcomes: dict[tuple[str, str], dict[str, str]] = {}
    for each in judged:
        pair = each.difference.system, each.difference.control
        outcomes.setdefault(pair, {}).setdefault(each.verdict, each.difference.metric_in_prose)
    for (system, control), metrics in outcomes.items():
        if "better" in metrics and "worse" in metrics:
            message = (
                f"{quoted(system)} beats {quoted(control)} on {metrics['better']} but loses on {metrics['worse']}. "
                "Go by the metric that is closest to how the output is used, and that no other finding warns of."
            )
            checks.record("metrics_disagree", Problem(Severity.NOTE, message), system)
