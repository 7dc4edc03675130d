"""Plans an experiment from past data, in which each metric is measured as the test will measure it."""

import dataclasses
import math
from collections.abc import Mapping

from recgauge_server.checks.catalogue import inspect
from recgauge_server.checks.experiment.too_little_history import PastOutcome
from recgauge_server.context import CallContext
from recgauge_server.errors import CallError, Reason, quoted, refuse
from recgauge_server.experiments.compare import outcomes_among
from recgauge_server.experiments.plan import ExperimentPlan, Plan, sample_size
from recgauge_server.experiments.plan_targets import Baseline
from recgauge_server.inputs.covariates import BEFORE, covariate_names
from recgauge_server.inputs.history_log import HistoryLog, read_history
from recgauge_server.inputs.outcome import Outcome
from recgauge_server.metrics.analysis import _SCALES, analyse
from recgauge_server.options.comparing import CompareSettings
from recgauge_server.options.experiment import ExperimentOptions
from recgauge_server.results.findings import Checks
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
    history = read_history(raw, settings.columns, options, context)
    checks, baselines = Checks(), []
    for outcome in outcomes_among(history.outcome_headers, settings, "The history"):
        context.checkpoint()
        is_before_empty = EVENTS in raw and ASSIGNMENTS not in raw and not options.lookback
        if is_before_empty and BEFORE in covariate_names(outcome.cuped, history.outcome_headers):
            refuse(
                f"{quoted(outcome.text)} needs the time before users enter. Set some aside with lookback, as in 14d."
            )
        baselines.append(_baseline(outcome, history, options.missing, checks))
    if history.window_days is None and plan.users_per_day is not None:
        refuse("The timestamps have no known unit, so the window cannot be had in days. Leave out users_per_day.")
    planned = sample_size(plan, settings, context.limits, baselines, history.window_days or 0.0)
    stated = {name: text for name in ("missing", "window", "lookback") if (text := getattr(options, name))}
    tables = summarise_tables(history.tables_as_read())
    return dataclasses.replace(planned, options={**planned.options, **stated}, checks=checks, tables=tables)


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
    scale = _SCALES.get(outcome.function, "linear")
    if outcome.function == "mean" and analysis.is_binary:
        variability = dataclasses.replace(variability, variance="rate")
    elif scale == "linear" and analysis.observed[""].values.min() >= 0:
        variability = dataclasses.replace(variability, variance="proportional")
    return Baseline(outcome.text, variability, scale)
