"""The reply to a history of experiments: how well each offline metric foretold their results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from recgauge._replies.checks import Reply
from recgauge._replies.estimates import Estimate, estimate
from recgauge._replies.fields import fields
from recgauge.v1 import compare_pb2, validation_pb2

_ESTIMATES = ("sign_agreement", "correlation", "candidate", "forecast")


@dataclass(frozen=True)
class PastExperiment:
    """One experiment's differences, on one offline metric and online."""

    experiment: str
    offline: Estimate
    online: Estimate


@dataclass(frozen=True)
class ValidatedMetric:
    """One offline metric's record. The fields are those of the ValidatedMetric message."""

    metric: str
    higher_is_better: bool
    sign_agreement: Estimate
    commoner_sign: float | None
    correlation: Estimate
    offline_reliability: float
    online_reliability: float
    experiments: Sequence[PastExperiment] = field(repr=False)
    candidate: Estimate | None
    forecast: Estimate | None
    chance_to_win: float | None


def _metric(message: validation_pb2.ValidatedMetric) -> ValidatedMetric:
    if not (message.HasField("sign_agreement") and message.HasField("correlation")):
        raise ValueError("A saved reply lacks a metric's record.")
    own = fields(message)
    own |= {name: estimate(own[name]) for name in _ESTIMATES if own[name] is not None}
    own["experiments"] = tuple(
        PastExperiment(each.experiment, estimate(each.offline), estimate(each.online)) for each in message.experiments
    )
    return ValidatedMetric(**own)


class MetricValidationReply(Reply):
    """The data of a `MetricValidation`."""

    def __init__(self, reply: compare_pb2.CompareResponse) -> None:
        super().__init__(reply)
        self.sentence: str = reply.validation.sentence
        self.best: str | None = reply.validation.best or None
        """The metric that is shown to foretell online results better than all the others, if there is one."""
        self.metrics: Mapping[str, ValidatedMetric] = {each.metric: _metric(each) for each in reply.validation.metrics}
        self.options: Mapping[str, str] = dict(sorted(reply.options.items()))

    def _records(self) -> list[dict[str, Any]]:
        return [
            {
                "metric": each.metric,
                "quantity": quantity,
                "value": own.value,
                "low": own.low,
                "high": own.high,
                "experiments": len(each.experiments),
                "reason": own.reason,
            }
            for each in self.metrics.values()
            for quantity in _ESTIMATES
            if (own := getattr(each, quantity)) is not None
        ]
