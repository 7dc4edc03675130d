"""One outcome of an experiment, as one record per user."""

from dataclasses import dataclass, replace

from recgauge_plugin import Floats, Integers
from recgauge_server.statistics.units import Unit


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
            None if each is None else each[users] for each in (self.denominators, self.covariate)
        )
        clustering = replace(self.clustering, codes=self.clustering.codes[users]) if self.clustering else None
        return Observed(self.values[users], denominators, covariate, clustering)
