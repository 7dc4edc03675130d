"""Making the data for an offline experiment."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from recgauge._calls.basic import BasicCalls
from recgauge._errors import InvalidInput
from recgauge._older_server import too_old
from recgauge._options import (
    SplitOptions,
    check_names,
    lists_options,
    request_fields,
    several,
)
from recgauge._replies.simulation import (
    SimulatedExperiment,
    SimulatedFeedback,
    Simulation,
    simulated_experiment,
    simulated_feedback,
    simulation,
)
from recgauge._results.kinds import Split
from recgauge._results.origin import remembers_call
from recgauge._tables.by_user import as_columns
from recgauge._tables.keys import TableKey
from recgauge._tables.records import records_as_columns
from recgauge._tables.sources import Table, Upload, is_file
from recgauge.v1 import simulate_pb2, split_pb2


class SplittingCalls(BasicCalls):
    """The methods that split or simulate data."""

    @remembers_call
    @lists_options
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
        """
        from recgauge._tables.subsets import collected  # It needs narwhals, which is slow to import.

        interactions = as_columns(TableKey("interactions"), collected(interactions), columns)
        reply = self._split(interactions, strategy, columns, options)
        table = records_as_columns(interactions._source) if isinstance(interactions, Upload) else interactions
        if table is None or is_file(table):
            table = self.download(reply.interactions_id)
        return Split(reply, functools.partial(self._sender.download, widen=False), table)

    def _split(self, table: Table, strategy: str, columns: Mapping[str, str] | None, options: Mapping[str, Any]) -> Any:
        check_names(options, SplitOptions)
        fields = request_fields(options, SplitOptions)
        return self._sender.call(
            "Split",
            {"interactions": table},
            lambda messages: split_pb2.SplitRequest(**messages, **fields, strategy=strategy, columns=columns),
        )

    def _checked_metrics(self, metrics: str | Sequence[str], options: Mapping[str, Any]) -> list[str]:
        """The metric texts as a list, once the server has accepted them.

        This refuses a mistyped metric before hours go into training. The server checks metrics before it asks for
        tables, so an error about a missing table means that the metrics are right.
        """
        cutoffs = None if options.get("trade_off") else options.get("cutoffs")
        try:
            self.evaluate(metrics=metrics, convention=options.get("convention"), cutoffs=cutoffs)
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
        sessions_per_user: float | None = None,
        repeat_share: float | None = None,
        loses_on: Mapping[str, str] | None = None,
    ) -> Simulation:
        """Make synthetic data with a known truth: by default 1,000 users and 500 items, with 20 rows per user.

        Args:
            outcome: "rating" for one to five stars, or "binary".
            models: Each one's quality, from 0 (noise) to 1 (the truth). By default, weak 0.5 and strong 0.9.
            k: The length of their lists; 10 by default.
            sessions_per_user: If set, rows have a `session` and a `device`, and each test session has a list.
            repeat_share: With sessions, the chance that a row returns to an earlier item; 0.3 by default.
            loses_on: With sessions, a device or a category on which a model is worse, as in {"new": "tv"}.
        """
        reply = self._sender.call(
            "Simulate",
            {},
            lambda _: simulate_pb2.SimulateRequest(
                users=users,
                items=items,
                rows_per_user=rows_per_user,
                outcome=outcome,
                models=models,
                k=k,
                seed=seed,
                sessions_per_user=sessions_per_user,
                repeat_share=repeat_share,
                loses_on=loses_on,
            ),
        )
        return simulation(reply, self._sender.download)

    def simulate_experiment(
        self,
        *,
        users: int | None = None,
        days: int | None = None,
        effect: float | None = None,
        effect_on: Mapping[str, float] | None = None,
        half_life: float | None = None,
        seed: int = 0,
    ) -> SimulatedExperiment:
        """Make the assignments and events of an A/B test with a known effect: by default 10,000 users over 28 days.

        Args:
            effect: B's relative lift in clicks, purchases and revenue; 0.1 by default, and 0 for an A/A test.
            effect_on: A device's own effect, as in {"tv": -0.2}. The devices are phone, desktop and tv.
            half_life: The days after assignment in which the effect halves. By default it never fades.
        """

        def request(_: object) -> simulate_pb2.SimulateRequest:
            recipe = simulate_pb2.ExperimentRecipe(
                users=users, days=days, effect=effect, effect_on=effect_on, half_life=half_life
            )
            return simulate_pb2.SimulateRequest(experiment=recipe, seed=seed)

        reply = self._sender.call("Simulate", {}, request)
        if not reply.HasField("experiment"):
            raise too_old(["simulated experiments"])
        return simulated_experiment(reply, self._sender.download)

    def simulate_feedback(
        self,
        *,
        users: int | None = None,
        items: int | None = None,
        requests_per_user: float | None = None,
        k: int | None = None,
        exploration: float | None = None,
        seed: int = 0,
    ) -> SimulatedFeedback:
        """Make clicks with position bias and self-selected ratings: by default of 2,000 users and 20 items.

        Args:
            requests_per_user: The mean number of lists shown to a user; 20 by default.
            k: The length of a list; 3 by default.
            exploration: The chance that the old system shows a random list instead of its own; 0.3 by default.
        """

        def request(_: object) -> simulate_pb2.SimulateRequest:
            recipe = simulate_pb2.FeedbackRecipe(
                users=users, items=items, requests_per_user=requests_per_user, k=k, exploration=exploration
            )
            return simulate_pb2.SimulateRequest(feedback=recipe, seed=seed)

        reply = self._sender.call("Simulate", {}, request)
        if not reply.HasField("feedback"):
            raise too_old(["simulated feedback"])
        return simulated_feedback(reply, self._sender.download)
