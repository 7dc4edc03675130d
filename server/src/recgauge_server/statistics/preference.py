"""Which of two teams the users of an interleaving test prefer, from the outcomes that each user credited to each."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from recgauge_plugin import Flags, Floats
from recgauge_server.caching import cached_property
from recgauge_server.statistics.contrast import never_zero
from recgauge_server.statistics.paired import Paired
from recgauge_server.statistics.sample import Sample
from recgauge_server.statistics.statistic import UNBOUNDED
from recgauge_server.statistics.sums import Mean

# Totals that differ by less than this share of their size differ by rounding error: 0.1 + 0.2 ties with 0.3.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Credits:
    """Each user's total of one outcome, on the control's items and on the system's."""

    control: Floats
    system: Floats

    @cached_property
    def preferences(self) -> Paired:
        """For each team, whether each user gave it the larger total. The mean difference is that of sign(B - A)."""
        lead = self.system - self.control
        tolerance = _ROUNDING * (np.abs(self.system) + np.abs(self.control))
        return Paired(_sample(lead < -tolerance, (0.0, 1.0)), _sample(lead > tolerance, (0.0, 1.0)))

    @cached_property
    def totals(self) -> Paired:
        """The totals themselves, in which a user weighs as much as they did."""
        return Paired(_sample(self.control, UNBOUNDED), _sample(self.system, UNBOUNDED))


def _sample(scores: Flags | Floats, bounds: tuple[float, float]) -> Sample:
    return Sample(np.arange(len(scores)), None, [scores.astype(np.float64)], Mean(), "user", bounds)


def p_of_no_lead(leads: Floats) -> float:
    """The two-sided p-value that each user's lead of one team over the other is as likely to be negative as positive.

    Under random signs the sum of the leads has the variance sum(lead^2). A user counts once, however many lists they
    had, so it holds even if all of a user's lists were drafted with the same coins.
    """
    variance = float(np.square(leads).sum())
    return never_zero(2 * float(special.ndtr(-abs(leads.sum()) / math.sqrt(variance)))) if variance else 1.0
