"""The results of `Client.perturb` and `Client.stress_test`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from recgauge._results.checks import Result
from recgauge._results.estimates import Estimate
from recgauge._results.evaluation import Evaluation
from recgauge._tables.sources import Upload
from recgauge.v1 import perturb_pb2

if TYPE_CHECKING:
    from recgauge._show.blocks import Block


class Perturbation(Result):
    """A perturbed copy of the training data."""

    def __init__(self, reply: perturb_pb2.PerturbResponse, fake_users: Sequence[str] = (), train: Any = None) -> None:
        super().__init__(reply)
        self.train = train
        """The copy: the kind of table that was given, or for a file a dict of arrays."""
        self.train_id = Upload(reply.upload_id)
        """Stands for the copy in other calls."""
        self.fake_users = list(fake_users)
        """Their ids, as text."""
        self.options: Mapping[str, str] = dict(sorted(reply.options.items()))

    def _records(self) -> list[dict[str, Any]]:
        return [{name: getattr(self.reply, name) for name in ("rows", "rows_added", "rows_changed", "rows_dropped")}]

    def _blocks(self) -> "list[Block]":
        from recgauge._show.robustness import perturbation_blocks

        return perturbation_blocks(self)


class StressTest(Result):
    """A model's results as a perturbation grows."""

    def __init__(self, reply: perturb_pb2.StressCurve) -> None:
        super().__init__(reply)
        self.options: Mapping[str, str] = dict(sorted(reply.options.items()))
        self.evaluations = {point.strength: Evaluation(point.evaluation) for point in reply.points}
        """By strength, ascending."""

    @property
    def metrics(self) -> list[str]:
        return list(next(iter(self.evaluations.values()), ()))

    def curve(self, metric: str) -> dict[float, Estimate]:
        """By strength: the metric on the retrained model. Its paired change is in `evaluations[strength].changes`."""
        return {
            strength: each.changes[metric].after if metric in each.changes else each[metric]
            for strength, each in self.evaluations.items()
        }

    def _records(self) -> list[dict[str, Any]]:
        records = []
        for metric in self.metrics:
            for strength, estimate in self.curve(metric).items():
                evaluation = self.evaluations[strength]
                change = evaluation.changes.get(metric)
                records.append(
                    {
                        "metric": metric,
                        self.reply.varied: strength,
                        **{name: getattr(estimate, name) for name in ("value", "low", "high", "display")},
                        "users": (change or evaluation[metric]).users,
                        "change": change and change.value,
                        "change_low": change and change.low,
                        "change_high": change and change.high,
                    }
                )
        return records

    def _blocks(self) -> "list[Block]":
        from recgauge._show.robustness import stress_blocks

        return stress_blocks(self)
