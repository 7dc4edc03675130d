"""Checks on how an experiment was run: who came to which group, and when it was looked at."""

import math
from collections.abc import Mapping

import numpy as np
from scipy import special

from recgauge_plugin import Floats
from recgauge_server.errors import quoted
from recgauge_server.inputs.experiment_log import ExperimentLog
from recgauge_server.options.experiment import ExperimentOptions
from recgauge_server.results.findings import Checks, Problem, Severity, counted, percent
from recgauge_server.statistics import welch
from recgauge_server.statistics.arms import NO_VARIATION, Arm, arms_of
from recgauge_server.statistics.contrast import never_zero
from recgauge_server.statistics.observed import Observed
from recgauge_server.statistics.stopping_rule import StoppingRule

RARE = 0.001
_MOST_MIXED = 0.01
_LEAST_IMBALANCE = 0.1
_NEARLY_DONE = 0.9
_IMBALANCE_CURE = "Check how users were assigned, and that the column was measured beforehand."

_SELF_SELECTION = Problem(
    Severity.SEVERE,
    "Users chose their group, so the groups may have differed all along: keen users both opt in and do more. To "
    "learn the effect, assign users at random to be offered each variant, and compare all who were assigned, "
    "whether or not they used it. `recgauge plan` gives the number of users.",
)
_ROWS_AS_USERS = Problem(
    Severity.NOTE,
    "The log has no user column, so it is taken row by row. If a person has several rows, the intervals are too "
    "narrow and the p-values too small. Add the column, or name it: --column user=NAME.",
)
_AGGREGATES_ONLY = Problem(
    Severity.NOTE,
    "Aggregates cannot be checked for outliers, skew, covariate balance or users in several groups, and each count "
    "is trusted to be of users, not events. If the outcome is skewed or rare and the groups are unequal, send the log "
    "or ask for the method guarded_welch.",
)


def check_design(checks: Checks, sizes: Mapping[str, int], options: ExperimentOptions) -> None:
    checks.record("self_selection", None if options.assignment == "random" else _SELF_SELECTION)
    if options.assignment == "random" or options.planned_shares:
        checks.record("sample_ratio_mismatch", _mismatch(sizes, options.planned_shares))
    else:
        checks.lacks("random assignment", "sample_ratio_mismatch")
    if options.planned_users:
        checks.record("peeking", None if options.always_valid else _peeking(sum(sizes.values()), options.planned_users))
    else:
        checks.lacks("the planned number of users", "peeking")


def check_aggregates(checks: Checks) -> None:
    checks.record("aggregates_only", _AGGREGATES_ONLY)
    checks.lacks("a log", "user_in_several_groups", "covariate_imbalance", "outlier_driven", "skewed_outcome")


def check_users(checks: Checks, log: ExperimentLog) -> None:
    checks.record("rows_as_users", None if log.has_users else _ROWS_AS_USERS)
    if log.has_users:
        checks.record("user_in_several_groups", _mixed(len(log.by_user) - sum(log.sizes.values()), len(log.by_user)))
    else:
        checks.lacks("a user column", "user_in_several_groups")


def imbalance(name: str, values: Floats, log: ExperimentLog, control: str) -> Problem | None:
    """Of the groups that differ from the control in this covariate, the one that differs most."""
    known = {group: Observed(values[users[~np.isnan(values[users])]]) for group, users in log.members.items()}
    arms, found = arms_of(known, guarded=True), []
    for group in sorted(arms.keys() - {control}):
        contrast = welch.contrast(arms[control], arms[group], StoppingRule(1 - RARE))
        size = welch.effect_size(arms[control], arms[group])
        if size and abs(size) > _LEAST_IMBALANCE and (contrast.p_value or 1) < RARE:
            found.append((abs(size), group, {"deviations": size, "p_value": contrast.p_value or 1}))
        elif contrast.estimate.reason == NO_VARIATION and _are_apart(arms[control], arms[group]):
            fact = f"{quoted(name)} has one value throughout {quoted(group)} and another throughout {quoted(control)}."
            return Problem(Severity.WARNING, f"{fact} {_IMBALANCE_CURE}")
    if not found:
        return None
    size, group, figures = max(found)
    message = (
        f"Before the experiment, {quoted(group)} and {quoted(control)} already differed in {quoted(name)}, by "
        f"{size:.2g} standard deviations. {_IMBALANCE_CURE}"
    )
    return Problem(Severity.WARNING, message, figures)


def _are_apart(one: Arm, other: Arm) -> bool:
    """Of two constant groups: whether they differ, and random assignment would rarely divide the users so."""
    chance = 2 / float(special.binom(one.users + other.users, one.users))
    return not math.isclose(one.value or 0, other.value or 0, rel_tol=1e-13) and chance < RARE


def _mismatch(sizes: Mapping[str, int], planned: Mapping[str, float]) -> Problem | None:
    shares, total = planned or dict.fromkeys(sizes, 1 / len(sizes)), sum(sizes.values())
    if not total:
        return None
    excess = {name: (sizes.get(name, 0) - total * share) ** 2 / (total * share) for name, share in shares.items()}
    p_value = never_zero(float(special.chdtrc(len(shares) - 1, sum(excess.values()))))
    if p_value >= RARE:
        return None
    worst = min(shares, key=lambda name: sizes.get(name, 0) / shares[name])
    users, expected = sizes.get(worst, 0), total * shares[worst]
    fact = f"{quoted(worst)} has {users:,} of {counted(total, 'user')}, where {expected:,.0f} would be expected"
    advice = (
        ". Chance does not explain that, so users were lost or misassigned. Find the cause, and run the test again."
        if planned
        else " of equal groups. If that was meant, send the planned shares. If not, users were lost or misassigned."
    )
    figures = {"users": users, "expected": expected, "p_value": p_value}
    return Problem(Severity.SEVERE if planned else Severity.WARNING, fact + advice, figures)


def _peeking(users: int, planned: int) -> Problem | None:
    if users >= _NEARLY_DONE * planned:
        return None
    message = (
        f"Only {users:,} of the {planned:,} planned users are in, and stopping at a good early result makes false "
        "positives far likelier. Wait for the rest, or use the always-valid mode at every look."
    )
    return Problem(Severity.SEVERE, message, {"users": users, "planned_users": planned})


def _mixed(mixed: int, users: int) -> Problem | None:
    if not mixed:
        return None
    message = (
        f"Left out for being in more than one group: {counted(mixed, 'user')} ({percent(mixed, users)}). Assign by "
        "user, so that each sees one variant, and make sure that an id means the same person in every group."
    )
    severity = Severity.SEVERE if mixed > _MOST_MIXED * users else Severity.WARNING
    return Problem(severity, message, {"users": mixed, "share": mixed / users})
