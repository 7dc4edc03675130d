"""Each group's share of the exposure, of the catalog and of relevance, with intervals over users."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Floats, Integers
from recgauge_server.arrays.grouping import Groups, group_by, pick
from recgauge_server.caching import cached_property
from recgauge_server.statistics.clustered import clustered_beta
from recgauge_server.statistics.fit import ClusterSums, Fit, mean_of_runs
from recgauge_server.statistics.group_exposure import Disparity
from recgauge_server.statistics.intervals import Estimate, why_no_spread, widened_for_runs
from recgauge_server.statistics.jackknife import spread_of
from recgauge_server.statistics.margins import combined_margin, margins, standardised
from recgauge_server.statistics.sample import Sample
from recgauge_server.statistics.units import Unit

_ROUNDING = 1e-14


@dataclass(frozen=True)
class GroupShare:
    """One group's shares. `excess` is its exposure minus its relevance or, without that, minus its catalog share."""

    group: str
    exposure: Estimate
    catalog: float
    relevance: Estimate | None
    excess: Estimate


@dataclass(frozen=True)
class GroupShares:
    """The shares of the largest of the `count` groups in a column of `items`."""

    column: str
    count: int
    groups: Sequence[GroupShare]


@dataclass(frozen=True)
class _Amount:
    """Exposure or relevance in one training run, scaled to a total of 1."""

    by_group: Groups
    cluster: Integers
    """Each entry's place among all the clusters of the sample. The entries are in order of group."""
    values: Floats
    of_cluster: Floats

    @classmethod
    def of(cls, run: Sample, column: int, clusters: Integers, groups: int) -> "_Amount":
        by_group, order = group_by(run.columns[0], groups)
        cluster = pick(np.searchsorted(clusters, run.user), order)
        values = pick(run.columns[column], order) / run.columns[column].sum()
        return cls(by_group, cluster, values, np.bincount(cluster, values, len(clusters)).astype(np.float64))

    def in_group(self, group: int) -> Floats:
        """Each cluster's part of this group's share."""
        entries = slice(*self.by_group.offsets[group : group + 2])
        return np.bincount(self.cluster[entries], self.values[entries], len(self.of_cluster)).astype(np.float64)


@dataclass(frozen=True)
class _Share:
    """One group's share, with its interval over users and its fit in each training run."""

    over_users: Estimate
    fits: Sequence[Fit]

    @cached_property
    def fit(self) -> Fit:
        with np.errstate(invalid="ignore"):  # An influence is not finite where the share rests on one user.
            return mean_of_runs(self.fits)

    def estimate(self, bounds: tuple[float, float], confidence: float) -> Estimate:
        if self.over_users.reason:
            return self.over_users
        error = spread_of(self.fit.influence, 1.0).error or None
        return widened_for_runs(dataclasses.replace(self.over_users, error=error), self.fit, bounds, confidence)


def group_shares(sample: Sample, confidence: float) -> GroupShares | None:
    """The shares behind a sample's disparity, largest first; None if it is another statistic, or has no value.

    A group is as large as the largest of its shares, so one that deserves much and gets nothing is listed too.
    """
    statistic = sample.statistic
    if not isinstance(statistic, Disparity) or np.isnan(sample.fit.value):
        return None
    clusters, count, runs = sample.fit.users, len(statistic.names), sample.by_cluster.each_run()
    columns = range(1, len(sample.columns))
    amounts = [[_Amount.of(run, column, clusters, count) for run in runs] for column in columns]
    all_shares = [np.mean([run.by_group.total(run.values) for run in amount], axis=0) for amount in amounts]
    # Rounded, so that the order of equal groups does not hang on the order of addition.
    largest = np.max([statistic.catalog_shares, *all_shares], axis=0).round(12)
    listed = []
    for group in np.argsort(-largest, kind="stable")[: statistic.most_listed]:
        exposure, *others = (_share(amount, group, clusters, sample.units.cluster, confidence) for amount in amounts)
        catalog = float(statistic.catalog_shares[group])
        exact = _Share(
            Estimate(catalog, catalog, catalog), [Fit(catalog, clusters, np.zeros(len(clusters)))] * len(runs)
        )
        relevance = others[0].estimate((0, 1), confidence) if others else None
        excess = _excess(exposure, others[0] if others else exact).estimate((-1, 1), confidence)
        listed.append(
            GroupShare(statistic.names[group], exposure.estimate((0, 1), confidence), catalog, relevance, excess)
        )
    return GroupShares(statistic.column, count, listed)


def _share(runs: Sequence[_Amount], group: int, clusters: Integers, unit: Unit, confidence: float) -> _Share:
    """A group's share of an amount, as the mean over the runs."""
    sums = [ClusterSums(run.in_group(group), run.of_cluster) for run in runs]
    with np.errstate(all="ignore"):
        fits = [Fit(own.sum(), clusters, (own - own.sum() * size) / (size.sum() - size)) for own, size in sums]
    totals, sizes = np.mean(sums, axis=0)
    value, present = min(float(totals.sum()), 1.0), sizes > 0
    if reasons := [reason for fit in fits if (reason := why_no_spread(fit.influence[present], unit))]:
        return _Share(Estimate(value, reason=reasons[0]), fits)
    low, high, degrees = clustered_beta(ClusterSums(totals[present], sizes[present]), (0, 1), confidence)
    return _Share(Estimate(value, min(low, value), max(high, value), "clustered_beta", degrees), fits)


def _excess(exposure: _Share, target: _Share) -> _Share:
    """The first share minus the second."""
    value = float(exposure.fit.value - target.fit.value)
    if abs(value) < _ROUNDING:
        value = 0.0
    if reason := exposure.over_users.reason or target.over_users.reason:
        return _Share(Estimate(value, reason=reason), [])
    (down, up), (target_down, target_up) = margins(exposure.over_users), margins(target.over_users)
    correlation = 0.0
    # A share that is the same in every cluster has influences of mere rounding error.
    if min(np.abs(share.fit.influence).max() for share in (exposure, target)) > _ROUNDING:
        correlation = float(standardised(exposure.fit.influence) @ standardised(target.fit.influence))
    below, above = combined_margin([down, up], [target_up, target_down], correlation)
    fits = [
        Fit(own.value - other.value, own.users, own.influence - other.influence)
        for own, other in zip(exposure.fits, target.fits, strict=True)
    ]
    return _Share(Estimate(value, max(value - float(below), -1.0), min(value + float(above), 1.0), "mover"), fits)
