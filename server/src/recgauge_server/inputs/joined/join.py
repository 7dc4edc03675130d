"""Joins an experiment's events to its assignments, and counts what became of both."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recgauge_plugin import Flags, Integers
from recgauge_server.arrays.grouping import Groups
from recgauge_server.errors import CallError, Reason, listed, quoted
from recgauge_server.inputs.joined.assignments import Assigned, finished_users, read_assignments, with_rows
from recgauge_server.inputs.joined.events import LEFT_OUT, JoinedEvents
from recgauge_server.inputs.joined.log import JoinedLog, cuped_sources, is_of_events, measures_of, parts_of
from recgauge_server.inputs.joined.survey import Counting, Sampling
from recgauge_server.inputs.joined.tally import Measure
from recgauge_server.inputs.joined.timing import Timing, timing_of
from recgauge_server.inputs.joined.values import EventValues
from recgauge_server.inputs.outcome import Outcome
from recgauge_server.inputs.randomised_clusters import RandomisedClusters, cluster_column, read_row_clusters
from recgauge_server.options.experiment import ExperimentOptions
from recgauge_server.results.event_counts import EventCounts
from recgauge_server.tables.batched import Batched
from recgauge_server.tables.table import Table


@dataclass(frozen=True)
class Join:
    """The log of the users whose window is over, with what was learnt in making it."""

    log: JoinedLog
    counts: EventCounts
    events_before: int | None
    """How many earlier events the covariates rest on. None if no covariate is taken from events."""
    sampled_times: NDArray[Any]
    """The times of some 20,000 events, evenly spaced among all the rows."""
    active_users: Mapping[str, int]
    """How many of each group's users have an event that counts."""


def join(assignments: Batched, values: EventValues, outcomes: Sequence[Outcome], options: ExperimentOptions) -> Join:
    """The join, with every number that these metrics need of each user taken in one pass over the events."""
    events = values.table
    if options.cluster_by:
        _require_clusters(assignments.head, options.cluster_by)
    for table, cure in ((assignments, "Send a row for each user."), (events, "Send what the users did.")):
        if not len(table):
            raise CallError(Reason.EMPTY_TABLE, f"it has no rows. {cure}", table=table.head.name)
        _ = table.head["user"]
    _ = assignments.head["group"]
    timing = timing_of(assignments, events, options)
    measures = _measures(outcomes, options, assignments.head, values)
    needs_before = any(measure.is_before for measure in measures)
    assigned = read_assignments(assignments, timing, events.context.limits)
    is_finished = finished_users(assigned, timing)
    log = _log(assigned, is_finished, values, timing, options.missing, needs_before)
    if options.cluster_by:
        clusters = _clusters(log.tables[0], options.cluster_by, assigned.group[is_finished], log.names)
        log = dataclasses.replace(log, clusters=clusters)

    users, names = len(log.by_user), list(dict.fromkeys(outcome.column for outcome in outcomes))
    counting, sampling = Counting(log.events, users), Sampling(values, names, users)
    log.reduce([part for measure in measures for part in parts_of(measure)], [counting, sampling])
    seen = counting.events
    if seen["unassigned"] == seen["all"]:
        _refuse_strangers(assignments.head, events.head)
    for name in filter(None, (outcome.denominator for outcome in outcomes)):
        problem, cure = "the user {} has a negative total", f"As a denominator, {quoted(name)} must count up from 0."
        log.tables[0]["user"].refuse_rows(Reason.INVALID_VALUE, log.totals(name) < 0, problem, cure)
    analysed = sum(log.sizes.values())
    placed = {name: seen[name] for name in ("counted", "early", "late", "unassigned")}
    counts = EventCounts(
        users=analysed,
        users_without_events=analysed - int(np.count_nonzero(counting.is_active)),
        unfinished=assigned.index.count - users,
        users_in_several_groups=users - analysed,
        repeated_assignments=len(assignments) - assigned.index.count,
        left_out=seen["all"] - sum(placed.values()),
        until=(timing.clock.date(timing.until) or timing.text(timing.until)) if timing else "",
        **placed,
    )
    log = dataclasses.replace(log, sampled_events=sampling.log(log))
    active = {name: int(np.count_nonzero(counting.is_active[own])) for name, own in log.members.items()}
    return Join(log, counts, seen["before"] if needs_before else None, counting.times, active)


