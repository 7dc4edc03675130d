"""Finds a user who holds most of an outcome's variation, and analyses the outcome in ways that resist that user."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from recgauge_server.inputs.outcome import Outcome
from recgauge_server.metrics.analysis import Analysis, analyse
from recgauge_server.statistics.arms import pooled, residuals
from recgauge_server.statistics.cluster_arms import arms_by_unit
from recgauge_server.statistics.observed import Observed

_OUTLIER_SHARE = 0.5
_OUTLIER_LEAD = 5
_CAPPED_SHARE = 0.01


@dataclass(frozen=True)
class Outlier:
    """A user who holds over half of the squared deviation, and deviates five times as far as the next."""

    group: str
    value: float
    share: float
    """The user's share of the squared deviation."""
    robust_analyses: Mapping[str, Analysis]
    """The analyses that show how much the user matters, by name."""


def outlier_in(analysis: Analysis) -> Outlier | None:
    """The outlier of a mean or a ratio, if it has one."""
    powers = analysis.deviation_powers
    if powers is None or (share := 1 / powers.squares) <= _OUTLIER_SHARE:
        return None
    deviations = np.concatenate([residuals(each)[1] for each in analysis.observed.values()])
    if np.count_nonzero(np.abs(deviations) > powers.scale / _OUTLIER_LEAD) > 1:
        return None
    user = int(np.abs(deviations).argmax())
    side = np.sign(deviations[user])
    for group, observed in analysis.observed.items():
        if user < len(observed.values):
            return Outlier(group, float(observed.values[user]), share, _robust_analyses(analysis, group, user, side))
        user -= len(observed.values)
    raise AssertionError("Every user is in a group.")


def _robust_analyses(analysis: Analysis, group: str, user: int, side: float) -> dict[str, Analysis]:
    observed, rule, text = analysis.observed, analysis.rule, analysis.outcome.text
    rest = {**observed, group: observed[group].take(np.delete(np.arange(len(observed[group].values)), user))}
    others = {"without the outlier": Analysis(analysis.outcome, rule, arms_by_unit(rest, rule.guarded))}
    if analysis.outcome.function == "ratio":
        return others
    # Mirrored, so that a low outlier is capped from below.
    ordered = np.sort(side * pooled(rest).values)
    cap = ordered[-1 - int(_CAPPED_SHARE * len(ordered))]
    if cap == ordered[len(ordered) // 2]:
        # A cap at the median would erase a rare outcome.
        cap = ordered[-1]
    capped = {
        name: dataclasses.replace(each, values=side * np.minimum(side * each.values, cap))
        for name, each in observed.items()
    }
    plain = {name: Observed(each.values, clustering=each.clustering) for name, each in observed.items()}
    return others | {
        "capped mean": Analysis(analysis.outcome, rule, arms_by_unit(capped, rule.guarded)),
        "median": analyse(Outcome(text, text, "median", quantile=0.5), plain, rule),
    }
