"""How far metrics agree on which system is better."""

import itertools
import math
from collections.abc import Mapping, Sequence

import numpy as np

from recgauge_server.results.differences import Agreement
from recgauge_server.results.metric import MetricResult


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
