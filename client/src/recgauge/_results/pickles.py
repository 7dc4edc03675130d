"""Lets results that version 0.1 pickled be loaded.

A pickle names each class by its module. Version 0.1 kept these classes in modules of this package, so this module
holds them all and answers to each of those names.
"""

import sys

from recgauge._replies.checks import Finding
from recgauge._replies.comparison import Difference, DifferenceView, OmnibusTest
from recgauge._replies.contrasts import Change, TradeOffPoint
from recgauge._replies.estimates import Curve, Estimate
from recgauge._replies.evaluation import MetricResult, SegmentResult
from recgauge._replies.simulation import Simulation
from recgauge._replies.split import Fold
from recgauge._results.kinds import Comparison, Evaluation, Perturbation, SampleSize, Split, StressTest

__all__ = [
    "Change", "Comparison", "Curve", "Difference", "DifferenceView", "Estimate", "Evaluation", "Finding", "Fold",
    "MetricResult", "OmnibusTest", "Perturbation", "SampleSize", "SegmentResult", "Simulation", "Split", "StressTest",
    "TradeOffPoint",
]  # fmt: skip

_OLD_MODULES = "checks comparison contrasts estimates evaluation plan robustness simulation split"


def register_old_modules() -> None:
    for name in _OLD_MODULES.split():
        sys.modules[f"recgauge._results.{name}"] = sys.modules[__name__]