def _measures(
    outcomes: Sequence[Outcome], options: ExperimentOptions, assignments: Table, values: EventValues
) -> list[Measure]:
    """All that the metrics and the covariates take from the events."""
    measures = [Measure(name, is_before=True) for name in options.covariates if is_of_events(name, assignments, values)]
    for outcome in outcomes:
        for measure in measures_of(outcome, options.missing):
            if not values.has(measure.name) and assignments.finder.named(measure.name):
                problem = "it is in the assignments, but outcomes come from the events. Move it there, or send one log."
                raise CallError(Reason.MISSING_COLUMN, problem, table=values.table.head.name, column=measure.name)
            measures.append(measure)
        if outcome.cuped:
            measures += [each for each in cuped_sources(outcome, assignments, values) if isinstance(each, Measure)]
    for measure in measures:
        values.require(measure.name)
    return measures


def _log(
    assigned: Assigned, is_finished: Flags, values: EventValues, timing: Timing | None, missing: str, needs_before: bool
) -> JoinedLog:
    users, names, whole = np.flatnonzero(is_finished), assigned.names, assigned.table
    table = Table(whole.key, with_rows(whole, assigned.row[users]), whole.finder.assigned)
    table.reading = whole.reading
    group = np.where(assigned.is_mixed, len(names), assigned.group)[users]
    mixed_user, mixed_group = assigned.mixed_groups
    mixed = np.bincount(mixed_group[is_finished[mixed_user]], minlength=len(names)).tolist()
    number = np.where(is_finished & ~assigned.is_mixed, np.cumsum(is_finished) - 1, LEFT_OUT)
    assigned_at = None if assigned.time is None else assigned.time[users]
    return JoinedLog(
        tables=[table],
        names=names,
        has_users=True,
        by_user=Groups(np.arange(len(users) + 1)),
        order=None,
        members={name: np.flatnonzero(group == code) for code, name in enumerate(names)},
        mixed={name: (count, count) for name, count in zip(names, mixed, strict=True)},
        events=JoinedEvents(values.table, assigned.index.recoded(number), assigned_at, timing, needs_before),
        values=values,
        timing=timing,
        assigned_at=assigned_at,
        missing=missing,
    )


def _require_clusters(assignments: Table, name: str) -> None:
    """Refuse assignments that do not say which cluster each user is in."""
    column = cluster_column(assignments, name)
    if not assignments.has("user"):
        problem = (
            "the assignments name clusters, but no users. Send a row for each user, with their cluster. For a "
            "switchback, send the events as one log, with the group and the cluster of each."
        )
        column.refuse(Reason.MISSING_COLUMN, problem)


def _clusters(assignments: Table, name: str, group: Integers, groups: Sequence[str]) -> RandomisedClusters:
    """The cluster of each user's first assignment. A later one changes nothing, unless it is to another group."""
    cluster = read_row_clusters([cluster_column(assignments, name)], group, groups)
    return RandomisedClusters(name, cluster, len(cluster), people_in_several_groups=0)


def _refuse_strangers(assignments: Table, events: Table) -> None:
    ours, theirs = (
        listed(table["user"].take(np.arange(min(len(table), 3))).categories[1]) for table in (assignments, events)
    )
    problem = (
        f"none of its users is in the assignments, so every outcome would be 0. Its ids begin {theirs}, and those of "
        f"the assignments {ours}. Send the same ids in both, or name the column that holds them: "
        'columns={"events.user": NAME}, or --column events.user=NAME.'
    )
    events["user"].refuse(Reason.INVALID_VALUE, problem)
