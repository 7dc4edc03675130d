"""The calls of the service, as methods."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from numpy.typing import NDArray

from recgauge._connection import Connection
from recgauge._local import LocalServer
from recgauge._results.evaluation import Evaluation
from recgauge._tables.sending import Sender, prepare
from recgauge._tables.sources import Table, Upload
from recgauge.v1 import evaluate_pb2, metric_pb2, table_pb2


class Client:
    """A connection to a recgauge server. Threads may share one.

    A table is a path, a `File`, a dict of columns, a pandas, polars or Arrow frame, or an `Upload`.

    Args:
        address: HOST:PORT.
        timeout: Seconds that each call may take; None for no limit.
        retries: How often to try again while the server is busy or out of reach.
        progress: Whether long steps show a progress bar when standard error is a terminal.
    """

    def __init__(
        self,
        address: str = "127.0.0.1:50051",
        *,
        timeout: float | None = 3600,
        retries: int = 4,
        progress: bool = True,
    ) -> None:
        self._connection = Connection(address, timeout, retries)
        self._sender = Sender(self._connection, progress)
        self._server: LocalServer | None = None

    @classmethod
    def local(cls, *options: str, timeout: float | None = None, progress: bool = True) -> Self:
        """Start a private server, which stops when the client is closed or this process ends.

        `options` are those of `recgauge serve`, such as "--max-metrics=500".
        """
        return cls._of(LocalServer(options), timeout, progress)

    @classmethod
    def _of(cls, server: LocalServer, timeout: float | None, progress: bool) -> Self:
        client = cls(server.address(), timeout=timeout, progress=progress)
        client._server = server
        return client

    def close(self) -> None:
        self._connection.close()
        if self._server:
            self._server.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def evaluate(
        self,
        *,
        metrics: str | Sequence[str] = (),
        test: Table = None,
        recommendations: Table = None,
        predictions: Table = None,
        train: Table = None,
        users: Table = None,
        columns: Mapping[str, str] | None = None,
        convention: str | None = None,
        confidence: float | None = None,
        segment_by: str | Sequence[str] = (),
        per_user: bool = False,
        sampled_negatives: bool = False,
    ) -> Evaluation:
        """Score one system.

        Args:
            metrics: Texts such as "ndcg@10" or "map(denominator=relevant)@10".
            test: Held-out interactions: user, item, [rating, relevance, timestamp].
            recommendations: Ranked lists: user, item, [rank, score].
            predictions: Predicted ratings or probabilities: user, item, prediction, [rating].
            train: The interactions that the model learned from.
            users: One row per user, with the columns to segment by.
            columns: Your names for roles, such as {"user": "household_id"}.
            convention: Another library's defaults, such as "rectools".
            confidence: The intervals' level; 0.95 by default.
            segment_by: Columns of `users`.
            per_user: Whether to return each user's own value.
            sampled_negatives: Declares that the model ranked a sample of candidates.
        """
        tables = {
            "test": test,
            "recommendations": recommendations,
            "predictions": predictions,
            "train": train,
            "users": users,
        }
        reply = self._sender.call(
            "Evaluate",
            tables,
            lambda messages: evaluate_pb2.EvaluateRequest(
                **messages,
                metrics=several(metrics),
                columns=columns,
                convention=convention or "",
                confidence=confidence,
                segment_by=several(segment_by),
                per_user=per_user,
                sampled_negatives=sampled_negatives,
            ),
        )
        return Evaluation(reply, self._sender.download)

    def list_metrics(self) -> metric_pb2.ListMetricsResponse:
        """The server's `metrics` and `conventions`, as its plugins declare them."""
        reply: metric_pb2.ListMetricsResponse = self._sender.call(
            "ListMetrics", {}, lambda _: metric_pb2.ListMetricsRequest()
        )
        return reply

    def upload(self, table: Table) -> Upload:
        """Send a table once, for several calls to use."""
        return table if isinstance(table, Upload) else Upload(self._sender.upload(prepare("table", table)), table)

    def download(self, upload: Upload | str) -> dict[str, NDArray[Any]]:
        """A table in the server's cache, as a dict of columns."""
        return self._sender.download(table_pb2.Table(upload_id=upload if isinstance(upload, str) else upload.id))


def several(texts: str | Sequence[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)
