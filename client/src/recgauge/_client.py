"""The calls of the service, as methods."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self, Unpack

from numpy.typing import NDArray

from recgauge._connection import Connection
from recgauge._errors import InvalidInput
from recgauge._local import LocalServer
from recgauge._options import (
    CrossValidationOptions,
    ScoringOptions,
    SplitOptions,
    check_names,
    only,
    scoring_fields,
    several,
    split_fields,
)
from recgauge._results.evaluation import Evaluation
from recgauge._results.simulation import Simulation, simulation
from recgauge._results.split import Split
from recgauge._tables.sending import Sender, prepare
from recgauge._tables.sources import Table, Upload, is_file
from recgauge.v1 import evaluate_pb2, metric_pb2, simulate_pb2, split_pb2, table_pb2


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
        metrics: str | Sequence[str] | None = None,
        test: Table = None,
        recommendations: Table = None,
        predictions: Table = None,
        train: Table = None,
        columns: Mapping[str, str] | None = None,
        per_user: bool = False,
        **options: Unpack[ScoringOptions],
    ) -> Evaluation:
        """Score one system.

        Args:
            metrics: Texts such as "ndcg@10" or "map(denominator=relevant)@10".
            test: Held-out interactions: user, item, [rating, relevance, timestamp].
            recommendations: Ranked lists: user, item, [rank, score].
            predictions: Predicted ratings or probabilities: user, item, prediction, [rating].
            train: The interactions that the model learned from. With it, the split is audited.
            columns: Your names for roles, such as {"user": "household_id"}.
            per_user: Whether to return each user's own value.
            options: users, segment_by, convention, confidence, baselines, sampled_negatives, repeats_normal.
        """
        tables, fields = scoring_fields(options)
        reply = self._sender.call(
            "Evaluate",
            {"test": test, "recommendations": recommendations, "predictions": predictions, "train": train, **tables},
            lambda messages: evaluate_pb2.EvaluateRequest(
                **messages, **fields, metrics=several(metrics), columns=columns, per_user=per_user
            ),
        )
        return Evaluation(reply, self._sender.download)

    def split(
        self,
        interactions: Table,
        strategy: str,
        *,
        columns: Mapping[str, str] | None = None,
        **options: Unpack[SplitOptions],
    ) -> Split:
        """Hold out interactions, and audit the result for leaks.

        Args:
            interactions: user, item, [timestamp], and any other columns.
            strategy: random, user_stratified, k_fold, leave_last, temporal, rolling, new_users or prequential.
            columns: Your names for roles.
            options: seed, test_fraction, n, folds, at, and the other fields of SplitRequest.
        """
        reply = self._split(interactions, strategy, columns, options)
        table = interactions._source if isinstance(interactions, Upload) else interactions
        if table is None or is_file(table):
            table = self.download(reply.interactions_id)
        return Split(reply, functools.partial(self._sender.download, widen=False), table)

    def _split(self, table: Table, strategy: str, columns: Mapping[str, str] | None, options: Mapping[str, Any]) -> Any:
        fields = split_fields(options)
        return self._sender.call(
            "Split",
            {"interactions": table},
            lambda messages: split_pb2.SplitRequest(**messages, **fields, strategy=strategy, columns=columns),
        )

    def cross_validate(
        self,
        model: Callable[[Any, Any], Table],
        interactions: Table,
        *,
        metrics: str | Sequence[str],
        strategy: str = "k_fold",
        columns: Mapping[str, str] | None = None,
        per_user: bool = False,
        **options: Unpack[CrossValidationOptions],
    ) -> Evaluation:
        """Split, run `model` on each fold, and pool the out-of-fold results by user.

        For metrics of lists, `model(train, users)` returns recommendations for an array of users. For metrics of
        predictions, `model(train, pairs)` returns predictions for a table of users and items.
        `options` are those of `split` and of `evaluate`.
        """
        from recgauge import _cross_validation as loop

        check_names(options, CrossValidationOptions)
        catalog = self.list_metrics()
        kind = loop.output_kind(self._checked(metrics, options.get("convention")), catalog)
        own = {role: name for role, name in (columns or {}).items() if role in ("user", "item", "timestamp")}
        split = self.split(interactions, strategy, columns=own, **only(options, SplitOptions))
        tables = loop.out_of_fold(model, split, kind, catalog.limits["max_folds"], self._sender.show_progress)
        scoring = only(options, ScoringOptions)
        return self.evaluate(**tables, **scoring, metrics=metrics, columns=columns, per_user=per_user)

    def _checked(self, metrics: str | Sequence[str], convention: str | None) -> list[str]:
        """Refuses a mistyped metric before hours go into training. Tables are checked after metrics."""
        try:
            self.evaluate(metrics=metrics, convention=convention)
        except InvalidInput as error:
            if error.reason != "MISSING_TABLE":
                raise
        return several(metrics)

    def simulate(
        self,
        *,
        users: int | None = None,
        items: int | None = None,
        rows_per_user: float | None = None,
        outcome: str = "rating",
        models: Mapping[str, float] | None = None,
        k: int | None = None,
        seed: int = 0,
    ) -> Simulation:
        """Make synthetic data with a known truth: by default 1,000 users and 500 items, with 20 rows per user.

        Args:
            outcome: "rating" for one to five stars, or "binary".
            models: Each one's quality, from 0 (noise) to 1 (the truth). By default, weak 0.5 and strong 0.9.
            k: The length of their lists; 10 by default.
        """
        reply = self._sender.call(
            "Simulate",
            {},
            lambda _: simulate_pb2.SimulateRequest(
                users=users, items=items, rows_per_user=rows_per_user, outcome=outcome, models=models, k=k, seed=seed
            ),
        )
        return simulation(reply, self._sender.download)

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
