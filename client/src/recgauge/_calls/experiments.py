"""Planning and judging online experiments."""

import datetime
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict, Unpack

from recgauge._calls.basic import BasicCalls
from recgauge._errors import InvalidInput
from recgauge._older_server import too_old
from recgauge._options import (
    VerdictOptions,
    check_experiment_names,
    check_names,
    lists_options,
    named_metrics,
    request_fields,
    several,
    verdict_fields,
)
from recgauge._results.kinds import Comparison, SampleSize
from recgauge._results.origin import remembers_call
from recgauge._tables.keys import TableKey
from recgauge._tables.sources import Location, Table, Upload, is_file
from recgauge.v1 import compare_pb2, experiment_pb2


class ExperimentDesignOptions(TypedDict, total=False):
    """The options that are fields of the Experiment message."""

    planned_shares: Mapping[Any, float] | None
    """The share of users that each group was meant to get, on any scale."""
    planned_users: int | None
    """The size, in all groups together, at which the experiment was planned to end."""
    always_valid: bool
    """Whether the results must hold however often you look. It needs `planned_users`."""
    covariates: str | Sequence[str] | None
    """Columns measured before the experiment, in which the groups should be alike."""
    missing: str | None
    """What to do with a missing outcome: refuse (the default), drop or zero."""
    method: str | None
    """guarded_welch (the default for a log) or welch, the textbook test."""
    segment_by: str | Sequence[str] | None
    """Columns that were fixed before assignment. Each difference is also given within their segments."""
    window: str | float | datetime.timedelta | None
    """How long after their assignment a user's events count, such as "7d"."""
    until: str | float | datetime.date | None
    """The last moment to analyse; by default the last timestamp."""
    lookback: str | float | datetime.timedelta | None
    """How far before the assignment "cuped=before" looks; by default all the way."""


class ExperimentOptions(VerdictOptions, ExperimentDesignOptions, total=False):
    """The options of `compare_experiment`."""

    cluster_by: str | None
    """The column that says what was randomised, if not users: a store, a city, or the period of a switchback."""


class PlanDesignOptions(TypedDict, total=False):
    """The options that are fields of the ExperimentPlan message."""

    mean: float | None
    """The control's mean, for a relative difference."""
    power: float | None
    """The chance of detecting the difference; 0.8 by default."""
    groups: int | None
    """The number of equal groups; 2 by default."""
    planned_shares: Mapping[Any, float] | None
    always_valid: bool
    users_per_day: float | None
    """The new users who will enter each day. It gives the plan its `days`."""
    window: str | None
    """With `events`: how long each user will be followed, such as "7d"."""
    lookback: str | None
    """With `events`: how far before a user enters "cuped=before" looks."""
    missing: str | None


class PlanOptions(PlanDesignOptions, total=False):
    """The options of `plan_experiment`."""

    metrics: str | Sequence[str] | None
    """The metrics that will be tested. Without past data, only their number matters."""
    primary: str | None
    guardrails: Mapping[str, float | str] | None
    control: str | None
    all_pairs: bool
    adjustment: str | None
    confidence: float | None


