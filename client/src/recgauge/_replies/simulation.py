"""The results of `Client.simulate`, `Client.simulate_experiment` and `Client.simulate_feedback`."""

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
FEEDBACK_TABLES = ("log", "logging_policy", "positions", "true_values", "ratings", "random_ratings", "true_errors")
FEEDBACK_OUTPUTS = ("policies", *OUTPUTS)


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


@dataclass(frozen=True)
class SimulatedFeedback:
    """Synthetic clicks with position bias, and self-selected ratings. Each table is a dict of arrays.

    `policies` and `recommendations` hold the same policies, as tables of probabilities and as plain lists.
    `predictions` has a table for each predictor of ratings.
    """

    notice: str
    log: Columns = field(repr=False)
    logging_policy: Columns = field(repr=False)
    positions: Columns = field(repr=False)
    policies: Mapping[str, Columns] = field(repr=False)
    recommendations: Mapping[str, Columns] = field(repr=False)
    true_values: Columns = field(repr=False)
    ratings: Columns = field(repr=False)
    random_ratings: Columns = field(repr=False)
    predictions: Mapping[str, Columns] = field(repr=False)
    true_errors: Columns = field(repr=False)

    def true_value(self, policy: str, *, per_request: bool = False) -> float:
        """The expected clicks of a policy, or of "logged", for each item shown or for each request of the log."""
        return _look_up(self.true_values, "policy", policy, "clicks_per_request" if per_request else "click_rate")

    def true_error(self, predictor: str, metric: str = "rmse") -> float:
        """A predictor's "rmse" or "mae" over every pair of a user and an item, rated or not."""
        if metric not in ("rmse", "mae"):
            raise KeyError(f"The truth covers rmse and mae, not {metric!r}.")
        return _look_up(self.true_errors, "predictor", predictor, metric)


def _look_up(truth: Columns, key: str, name: str, column: str) -> float:
    values = dict(zip(truth[key], truth[column], strict=True))
    if name not in values:
        raise KeyError(f"There is no {key} {name!r}. The truth covers {', '.join(values)}.")
    return float(values[name])


def simulated_feedback(reply: SimulateResponse, fetch: Fetch) -> SimulatedFeedback:
    made = reply.feedback
    return SimulatedFeedback(
        reply.notice,
        policies={policy.name: fetch(policy.probabilities) for policy in made.policies},
        recommendations={policy.name: fetch(policy.recommendations) for policy in made.policies},
        predictions={predictor.name: fetch(predictor.predictions) for predictor in made.predictors},
        **{name: fetch(getattr(made, name)) for name in FEEDBACK_TABLES},
    )
