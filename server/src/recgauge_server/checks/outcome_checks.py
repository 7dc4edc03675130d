"""Checks on one metric's outcomes, and the other views of a difference that they call for."""

import dataclasses
import itertools
import math
from collections.abc import Mapping, Sequence

import numpy as np
from scipy import special

from recgauge_plugin import Floats
from recgauge_server.checks.design_checks import RARE
from recgauge_server.errors import quoted
from recgauge_server.inputs.outcome import Outcome
from recgauge_server.metrics.analysis import Analysis, analyse
from recgauge_server.results.differences import Difference
from recgauge_server.results.findings import Checks, Problem, Severity, counted, percent
from recgauge_server.results.metric import Counts
from recgauge_server.statistics import welch
from recgauge_server.statistics.arms import Arm, arms_of, pooled, residuals
from recgauge_server.statistics.observed import Observed
from recgauge_server.statistics.rounding import significant
from recgauge_server.statistics.stopping_rule import StoppingRule

_OUTLIER_SHARE = 0.5
_OUTLIER_LEAD = 5
_CAPPED_SHARE = 0.01
_MOST_SKEWNESS = 3
_FEWEST_USERS, _FEWEST_HITS, _LEAST_FREEDOM = 30, 10, 5
_NOT_COMPARABLE = (
    "The groups lost unequal shares of their users, so those who remain are not comparable. "
    "Find out why the values are missing."
)


def check_shape(checks: Checks, analysis: Analysis, control: str) -> dict[str, Analysis]:
    """Returns, by name, the analyses that show how much an outlier matters."""
    text = analysis.outcome.text
    if analysis.outcome.is_ranked:
        return {}
    checks.record("outlier_driven", None)
    checks.record("skewed_outcome", None)
    if analysis.is_binary or not any(arm.spread and arm.spread.error for arm in analysis.arms.values()):
        return {}
    deviations = np.concatenate([residuals(each)[1] for each in analysis.observed.values()])
    user = int(np.abs(deviations).argmax())
    side, deviations = np.sign(deviations[user]), deviations / (abs(deviations[user]) or 1)
    if not side:
        return {}
    if analysis.outcome.function == "mean":
        checks.record("skewed_outcome", _skewed(analysis.outcome, deviations), text)
    share = 1 / float(deviations @ deviations)
    if share <= _OUTLIER_SHARE or np.count_nonzero(np.abs(deviations) > 1 / _OUTLIER_LEAD) > 1:
        return {}
    for group, observed in analysis.observed.items():
        if user < len(observed.values):
            others = _without_outlier(analysis, group, user, side)
            checks.record("outlier_driven", _outlier(analysis, others, control, group, user, share), text)
            return others
        user -= len(observed.values)
    raise AssertionError("Every user is in a group.")


