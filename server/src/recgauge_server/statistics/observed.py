"""One outcome of an experiment, as one record per user."""

from dataclasses import dataclass

from recgauge_plugin import Floats, Integers


@dataclass(frozen=True)
class Observed:
    """One outcome in one group, with an entry per user. A ratio has `denominators`, and CUPED needs a `covariate`."""

    values: Floats
    denominators: Floats | None = None
    covariate: Floats | None = None

    def take(self, users: Integers) -> "Observed":
        denominators, covariate = (
            None if each is None else each[users] for each in (self.denominators, self.covariate)
        )
        return Observed(self.values[users], denominators, covariate)
