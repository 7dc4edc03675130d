"""The results of `Client.simulate` and `Client.simulate_experiment`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from recgauge._replies.evaluation import Fetch
from recgauge.v1.simulate_pb2 import SimulateResponse

Columns = Mapping[str, NDArray[Any]]
TABLES = ("interactions", "train", "test", "items", "users")
EXPERIMENT_TABLES = ("assignments", "events", "truth")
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


@dataclass(frozen=True)
class SimulatedExperiment:
    """A synthetic A/B test. Each table is a dict of arrays, and `truth` has the lift by device and by day."""

    notice: str
    assignments: Columns = field(repr=False)
    events: Columns = field(repr=False)
    truth: Columns = field(repr=False)

    def true_lift(self, days: int, device: str = "all") -> float:
        """B's true relative lift in clicks, purchases and revenue, in a window of so many days from assignment."""
        lifts = self.truth["lift_so_far"][(self.truth["day"] == days) & (self.truth["device"] == device)]
        if not len(lifts):
            devices = ", ".join(dict.fromkeys(self.truth["device"]))
            raise KeyError(f"The truth covers 1 to {self.truth['day'].max()} whole days, and the devices {devices}.")
        return float(lifts[0])


def simulated_experiment(reply: SimulateResponse, fetch: Fetch) -> SimulatedExperiment:
    tables: dict[str, Any] = {name: fetch(getattr(reply.experiment, name)) for name in EXPERIMENT_TABLES}
    return SimulatedExperiment(reply.notice, **tables)
