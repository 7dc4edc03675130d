"""One outcome of an experiment, as one record per user."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from recgauge_plugin import Floats, Integers
from recgauge_server.arrays import parallel
from recgauge_server.caching import cached_property
from recgauge_server.statistics.moments import Moments
from recgauge_server.statistics.units import Unit

_LARGEST_RATIO = 1e120


@dataclass(frozen=True)
class Clustering:
    """Which entries rise and fall together: the users of a randomised cluster, or the rows of a user."""

    codes: Integers
    """The cluster of each entry."""
    unit: Unit = Unit.CLUSTER
    """What the codes stand for."""
    covariates: Floats | None = None
    """For CUPED, (codes, covariates): the mean of each covariate in each cluster."""


@dataclass(frozen=True)
class Observed:
    """One outcome in one group, with an entry per user or, for a quantile of rows, per row.

    A ratio has `denominators`. CUPED needs a `covariate`, or else those of the `clustering`.
    """

    values: Floats
    denominators: Floats | None = None
    covariate: Floats | None = None
    clustering: Clustering | None = None
    """None if the entries are independent."""

    def take(self, users: Integers) -> "Observed":
        denominators, covariate = (
            None if each is None else each.take(users) for each in (self.denominators, self.covariate)
        )
        clustering = replace(self.clustering, codes=self.clustering.codes[users]) if self.clustering else None
        return Observed(self.values.take(users), denominators, covariate, clustering)

    def by_group(self, members: Mapping[str, Integers]) -> dict[str, "Observed"]:
        """The entries of each group."""
        return dict(zip(members, parallel.each(self.take, members.values(), len(self.values)), strict=True))

    @cached_property
    def moments(self) -> Moments:
        """Those of the values, of which there must be one or more."""
        return Moments(self.values)

    @cached_property
    def centre(self) -> "Centre":
        return Centre.of([self])

    @cached_property
    def linear(self) -> Floats:
        """A number for each user whose mean varies as the value does: the outcome, or its deviation from a ratio."""
        return self.values if self.denominators is None else self.centre.deviations(self)

    @cached_property
    def linear_moments(self) -> Moments:
        return self.moments if self.denominators is None else Moments(self.linear)

    @cached_property
    def ascending(self) -> Floats:
        """The users' outcomes in order. For a ratio they are the users' own ratios, where those are defined."""
        if self.denominators is None or not len(self.values):
            return np.sort(self.values)
        values, denominators = self.values, self.denominators
        if denominators.min() * _LARGEST_RATIO <= self.moments.magnitude:
            defined = denominators > np.abs(values) / _LARGEST_RATIO
            values, denominators = values[defined], denominators[defined]
        ratios: Floats = values / denominators
        ratios.sort()
        return ratios


@dataclass(frozen=True)
class Centre:
    """The mean or the ratio of some users' outcomes. It is NaN if it is undefined."""

    value: float
    usual_denominator: float = 1.0

    @classmethod
    def of(cls, groups: Iterable[Observed]) -> "Centre":
        """That of all the users of these groups."""
        groups = [each for each in groups if len(each.values)]
        if not groups:
            return cls(math.nan)
        moments, users = [each.moments for each in groups], sum(len(each.values) for each in groups)
        if groups[0].denominators is None:
            mean = sum(each.mean * (each.count / users) for each in moments)
            return cls(min(max(mean, min(each.least for each in moments)), max(each.most for each in moments)))
        total = sum(float(each.denominators.sum()) for each in groups if each.denominators is not None)
        if not max(each.magnitude for each in moments) < _LARGEST_RATIO * total / users:
            return cls(math.nan)
        return cls(sum(each.total for each in moments) / total, total / users)

    def deviations(self, observed: Observed) -> Floats:
        """Each user's deviation from the value, or 0 if that is undefined.

        A ratio's deviations come from the delta method: their mean has the same variance as the ratio.
        """
        if math.isnan(self.value):
            return np.zeros(len(observed.values))
        if observed.denominators is None:
            return observed.values - self.value
        deviations = observed.denominators * -self.value
        deviations += observed.values
        deviations /= self.usual_denominator
        return deviations
