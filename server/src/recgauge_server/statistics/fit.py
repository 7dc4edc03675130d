"""A value together with each user's influence on it, from which every interval and difference follows."""

import dataclasses
import functools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from recgauge_plugin import Curve, Floats, Integers
from recgauge_server.arrays.packing import Packable
from recgauge_server.statistics.runs import RunVariation, run_variation


class ClusterSums(NamedTuple):
    """For each cluster: the total of its scores, and their number or total weight."""

    totals: Floats
    sizes: Floats


@dataclass(frozen=True)
class Fit(Packable):
    """A sample's value, and each user's influence on it."""

    value: float
    """NaN if it is undefined."""
    users: Integers
    """The users who were scored, ascending. With `cluster_by`, these are the clusters."""
    influence: Floats
    """For each of them, the value minus the value without them; NaN where that is undefined."""
    scores: Floats | None = None
    """Their own values, if the value is the mean of those."""
    entries: int | None = None
    """The entries that were used, where those are not simply all the entries of these users."""
    details: Mapping[str, int] = field(default_factory=dict)
    items: Integers | None = None
    """The items that were averaged, if the value is a mean over items."""

    sums: ClusterSums | None = None
    """In place of `scores`, if the value is a mean in which some users have several scores."""
    lists: Integers | None = None
    """The lists behind the value, ascending, if a user or cluster may have several."""
    runs: RunVariation | None = None
    """If the value is a mean over training runs: how much they vary."""
    in_every_run: Integers | None = None
    """Then also: the lists, or in a mean over items the items, for which every run has a value."""
    curves: Sequence[Curve] | None = None
    """The curves of a pooled value, if they were drawn along with it."""

    @property
    def scored(self) -> Integers:
        """The lists behind the value. With one list per user, those are the users."""
        return self.users if self.lists is None else self.lists

    @property
    def totals(self) -> Floats | None:
        """Each user's total score, if the value is a mean of scores."""
        return self.scores if self.sums is None else self.sums.totals

    @property
    def influence_scale(self) -> float:
        """The size of an influence relative to the value, which says how large its rounding error can be.

        In a mean of scores, a user's influence is their deviation divided by one less than the number of users.
        """
        return 1.0 if self.totals is None else 1 / max(len(self.users) - 1, 1)


def mean_of_scores(users: Integers, scores: Floats) -> Fit:
    """The mean of one score for each of these users."""
    mean = float(scores.mean()) if len(users) else math.nan
    return Fit(mean, users, (scores - mean) / (len(users) - 1), scores)


def clustered_mean(clusters: Integers, scores: Floats, weights: Integers | Floats | None) -> Fit:
    """The mean of scores, each of which belongs to the cluster beside it, with each cluster's influence."""
    clusters = clusters.astype(np.intp, copy=False)  # Or each count would convert them.
    sizes = np.bincount(clusters, weights).astype(np.float64)
    present = np.flatnonzero(sizes)
    totals = np.bincount(clusters, scores if weights is None else scores * weights)[present].astype(np.float64)
    sizes = sizes[present]
    if (sizes == 1).all():
        return mean_of_scores(present, totals)
    mean = float(totals.sum() / sizes.sum())
    return Fit(mean, present, (totals - mean * sizes) / (sizes.sum() - sizes), sums=ClusterSums(totals, sizes))


def users_of_any(fits: Iterable[Fit]) -> Integers:
    """The users who are in any of the fits, ascending."""
    return functools.reduce(
        lambda users, own: users if np.array_equal(users, own) else np.union1d(users, own), (fit.users for fit in fits)
    )


def lined_up(fit: Fit, users: Integers) -> Floats:
    """The fit's influence for each of `users`, who include its own. One who is not in the fit has influence 0."""
    if len(users) == len(fit.users):
        return fit.influence
    return np.bincount(np.searchsorted(users, fit.users), fit.influence, len(users)).astype(float)


def lined_up_influences(fits: Sequence[Fit]) -> list[Floats]:
    """Each fit's influences, lined up over the users of any of them."""
    users = users_of_any(fits)
    return [lined_up(fit, users) for fit in fits]


def mean_of_runs(fits: Sequence[Fit]) -> Fit:
    """The mean of several training runs' values. A user's influence, and their score, is their mean over the runs."""
    first, values = fits[0], np.array([fit.value for fit in fits])
    influences = np.array(lined_up_influences(fits))
    if len(fits) < 2 or np.isnan(values).any():
        return dataclasses.replace(first, value=float(values.mean()))
    users = functools.reduce(np.union1d, [fit.users for fit in fits[1:]], first.users)
    lists = None if first.lists is None else functools.reduce(np.union1d, [fit.scored for fit in fits])
    each_items = [fit.items for fit in fits if fit.items is not None]
    items = functools.reduce(np.union1d, each_items) if each_items else None
    mean = Fit(float(values.mean()), users, influences.mean(axis=0), None, first.entries, first.details, items)
    in_every_run = functools.reduce(np.intersect1d, [fit.scored if fit.items is None else fit.items for fit in fits])
    mean = dataclasses.replace(mean, lists=lists, runs=run_variation(values, influences), in_every_run=in_every_run)
    if first.totals is None or any(not np.array_equal(fit.scored, first.scored) for fit in fits):
        return mean
    totals = np.mean([fit.totals for fit in fits if fit.totals is not None], axis=0)
    if first.sums is None:
        return dataclasses.replace(mean, scores=totals)
    return dataclasses.replace(mean, sums=ClusterSums(totals, first.sums.sizes))
