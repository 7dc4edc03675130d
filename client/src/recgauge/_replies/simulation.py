"""The result of `Client.simulate`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from recgauge._replies.evaluation import Fetch
from recgauge.v1.simulate_pb2 import SimulateResponse

Columns = Mapping[str, NDArray[Any]]
TABLES = ("interactions", "train", "test", "items", "users")
OUTPUTS = ("recommendations", "predictions")


@dataclass(frozen=True)
class Simulation:
    """Synthetic tables, each a dict of arrays. `recommendations` and `predictions` hold one for each model."""

    notice: str
    interactions: Columns = field(repr=False)
    train: Columns = field(repr=False)
    test: Columns = field(repr=False)
    items: Columns = field(repr=False)
    users: Columns = field(repr=False)
    recommendations: Mapping[str, Columns] = field(repr=False)
    predictions: Mapping[str, Columns] = field(repr=False)


def simulation(reply: SimulateResponse, fetch: Fetch) -> Simulation:
    tables: dict[str, Any] = {name: fetch(getattr(reply, name)) for name in TABLES}
    tables |= {kind: {model.name: fetch(getattr(model, kind)) for model in reply.models} for kind in OUTPUTS}
    return Simulation(reply.notice, **tables)
