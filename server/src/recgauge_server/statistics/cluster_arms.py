"""Each group's mean or ratio where whole clusters were randomised, such as stores, or the periods of a switchback.

A group's value is the same as without clusters. It is a ratio of the clusters' totals, so its error is that of a ratio
with the cluster as the unit.
"""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Floats
from recgauge_server.statistics.arms import NOBODY, Arm, arms_of, residuals
from recgauge_server.statistics.jackknife import Spread
from recgauge_server.statistics.observed import Observed

FEWEST_CLUSTERS = 4
"""In each group. Three against three can be drawn in 20 ways, so even the most extreme comes up one time in ten."""
TOO_FEW_CLUSTERS = f"a group has fewer than {FEWEST_CLUSTERS} clusters there"
ONE_CLUSTER = "a group has fewer than two clusters"
_TOO_MANY_COVARIATES = "cuped has too many covariates or levels for so few clusters"
_CLUSTERS_PER_SLOPE = 4
_COLLINEAR = 1e-8
_MOST_LEVERAGE = 0.9


@dataclass(frozen=True)
class ClusterTotals:
    """One outcome in one group, with an entry for each cluster that has any user."""

    values: Floats
    denominators: Floats
    """For a mean, these are `users`."""
    users: Floats
    covariates: Floats | None
    """(clusters, covariates): the mean of each among the cluster's users."""

    @classmethod
    def of(cls, observed: Observed) -> "ClusterTotals":
        clustering = observed.clustering
        assert clustering is not None
        users = np.bincount(clustering.codes).astype(np.float64)
        present = np.flatnonzero(users)
        summed = [observed.values] if observed.denominators is None else [observed.values, observed.denominators]
        values, *denominators = (np.bincount(clustering.codes, each)[present].astype(np.float64) for each in summed)
        covariates = None if clustering.covariates is None else clustering.covariates[present]
        return cls(values, denominators[0] if denominators else users[present], users[present], covariates)

    def arm(self, guarded: bool) -> Arm:
        """The group's value and standard error, without CUPED."""
        return _arm(self.values, self.denominators, guarded)


def arms_by_unit(observed: Mapping[str, Observed], guarded: bool) -> dict[str, Arm]:
    """Each group's value and standard error, over clusters if the users have any, and otherwise over users."""
    if all(each.clustering is None for each in observed.values()):
        return arms_of(observed, guarded)
    totals = {name: ClusterTotals.of(each) for name, each in observed.items()}
    arms = {name: each.arm(guarded) for name, each in totals.items()}
    usable = {name: each for name, each in totals.items() if arms[name].spread and each.covariates is not None}
    return arms | _adjusted(usable, guarded) if usable else arms


def _arm(values: Floats, denominators: Floats, guarded: bool) -> Arm:
    """The ratio of these totals. The `users` of the result counts clusters."""
    if not len(values):
        return Arm(0, reason=NOBODY)
    (arm,) = arms_of({"": Observed(values, denominators)}, guarded).values()
    return dataclasses.replace(arm, reason=ONE_CLUSTER) if len(values) < 2 and arm.value is not None else arm


@dataclass(frozen=True)
class _Slopes:
    """The least-squares slopes of the clusters' outcomes on their covariates."""

    values: Floats
    count: int
    """How many of them are not fixed by the others."""
    leverage: Floats
    """For each cluster, the share of its own outcome in its fitted one."""
    influence: Floats
    """(clusters, covariates): each cluster's part in the slopes' error."""

    @classmethod
    def of(cls, design: Floats, outcome: Floats, weights: Floats) -> "_Slopes":
        """`design` and `outcome` are deviations from the group's mean, in which each cluster has these `weights`."""
        left, strengths, right = np.linalg.svd(design, full_matrices=False)
        kept = strengths > _COLLINEAR
        inverse = (left[:, kept] / strengths[kept]) @ right[kept]
        values = outcome @ inverse
        leverage = np.minimum(np.square(left[:, kept]).sum(axis=1) / (1 - weights), _MOST_LEVERAGE)
        enlarged = (outcome - design @ values) / ((1 - weights) * np.sqrt(1 - leverage))
        return cls(values, int(kept.sum()), leverage, inverse * enlarged[:, None])


def _adjusted(groups: Mapping[str, ClusterTotals], guarded: bool) -> dict[str, Arm]:
    """The arms after CUPED, whose slopes are fitted to the clusters' totals within groups.

    Clusters are few. Slopes fitted across groups would take part of the effect with them. The residuals of a fit are
    too small, so each is enlarged by what its leverage takes from its variance (HC2), and the slopes' own error is
    added.
    """
    users = np.concatenate([each.users for each in groups.values()])
    edges = np.cumsum([len(each.users) for each in groups.values()])[:-1]
    covariates = _centred(
        np.vstack([each.covariates for each in groups.values() if each.covariates is not None]), users
    )
    parts = dict(zip(groups, np.split(covariates, edges), strict=True))
    slopes = _Slopes.of(
        np.vstack([_pulls_on_means(parts[name], each.users) for name, each in groups.items()]),
        np.concatenate([residuals(Observed(each.values, each.denominators))[1] for each in groups.values()]),
        np.concatenate([each.users / each.users.sum() for each in groups.values()]),
    )
    if slopes.count > 1 and slopes.count * _CLUSTERS_PER_SLOPE > len(users):
        return {name: Arm(len(each.users), reason=_TOO_MANY_COVARIATES) for name, each in groups.items()}
    shared_error = float((covariates @ slopes.values * users).std() / users.mean()) / math.sqrt(len(users))

    arms = {}
    for (name, each), leverage in zip(groups.items(), np.split(slopes.leverage, edges), strict=True):
        shares, total = each.users / each.users.sum(), float(each.denominators.sum())
        values = each.values - total * shares * (parts[name] @ slopes.values)
        value = float(values.sum()) / total
        fitted = value * each.denominators
        arms[name] = arm = _arm(fitted + (values - fitted) / np.sqrt(1 - leverage), each.denominators, guarded)
        if arm.spread:
            # Two groups' errors from the slopes, a and b, add up in a difference, and (a + b)^2 <= 2 a^2 + 2 b^2.
            from_slopes = math.sqrt(2) * float(np.linalg.norm(slopes.influence @ (shares @ parts[name])))
            degrees = min(arm.spread.degrees_of_freedom, max(arm.users - 1 - slopes.count / len(groups), 1))
            spread = Spread(math.hypot(arm.spread.error, from_slopes), degrees)
            arms[name] = Arm(arm.users, value, spread, shared_error=shared_error)
    return arms


def _centred(covariates: Floats, users: Floats) -> Floats:
    """The covariates that vary between clusters, less their mean over all users, and scaled to lie within 1."""
    centred = covariates - users @ covariates / users.sum()
    size = np.abs(centred).max(axis=0)
    varies = size > _COLLINEAR * np.abs(covariates).max(axis=0)
    scaled: Floats = centred[:, varies] / size[varies]
    return scaled


def _pulls_on_means(covariates: Floats, users: Floats) -> Floats:
    """(clusters, covariates): each cluster's deviation from the users' mean, weighted by its size."""
    pulls: Floats = (covariates - users @ covariates / users.sum()) * (users / users.mean())[:, None]
    return pulls
