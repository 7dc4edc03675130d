"""The metrics for a call that names none."""

from collections.abc import Mapping

import numpy as np

from recgauge_server.metrics.registry import Registry
from recgauge_server.tables.table import Table


def suggested(tables: Mapping[str, Table], baselines: bool, registry: Registry) -> list[str]:
    """Those that plugins suggest for the outputs that were sent, and whose other tables were sent too."""
    kinds = {name.partition(" ")[0]: table for name, table in tables.items()}
    sent, outputs = set(kinds), set()
    if baselines and sent.isdisjoint(("recommendations", "predictions")):
        sent |= {"recommendations", "predictions"}
    if "recommendations" in sent:
        outputs.add("lists")
    rated = [kinds[name] for name in ("predictions", "test") if name in kinds and kinds[name].has("rating")]
    if "predictions" in sent and (rated or "predictions" in kinds):
        is_binary = bool(rated) and np.isin(rated[0]["rating"].distinct_numbers, (0, 1)).all()
        outputs.add("probabilities" if is_binary else "ratings")
    return [
        registered.name + "@10" * (registered.cutoff != "none")
        for registered in sorted(
            registry.metrics.values(), key=lambda each: "test" not in each.needs
        )  # Accuracy first.
        if registered.declaration.suggested_for & outputs
        # A need may name other tables that would do: "train, or items". Without `test`, predictions say so themselves.
        and all("unless" in need or not sent.isdisjoint(need.split(", or ")) for need in registered.needs)
    ]
