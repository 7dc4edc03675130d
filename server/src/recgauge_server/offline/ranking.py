"""The metric that ranks the systems of a comparison on one test set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from recgauge_server.arrays.packing import OnDemand
from recgauge_server.offline.paired_tests import PairedTests
from recgauge_server.statistics.contrast import Contrast
from recgauge_server.statistics.paired import Paired
from recgauge_server.statistics.sample import Sample
from recgauge_server.statistics.selection import cross_fitted_best


@dataclass(frozen=True)
class PairedRanking:
    """Implements `RankedMetric`, from each system's sample on the shared users."""

    tests: PairedTests
    samples: Mapping[str, Sample]

    def contrast(self, control: str, system: str) -> Contrast:
        return self.tests.closed_form(Paired(self.samples[control], self.samples[system]))

    def unbiased_best(self, systems: Sequence[str], sign: int) -> float:
        return cross_fitted_best(OnDemand(systems, lambda system: self.samples[system].fit), sign)

    @property
    def bounds(self) -> tuple[float, float]:
        return next(iter(self.samples.values())).bounds
