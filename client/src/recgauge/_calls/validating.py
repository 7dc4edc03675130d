"""Validating offline metrics against past experiments."""

from collections.abc import Mapping, Sequence
from typing import Any

from recgauge._calls.basic import BasicCalls
from recgauge._errors import InvalidInput
from recgauge._options import several
from recgauge._results.kinds import MetricValidation
from recgauge._results.origin import remembers_call
from recgauge._tables.sources import Table
from recgauge.v1 import compare_pb2, validation_pb2


class ValidatingCalls(BasicCalls):
    """The method that says which offline metric to believe."""

    @remembers_call
    def validate_metrics(
        self,
        history: Table,
        *,
        candidate: Mapping[str, tuple[float, float]] | None = None,
        metrics: str | Sequence[str] | None = None,
        lower_is_better: str | Sequence[str] | None = None,
        confidence: float | None = None,
        columns: Mapping[str, str] | None = None,
    ) -> MetricValidation:
        """Say how well each offline metric foretold past experiments, and what a new candidate may do online.

        Args:
            history: A row for each experiment and offline metric: experiment, metric, offline, offline_se, online,
                online_se. Differences are the new system minus its control, and more is better online.
            candidate: By metric, a new system's offline difference and its standard error: {"ndcg@10": (0.01, 0.002)}.
            metrics: The history's metrics to validate. By default, all.
            lower_is_better: Your own metrics of which less is better. The server knows that of its own, such as rmse.
            confidence: The intervals' level; 0.95 by default.
            columns: Your names for the history's columns, such as {"online": "lift"}.
        """

        def request(messages: dict[str, Any]) -> compare_pb2.CompareRequest:
            design = validation_pb2.PastExperiments(history=messages.get("history"), candidate=_differences(candidate))
            return compare_pb2.CompareRequest(
                validation=design,
                metrics=several(metrics),
                lower_is_better=several(lower_is_better),
                confidence=confidence,
                columns=columns,
            )

        return MetricValidation(self._sender.call("Compare", {"history": history}, request))


def _differences(candidate: Mapping[str, tuple[float, float]] | None) -> dict[str, validation_pb2.OfflineDifference]:
    if candidate is None:
        return {}
    try:
        return {
            metric: validation_pb2.OfflineDifference(value=value, standard_error=error)
            for metric, (value, error) in candidate.items()
        }
    except (AttributeError, TypeError, ValueError):
        cure = 'Give candidate a difference and its standard error for each metric, as in {"ndcg@10": (0.01, 0.002)}.'
        raise InvalidInput(cure, reason="INVALID_REQUEST") from None
