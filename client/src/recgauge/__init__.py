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
    from recgauge._replies.checks import Finding
    from recgauge._replies.comparison import Difference
    from recgauge._replies.evaluation import MetricResult
    from recgauge._replies.simulation import Simulation
    from recgauge._replies.split import Fold
    from recgauge._results.kinds import (
        Comparison,
        Evaluation,
        MetricValidation,
        Perturbation,
        SampleSize,
        Split,
        StressTest,
    )
    from recgauge._results.loading import load
    from recgauge._tables.embeddings import Embeddings
    from recgauge._tables.sources import File, Location, Runs, Sparse, Upload

__all__ = [
    "AsyncClient",
    "Client",
    "Comparison",
    "Difference",
    "Embeddings",
    "Error",
    "Evaluation",
    "File",
    "Finding",
    "Fold",
    "InvalidInput",
    "Location",
    "MetricResult",
    "MetricValidation",
    "Perturbation",
    "Runs",
    "SampleSize",
    "ServerError",
    "Simulation",
    "Sparse",
    "Split",
    "StressTest",
    "Upload",
    "load",
]

# Loaded on first use, so that `recgauge --help` need not import gRPC or NumPy.
_HOMES = {
    "_async": ["AsyncClient"],
    "_client": ["Client"],
    "_replies.checks": ["Finding"],
    "_replies.comparison": ["Difference"],
    "_replies.evaluation": ["MetricResult"],
    "_replies.simulation": ["Simulation"],
    "_replies.split": ["Fold"],
    "_results.kinds": [
        "Comparison",
        "Evaluation",
        "MetricValidation",
        "Perturbation",
        "SampleSize",
        "Split",
        "StressTest",
    ],
    "_results.loading": ["load"],
    "_tables.embeddings": ["Embeddings"],
    "_tables.sources": ["File", "Location", "Runs", "Sparse", "Upload"],
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(f"recgauge.{module}"), name)
        raise AttributeError(f"module 'recgauge' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