def _without_outlier(analysis: Analysis, group: str, user: int, side: float) -> dict[str, Analysis]:
    observed, rule, text = analysis.observed, analysis.rule, analysis.outcome.text
    rest = {**observed, group: observed[group].take(np.delete(np.arange(len(observed[group].values)), user))}
    others = {"without the outlier": Analysis(analysis.outcome, rule, arms_of(rest, rule.guarded))}
    if analysis.outcome.function == "ratio":
        return others
    # Mirrored, so that a low outlier is capped from below.
    ordered = np.sort(side * pooled(rest).values)
    cap = ordered[-1 - int(_CAPPED_SHARE * len(ordered))]
    cap = ordered[-1] if cap == ordered[len(ordered) // 2] else cap  # Or a rare outcome would be capped away.
    capped = {
        name: dataclasses.replace(each, values=side * np.minimum(side * each.values, cap))
        for name, each in observed.items()
    }
    plain = {name: Observed(each.values) for name, each in observed.items()}
    return others | {
        "capped mean": Analysis(analysis.outcome, rule, arms_of(capped, rule.guarded)),
        "median": analyse(Outcome(text, text, "median", quantile=0.5), plain, rule),
    }


def _outlier(
    analysis: Analysis, others: Mapping[str, Analysis], control: str, group: str, user: int, share: float
) -> Problem:
    system = group if group != control else next(name for name in analysis.arms if name != control)
    value = float(analysis.observed[group].values[user])
    differences = {
        name: difference
        for name, each in {"difference": analysis, **others}.items()
        if (difference := each.contrast(control, system).estimate.value) is not None
    }
    shown = {name: significant(difference, 2) for name, difference in differences.items()}
    effect = ""
    if "difference" in shown and "without the outlier" in shown:
        robust = "".join(f", {shown[name]} in the {name}" for name in ("capped mean", "median") if name in shown)
        effect = (
            f": {quoted(system)} minus {quoted(control)} is {shown['difference']} in all{robust}, and "
            f"{shown['without the outlier']} without that user"
        )
    message = (
        f"One user in {quoted(group)}, with {value:g}, holds {percent(share)} of the variation in "
        f"{analysis.outcome.text}{effect}. See whether it is a robot or a fault, and next time set a cap beforehand."
    )
    figures = {name.replace(" ", "_"): difference for name, difference in differences.items()}
    return Problem(Severity.WARNING, message, {"value": value, "share": share, **figures})


def _skewed(outcome: Outcome, deviations: Floats) -> Problem | None:
    squares = np.square(deviations)
    skewness = float((squares * deviations).mean() / squares.mean() ** 1.5)
    if abs(skewness) <= _MOST_SKEWNESS:
        return None
    message = (
        f"{outcome.text} is far from normal (skewness {skewness:,.1f}), so a few users weigh heavily on its mean. For "
        f"the typical user, ask for median({outcome.column}) or log1p({outcome.column})."
    )
    return Problem(Severity.NOTE, message, {"skewness": skewness})


def too_little_data(
    analysis: Analysis, counts: Mapping[str, Counts], differences: Sequence[Difference]
) -> Problem | None:
    users = min(each.users for each in counts.values())
    freedom = min((each.contrast.estimate.degrees_of_freedom or np.inf for each in differences), default=np.inf)
    figures: dict[str, float]
    if users < _FEWEST_USERS:
        fact, figures = f"a group has only {counted(users, 'user')}", {"users": users}
    elif (hits := _fewest_hits(analysis)) < _FEWEST_HITS:
        fact, figures = f"a group has only {counted(hits, 'user')} with the rarer outcome", {"hits": hits}
    elif freedom < _LEAST_FREEDOM:
        fact, figures = f"a few users leave only {freedom:.1f} degrees of freedom", {"degrees_of_freedom": freedom}
    else:
        return None
    return Problem(Severity.NOTE, f"For {analysis.outcome.text}, {fact}. Take its intervals as rough.", figures)


def _fewest_hits(analysis: Analysis) -> float:
    """The users with the rarer of two outcomes, in the group that has fewest. Infinite for any other outcome."""
    if analysis.is_binary:
        return int(min(min(each.values.sum(), (1 - each.values).sum()) for each in analysis.observed.values()))
    if not analysis.observed and all(map(_is_rate, analysis.arms.values())):
        return min(round(arm.users * min(arm.value or 0, 1 - (arm.value or 0))) for arm in analysis.arms.values())
    return math.inf


def _is_rate(arm: Arm) -> bool:
    """Aggregates of a 0/1 outcome have the variance p (1 - p), give or take the caller's rounding."""
    if arm.value is None or arm.spread is None:
        return False
    return math.isclose(arm.spread.error**2 * arm.users, arm.value * (1 - arm.value), rel_tol=0.05)


def missing_outcomes(text: str, counts: Mapping[str, Counts], sizes: Mapping[str, int], missing: str) -> Problem | None:
    rows = sum(each.details.get("rows_without_outcome", 0) for each in counts.values())
    if not rows:
        return None
    message = f"{text} is missing in {counted(rows, 'row')}, {'left out' if missing == 'drop' else 'counted as 0'}."
    if _lost_unequally(sizes, {name: each.users for name, each in counts.items()}):
        return Problem(Severity.WARNING, f"{message} {_NOT_COMPARABLE}", {"rows": rows})
    return Problem(Severity.NOTE, message, {"rows": rows})


def missing_aggregates(text: str, arms: Mapping[str, Arm], sizes: Mapping[str, int]) -> Problem | None:
    """A metric may count fewer users than the groups have, which the check of their sizes does not see."""
    kept = {name: arm.users for name, arm in arms.items()}
    if not _lost_unequally(sizes, kept):
        return None
    users = sum(sizes.values()) - sum(kept.values())
    message = f"{quoted(text)} is missing for {counted(users, 'user')} whom other metrics count. {_NOT_COMPARABLE}"
    return Problem(Severity.WARNING, message, {"users": users})


def too_certain(text: str, arms: Mapping[str, Arm], rule: StoppingRule) -> Problem | None:
    """A small group that happens to hold none of a rare outcome has almost no variance, which Welch's test trusts."""
    for (one, first), (other, second) in itertools.combinations(arms.items(), 2):
        plain, guarded = (
            welch.contrast(first, second, each).p_value for each in (rule, dataclasses.replace(rule, guarded=True))
        )
        if plain is None or guarded is None:
            continue
        if plain < 1 - rule.confidence <= guarded and guarded > 10 * plain:
            message = (
                f"On {quoted(text)}, {quoted(one)} and {quoted(other)} differ only if the smaller group really varies "
                f"so little; otherwise p is {guarded:.2f}. Unless you know that, ask for the method guarded_welch."
            )
            return Problem(Severity.WARNING, message, {"p_value": guarded})
    return None


def _lost_unequally(sizes: Mapping[str, int], remaining: Mapping[str, int]) -> bool:
    users, kept = np.array([(size, remaining[name]) for name, size in sizes.items() if size], np.float64).T
    share = kept.sum() / users.sum()
    if not 0 < share < 1:
        return False
    statistic = (np.square(kept - share * users) / (users * share * (1 - share))).sum()
    return bool(special.chdtrc(max(len(users) - 1, 1), statistic) < RARE)
