"""Evaluating one system, and moving tables."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from numpy.typing import NDArray

from recgauge._errors import InvalidInput
from recgauge._options import ScoringOptions, check_names, lists_options, scoring_fields, several
from recgauge._replies.upgrading import upgrade_catalog
from recgauge._results.kinds import Evaluation
from recgauge._results.origin import remembers_call
from recgauge._tables.by_user import as_columns
from recgauge._tables.keys import TableKey
from recgauge._tables.sending import Sender, prepare
from recgauge._tables.sources import Location, Table, Upload
from recgauge.v1 import evaluate_pb2, metric_pb2, table_pb2


class BasicCalls:
    """The methods that all the others build on."""

    _sender: Sender

    @remembers_call
    @lists_options
    def evaluate(
        self,
        *,
        metrics: str | Sequence[str] | None = None,
        test: Table = None,
        recommendations: Table = None,
        predictions: Table = None,
        scores: Table = None,
        train: Table = None,
        perturbed_recommendations: Table = None,
        perturbed_predictions: Table = None,
        columns: Mapping[str, str] | None = None,
        per_user: bool = False,
        **options: Unpack[ScoringOptions],
    ) -> Evaluation:
        """Score one system.

        Args:
            metrics: Texts such as "ndcg@10" or "map(denominator=relevant)@10". By default, a set that suits the tables.
            test: Held-out interactions: user, item, [rating, relevance, timestamp].
            recommendations: Ranked lists: user, item, [rank, score]. Top k items are {"user": ids, "item": array_2d}.
            predictions: Predicted ratings or probabilities: user, item, prediction, [rating].
            scores: Instead of those, your own scores: user, [fold], and a column for each metric.
            train: The interactions that the model learned from. With it, the split is audited.
            perturbed_recommendations: The same model's lists after retraining on perturbed data.
            perturbed_predictions: The same model's predictions after retraining on perturbed data.
            columns: Your names for roles, such as {"user": "household_id"}.
            per_user: Whether to return each user's own value.
        """
        check_names(options, ScoringOptions)
        tables, fields = scoring_fields(options)
        tables |= {
            "test": test,
            "recommendations": recommendations,
            "predictions": predictions,
            "scores": scores,
            "train": train,
            "perturbed_recommendations": perturbed_recommendations,
            "perturbed_predictions": perturbed_predictions,
        }
        reply = self._sender.call(
            "Evaluate",
            {kind: as_columns(TableKey(kind), table, columns) for kind, table in tables.items()},
            lambda messages: evaluate_pb2.EvaluateRequest(
                **messages, **fields, metrics=several(metrics), columns=columns, per_user=per_user
            ),
        )
        return Evaluation(reply, self._sender.download)

    def list_metrics(self) -> metric_pb2.ListMetricsResponse:
        """The server's `metrics` and `conventions`, as its plugins declare them."""
        reply: metric_pb2.ListMetricsResponse = self._sender.call(
            "ListMetrics", {}, lambda _: metric_pb2.ListMetricsRequest()
        )
        upgrade_catalog(reply)
        return reply

    def upload(self, table: Table) -> Upload:
        """Send a table once, and return an `Upload` that stands for it in later calls."""
        if isinstance(table, Location):
            raise InvalidInput("A Location is on the server already. Pass it as it is.", reason="INVALID_REQUEST")
        if isinstance(table, Upload):
            return table
        return Upload(self._sender.upload(prepare("table", table)), table)

    def download(self, upload: Upload | str) -> dict[str, NDArray[Any]]:
        """A table in the server's cache, as a dict of columns."""
        return self._sender.download(table_pb2.Table(upload_id=upload if isinstance(upload, str) else upload.id))
