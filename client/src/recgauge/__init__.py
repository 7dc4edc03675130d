"""The client of recgauge, a gRPC service that evaluates recommender systems.

with recgauge.Client.local() as gauge:
    result = gauge.evaluate(test=test, recommendations=lists, metrics=["ndcg@10"])
"""

import importlib
from typing import TYPE_CHECKING

from recgauge._errors import Error, InvalidInput, ServerError

if TYPE_CHECKING:
    from recgauge._async import AsyncClient
    from recgauge._client import Client
    from recgauge._results.checks import Finding
    from recgauge._results.comparison import Comparison, Difference
    from recgauge._results.evaluation import Evaluation, MetricResult
    from recgauge._results.loading import load
    from recgauge._results.plan import SampleSize
    from recgauge._results.robustness import Perturbation, StressTest
    from recgauge._results.simulation import Simulation
    from recgauge._results.split import Fold, Split
    from recgauge._tables.sources import File, Location, Upload

__all__ = [
    "AsyncClient",
    "Client",
    "Comparison",
    "Difference",
    "Error",
    "Evaluation",
    "File",
    "Finding",
    "Fold",
    "InvalidInput",
    "Location",
    "MetricResult",
    "Perturbation",
    "SampleSize",
    "ServerError",
    "Simulation",
    "Split",
    "StressTest",
    "Upload",
    "load",
]

# Loaded on first use, so that `recgauge --help` need not import gRPC or NumPy.
_HOMES = {
    "_async": ["AsyncClient"],
    "_client": ["Client"],
    "_results.checks": ["Finding"],
    "_results.comparison": ["Comparison", "Difference"],
    "_results.evaluation": ["Evaluation", "MetricResult"],
    "_results.loading": ["load"],
    "_results.plan": ["SampleSize"],
    "_results.robustness": ["Perturbation", "StressTest"],
    "_results.simulation": ["Simulation"],
    "_results.split": ["Fold", "Split"],
    "_tables.sources": ["File", "Location", "Upload"],
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(f"recgauge.{module}"), name)
        raise AttributeError(f"module 'recgauge' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
