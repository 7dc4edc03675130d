"""The replies to a perturbation and to a stress test."""

from collections.abc import Mapping, Sequence
from typing import Any

from recgauge._replies.checks import Reply
from recgauge._replies.estimates import Estimate
from recgauge._replies.evaluation import EvaluationReply, caveat_cell
from recgauge._tables.sources import Upload
from recgauge.v1 import perturb_pb2


class PerturbationReply(Reply):
    """The data of a `Perturbation`."""

    def __init__(self, reply: perturb_pb2.PerturbResponse, fake_users: Sequence[str] = (), train: Any = None) -> None:
        super().__init__(reply)
        self.train = train
        """The perturbed copy, as the kind of table that was given. For a file, it is a dict of arrays."""
        self.train_id = Upload(reply.upload_id)
        """The `Upload` that stands for the copy in other calls."""
        self.fake_users = list(fake_users)
        """The fake users' ids, as text."""
        self.options: Mapping[str, str] = dict(sorted(reply.options.items()))

    def _records(self) -> list[dict[str, Any]]:
        return [{name: getattr(self.reply, name) for name in ("rows", "rows_added", "rows_changed", "rows_dropped")}]


class StressTestReply(Reply):
    """The data of a `StressTest`."""

    def __init__(self, reply: perturb_pb2.StressCurve, evaluations: Mapping[float, EvaluationReply]) -> None:
        super().__init__(reply)
        self.options: Mapping[str, str] = dict(sorted(reply.options.items()))
        self.evaluations = evaluations
        """The evaluation at each strength, from the weakest to the strongest."""

    @property
    def metrics(self) -> list[str]:
        return list(next(iter(self.evaluations.values()), ()))

    def curve(self, metric: str) -> dict[float, Estimate]:
        """The retrained model's value of a metric, by strength.

        The paired change from the original model is in `evaluations[strength].changes`.
        """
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
                        "change": change.value if change else None,
                        "change_low": change.low if change else None,
                        "change_high": change.high if change else None,
                        **caveat_cell(evaluation[metric]),
                    }
                )
        return records
