"""Plans an experiment from past data, in which each metric is measured as the test will measure it."""

import bisect
import dataclasses
import math
from collections.abc import Callable, Mapping

from recgauge_server.checks.catalogue import inspect
from recgauge_server.checks.experiment.enrolment_slows import PlannedPace
from recgauge_server.checks.experiment.too_little_history import PastOutcome
from recgauge_server.context import CallContext
from recgauge_server.errors import CallError, Reason, quoted, refuse
from recgauge_server.experiments.compare import outcomes_among
from recgauge_server.experiments.plan import ExperimentPlan, Plan, sample_size
from recgauge_server.experiments.plan_targets import Baseline
from recgauge_server.inputs.arrivals import Arrivals
from recgauge_server.inputs.history_log import HistoryLog, read_history
from recgauge_server.inputs.outcome import Outcome
from recgauge_server.metrics.analysis import SCALES, analyse
from recgauge_server.options.comparing import CompareSettings
from recgauge_server.options.experiment import ExperimentOptions
from recgauge_server.results.findings import Checks, counted
from recgauge_server.results.provenance import summarise_tables
from recgauge_server.statistics.arms import NO_VARIATION, pooled
from recgauge_server.statistics.power import Variability
from recgauge_server.statistics.stopping_rule import StoppingRule
from recgauge_server.tables.kinds import ASSIGNMENTS, EVENTS, TableKey
from recgauge_server.tables.raw import RawTable


def plan_from_history(
    raw: Mapping[TableKey, RawTable],
    plan: ExperimentPlan,
    settings: CompareSettings,
    options: ExperimentOptions,
    context: CallContext,
) -> Plan:
    """The size that the plan calls for, if future users are like those of these tables."""
    if any(each is not None for each in (plan.rate, plan.mean, plan.standard_deviation)):
        refuse("The history shows the outcome, so leave out rate, mean and standard_deviation.")
    history = read_history(
        raw, settings.columns, lambda names: outcomes_among(names, settings, "The history"), options, context
    )
    if plan.users_per_day is not None and EVENTS in raw and history.window_days is None:
        if not options.window:
            refuse("The days depend on how long each user is followed. Give window, such as 7d.")
        refuse("The timestamps have no known unit, so the window cannot be had in days. Leave out users_per_day.")

    def planned_on(part: HistoryLog) -> Plan:
        context.checkpoint()
        checks = Checks()
        baselines = [_baseline(outcome, part, options.missing, checks) for outcome in part.outcomes]
        answer = sample_size(plan, settings, context.limits, baselines, part.window_days or 0.0)
        return dataclasses.replace(answer, checks=checks)

    planned, arrivals = planned_on(history), history.arrivals
    remarks = [_who_counts(history, plan)]
    if arrivals is not None:
        if days := _days_of_entry(history, arrivals, plan.users_per_day, planned_on):
            planned = planned_on(history.of_first_days(days))
            remarks.append(
                f"The metrics are those of the users who entered within {counted(days, 'day')}, since later ones "
                "tend to be less active."
            )
        remarks.append(_past_pace(arrivals, planned.size.users))
        if planned.checks and plan.users_per_day and planned.size.enrolment_days:
            inspect(planned.checks, PlannedPace(plan.users_per_day, planned.size.enrolment_days, arrivals))
    size = dataclasses.replace(planned.size, sentence=" ".join(filter(None, [planned.size.sentence, *remarks])))
    stated = {name: text for name in ("missing", "window", "lookback") if (text := getattr(options, name))}
    tables = summarise_tables(history.tables_as_read())
    return dataclasses.replace(planned, size=size, options={**planned.options, **stated}, tables=tables)


def _days_of_entry(
    history: HistoryLog, arrivals: Arrivals, users_per_day: float | None, planned_on: Callable[[HistoryLog], Plan]
) -> int | None:
    """The fewest days whose entrants are enough for the plan that their own outcomes call for.

    Where users return, the most active enter first, so a short test meets other users than a long one. It is None if
    all the history's users should count: they enter at a steady pace, or the test will enrol for as long as they did.
    """
    if not arrivals.slow_down:
        return None

    def is_enough(days: int) -> bool:
        try:
            needed = planned_on(history.of_first_days(days)).size.users
        except CallError as error:
            if error.reason not in (Reason.UNSUITABLE_METRIC, Reason.INVALID_REQUEST):
                raise
            return False  # The whole history gave a plan, so these users are too few to give one.
        return needed <= (users_per_day * days if users_per_day else arrivals.users_within(days))

    lengths = range(1, arrivals.days)
    place = bisect.bisect_left(lengths, True, key=is_enough)
    return lengths[place] if place < len(lengths) else None


def _who_counts(history: HistoryLog, plan: ExperimentPlan) -> str:
    """What was assumed about the users, where the tables leave it open."""
    if EVENTS in history.sent:
        if ASSIGNMENTS in history.sent:
            return ""
        return "Users enter at their first event. If the test will also take in users who do nothing, send assignments."
    remarks = [] if history.log.has_users else ["The history has no user column, so each row is taken as a user."]
    if plan.users_per_day is not None:
        remarks.append("Add the days for which the history follows each user, and count a returning user only once.")
    return " ".join(remarks)


def _past_pace(arrivals: Arrivals, users: int) -> str:
    if days := arrivals.days_until(users):
        return f"In the past data, so many users entered within {counted(days, 'day')}."
    entered = counted(len(arrivals.elapsed), "user")
    slowing = ", and ever more slowly" if arrivals.slow_down else ""
    return f"In the past data, only {entered} entered in {counted(arrivals.days, 'day')}{slowing}."


def _baseline(outcome: Outcome, history: HistoryLog, missing: str, checks: Checks) -> Baseline:
    """The metric's value and variability among all the users, whichever groups they were in."""
    if outcome.is_ranked:
        problem = f"{quoted(outcome.text)} rests on ranks, but only means and ratios can be planned."
        raise CallError(Reason.UNSUITABLE_METRIC, f"{problem} Leave it out, or plan for a mean with a cap.")
    everyone = pooled(history.log.observe(outcome, missing)[0])
    analysis = analyse(outcome, {"": everyone}, StoppingRule(0.95))
    arm = analysis.arms[""]
    if arm.value is None or arm.spread is None or not arm.spread.error:
        problem = f"The history cannot show how {quoted(outcome.text)} varies: {arm.reason or NO_VARIATION}."
        raise CallError(Reason.UNSUITABLE_METRIC, f"{problem} Send more history, or plan for another metric.")
    inspect(checks, PastOutcome(outcome.text, arm.users, arm.spread.degrees_of_freedom), outcome.text)
    variability = Variability(arm.value, arm.spread.error * math.sqrt(arm.users))
    scale = SCALES.get(outcome.function, "linear")
    if outcome.function == "mean" and analysis.is_binary:
        variability = dataclasses.replace(variability, variance="rate")
    elif scale == "linear" and analysis.observed[""].values.min() >= 0:
        variability = dataclasses.replace(variability, variance="amount")
    return Baseline(outcome.text, variability, scale)