class ExperimentCalls(BasicCalls):
    """The methods for online experiments."""

    @remembers_call
    @lists_options
    def compare_experiment(
        self,
        log: Table | Mapping[Any, Table] = None,
        *,
        metrics: str | Sequence[str] | None = None,
        assignment: str | None = None,
        aggregates: Table = None,
        assignments: Table = None,
        events: Table = None,
        columns: Mapping[str, str] | None = None,
        **options: Unpack[ExperimentOptions],
    ) -> Comparison:
        """Compare the groups of an A/B test with its control.

        Args:
            log: A row per user or per event: [user], group, and the outcomes. Or a table for each group, by name.
            metrics: Outcome columns, or functions of them such as "ratio(clicks, impressions)" and "median(x)".
            assignment: Required: "random", or "self_selected" if users or anything about them chose the group.
            aggregates: Instead of a log: group, [metric], [date], count, mean and variance; or users and conversions.
            assignments: Instead of a log, with `events`: user, group, [timestamp], and what was known beforehand.
            events: user, [timestamp], [event], and numeric outcomes. Each value of `event` is an outcome too.
        """
        check_experiment_names(options, ExperimentOptions)
        thresholds_name_metrics = isinstance(options.get("threshold") or {}, Mapping)
        if not named_metrics(metrics, options) and not thresholds_name_metrics:
            raise InvalidInput("A threshold is in a metric's own unit, so name the metric.", reason="INVALID_REQUEST")
        by_group = _by_group(log)
        group_of_table = {str(TableKey("log", group)): group for group in by_group}
        tables = {name: by_group[group] for name, group in group_of_table.items()} or {"log": log}

        def request(messages: dict[str, Any]) -> compare_pb2.CompareRequest:
            design = experiment_pb2.Experiment(
                log=messages.get("log"),
                group_logs=[
                    experiment_pb2.GroupLog(group=group, log=messages[name]) for name, group in group_of_table.items()
                ],
                aggregates=messages.get("aggregates"),
                assignments=messages.get("assignments"),
                events=messages.get("events"),
                assignment=assignment or "",
                **request_fields(options, ExperimentDesignOptions),
            )
            shared = verdict_fields(options, several(metrics))
            if options.get("cluster_by"):
                shared["shared"] = {"cluster_by": options["cluster_by"]}
            return compare_pb2.CompareRequest(experiment=design, columns=columns, **shared)

        others = {"aggregates": aggregates, "assignments": assignments, "events": events}
        return Comparison(self._sender.call("Compare", tables | others, request))

    @remembers_call
    @lists_options
    def plan_experiment(
        self,
        history: Table = None,
        *,
        events: Table = None,
        assignments: Table = None,
        columns: Mapping[str, str] | None = None,
        rate: float | None = None,
        standard_deviation: float | None = None,
        difference: float | None = None,
        relative_difference: float | None = None,
        users: int | None = None,
        **options: Unpack[PlanOptions],
    ) -> SampleSize:
        """The users needed to detect a difference, or the difference that so many users can detect.

        Args:
            history: A past log of users and their outcomes, in which the `metrics` are measured.
            events: Instead of that: past events with timestamps, to be cut by `window`.
            assignments: With `events`: who would have entered, and when. By default, users enter at their first event.
            rate: Without past data: the control's rate, for an outcome that is 0 or 1.
            standard_deviation: The standard deviation between users, for any other outcome.
            difference: The smallest difference that must be detected. Or give `relative_difference`, or `users`.
        """
        check_names(options, PlanOptions)

        def request(messages: dict[str, Any]) -> compare_pb2.CompareRequest:
            design = experiment_pb2.ExperimentPlan(
                **messages,
                rate=rate,
                standard_deviation=standard_deviation,
                difference=difference,
                relative_difference=relative_difference,
                users=users,
                **request_fields(options, PlanDesignOptions),
            )
            shared = verdict_fields(options, several(options.get("metrics")))
            return compare_pb2.CompareRequest(plan=design, columns=columns, **shared)

        tables = {"history": history, "events": events, "assignments": assignments}
        size = SampleSize(self._sender.call("Compare", tables, request))
        unheard = [name for name, table in tables.items() if table is not None and not size.metrics]
        if options.get("users_per_day") is not None and size.days is None:
            unheard.append("users_per_day")
        if unheard:
            raise too_old(unheard)
        return size


def _by_group(log: Any) -> dict[str, Table]:
    """Each group's table if `log` is a dict of tables. For any other log, such as a dict of columns, it is empty."""

    def is_table(value: Any) -> bool:
        return is_file(value) or isinstance(value, (Mapping, Upload, Location)) or hasattr(type(value), "columns")

    if isinstance(log, Mapping) and all(map(is_table, log.values())):
        return {str(group): table for group, table in log.items()}
    return {}
