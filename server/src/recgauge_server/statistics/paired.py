"""Differences between samples of one metric on the same users."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Floats, Integers
from recgauge_server.arrays.packing import each_changed
from recgauge_server.caching import cached_property
from recgauge_server.statistics import importance, weighted
from recgauge_server.statistics.clustered import clustered_difference
from recgauge_server.statistics.contrast import Contrast, two_sided
from recgauge_server.statistics.fit import ClusterSums, lined_up_influences
from recgauge_server.statistics.intervals import Estimate, score_range, why_no_spread, why_undefined
from recgauge_server.statistics.jackknife import Spread, spread_of
from recgauge_server.statistics.runs import share_from_runs, with_runs
from recgauge_server.statistics.sample import Sample
from recgauge_server.statistics.units import Unit


class SharedUsers:
    """The users or items for which a metric is defined in every sample that was added, in every run.

    A sample that has no value at all does not restrict the others.
    """

    def __init__(self) -> None:
        self._average: str | None = None
        self._shared: Integers | None = None
        self.leave_some_out = False

    def add(self, sample: Sample) -> None:
        fit = sample.fit
        if math.isnan(fit.value):
            return
        self._average = self._average or sample.average
        if self._average == "global":
            return
        for owners in (fit.items if self._average == "item" else fit.scored, fit.in_every_run):
            if self._shared is None:
                self._shared = owners
            elif owners is not None and not np.array_equal(self._shared, owners):
                self._shared, self.leave_some_out = np.intersect1d(self._shared, owners), True

    def cut(self, sample: Sample) -> Sample:
        """The sample's entries of those users or items."""
        if not self.leave_some_out:
            return sample
        owners = sample.item if self._average == "item" else sample.user
        assert owners is not None and self._shared is not None
        return sample.take(np.flatnonzero(np.isin(owners, self._shared)))


def on_shared_users(samples: Mapping[str, Sample]) -> Mapping[str, Sample]:
    """The samples, cut to their `SharedUsers`."""
    shared = SharedUsers()
    for sample in samples.values():
        shared.add(sample)
    return each_changed(samples, shared.cut) if shared.leave_some_out else samples


@dataclass(frozen=True)
class Paired:
    """The difference `system` minus `control`, of two samples that have been through `on_shared_users`."""

    control: Sample
    system: Sample

    @property
    def unit(self) -> Unit:
        """The unit of chance."""
        return self.system.units.cluster

    @cached_property
    def influences(self) -> list[Floats]:
        """Each user's influence on the control's value, and on the system's."""
        return lined_up_influences([self.control.fit, self.system.fit])

    @cached_property
    def influence(self) -> Floats:
        """Each user's influence on the difference."""
        with np.errstate(invalid="ignore"):  # Infinite where a value rests on one user.
            return self.influences[1] - self.influences[0]

    @property
    def magnitude(self) -> float:
        """The size of the larger value, against which rounding error is judged."""
        return max(abs(self.control.fit.value), abs(self.system.fit.value))

    @cached_property
    def value(self) -> float:
        """The difference, which is 0 if it is within rounding error."""
        difference = self.system.fit.value - self.control.fit.value
        return 0.0 if abs(difference) <= 1e-15 * self.magnitude else difference

    @cached_property
    def spread(self) -> Spread | None:
        """The difference's jackknife standard error; None if it has none."""
        if math.isnan(self.value) or why_no_spread(self.influence, self.unit):
            return None
        # Large scores with a mean near 0 leave rounding errors of their own size, not of the mean's.
        largest = float(np.abs(self.influences[0]).max())
        return spread_of(self.influence, max(self.magnitude * self.control.fit.influence_scale, largest))

    def contrast(self, confidence: float, textbook: bool = False) -> Contrast:
        """The difference with its interval and p-value. With `textbook`, they come from the plain paired t-test."""
        if math.isnan(self.value):
            undefined = next(sample.fit for sample in (self.control, self.system) if math.isnan(sample.fit.value))
            return Contrast(Estimate(None, reason=why_undefined(undefined)), None, 0)
        users, value, spread = len(self.influence), self.value, self.spread
        if spread is None:
            return Contrast(Estimate(value, reason=why_no_spread(self.influence, self.unit)), None, users)
        centre, method = value, "paired_t" if textbook else "jackknife"
        if textbook:
            spread = Spread(spread.error, users - 1)
        elif self._is_weighted:
            spread, method = weighted.with_random_sample(spread, self._of_random_sample(1, 1)), importance.METHOD
        elif padded := self._padded:
            (centre, spread), method = padded, "padded_t" if self.system.fit.sums is None else "clustered_t"
        variations = [fit.runs for fit in (self.control.fit, self.system.fit) if fit.runs]
        if variations:
            spread, method = with_runs(spread, users, variations), f"{method}_with_runs"
        if not spread.error:
            reason = f"every {self.unit} differs by the same amount" if value else f"no {self.unit} differs"
            return Contrast(Estimate(value, reason=reason), None if value else 1.0, users, method)
        if self._is_weighted and not textbook:
            margin = weighted.padded_margin(spread, self.influence, confidence)
            p_value = weighted.padded_p_value(value, spread, self.influence)
        else:
            margin, p_value = spread.margin(confidence), two_sided(centre / spread.error, spread.degrees_of_freedom)
        least, most = self.system.bounds
        low, high = max(min(centre - margin, value), least - most), min(max(centre + margin, value), most - least)
        estimate = Estimate(
            value,
            low,
            high,
            method,
            spread.degrees_of_freedom,
            spread.error,
            share_from_runs=share_from_runs(spread, variations),
        )
        return Contrast(estimate, p_value, users, method)

    @property
    def _is_weighted(self) -> bool:
        return self.system.is_weighted_across_users

    def _of_random_sample(self, control_unit: float, system_unit: float) -> Floats | None:
        """The influence of a random sample's users on the difference, with each value taken in the given unit."""
        control, system = self.control.influence_of_random_sample, self.system.influence_of_random_sample
        return None if control is None or system is None else system / system_unit - control / control_unit

    @property
    def cluster_differences(self) -> ClusterSums | None:
        """Each cluster's total difference, if both values are means of the same number of scores per cluster."""
        control, system = self.control.fit.sums, self.system.fit.sums
        if control is None or system is None or not np.array_equal(control.sizes, system.sizes):
            return None
        return ClusterSums(system.totals - control.totals, system.sizes)

    @cached_property
    def _padded(self) -> tuple[float, Spread] | None:
        """The centre and standard error of the interval for bounded scores; None for any other metric.

        It adds half a user at each extreme. Without that, the interval misses too often where hits are rare.
        """
        scores, spans = (self.control.fit.scores, self.system.fit.scores), map(score_range, (self.control, self.system))
        widths = [span[1] - span[0] for span in spans if span]
        if len(widths) < 2 or self._is_weighted:
            return None
        if (by_cluster := self.cluster_differences) is not None:
            return clustered_difference(by_cluster, max(widths))
        if scores[0] is None or scores[1] is None:
            return None
        differences, users = scores[1] - scores[0], len(scores[0])
        centre = self.value * users / (users + 1)
        variance = ((np.square(differences).sum() + max(widths) ** 2) / (users + 1) - centre**2) / users
        return centre, Spread(math.sqrt(variance), users - 1)

    @property
    def few_differ(self) -> bool:
        """Whether so few users differ that the padding adds over a tenth to the standard error."""
        return bool(self.spread and self._padded and self._padded[1].error > 1.1 * self.spread.error)

    def relative(self, confidence: float) -> Estimate:
        """The difference as a share of the control's value.

        Its interval is symmetric in the logarithm of the ratio, and needs both values to be clearly above 0.
        """
        control_value, system_value = self.control.fit.value, self.system.fit.value
        if math.isnan(self.value):
            return Estimate(None, reason="there is no difference to relate")
        if not control_value > 0 or not math.isfinite(change := self.value / control_value):
            return Estimate(None, reason="the control's value is not above 0")
        if self.spread is None:
            return Estimate(change, reason=why_no_spread(self.influence, self.unit))
        values = zip((control_value, system_value), self.influences, strict=True)
        if any(value <= spread_of(influence, 0).margin(confidence) for value, influence in values):
            return Estimate(change, reason="a value is not clearly above 0")
        influence = self.influences[1] / system_value - self.influences[0] / control_value
        spread = spread_of(influence, self.control.fit.influence_scale)
        spread = weighted.with_random_sample(spread, self._of_random_sample(control_value, system_value))
        in_logarithms = [fit.runs.scaled(1 / fit.value) for fit in (self.control.fit, self.system.fit) if fit.runs]
        spread = with_runs(spread, len(self.influence), in_logarithms)
        if not spread.error:
            return Estimate(change, reason=f"no variation between {self.unit}s")
        margin = spread.margin(confidence)
        if self._is_weighted:
            margin = weighted.padded_margin(spread, influence, confidence)
        factor, ratio = math.exp(min(margin, 200)), system_value / control_value
        return Estimate(
            change,
            ratio / factor - 1,
            ratio * factor - 1,
            "jackknife_log",
            spread.degrees_of_freedom,
            ratio * spread.error,
        )

    @property
    def effect_size(self) -> float | None:
        """Cohen's d for paired data: for a mean of scores, the mean difference over the differences' deviation."""
        return (
            self.value / self.spread.error / math.sqrt(len(self.influence))
            if self.spread and self.spread.error
            else None
        )

    def is_exactly_zero(self, higher_is_better: bool | None) -> bool:
        """Whether no user differs, as when both systems gave the same output. Such a difference may have no interval.

        Users who score 0 where more is better were missed by both systems, as they might be by any two. So agreement
        does not count if they are the majority.
        """
        if self.value or self.spread is None or self.spread.error:
            return False
        _, values = self.control.per_user
        return not higher_is_better or 2 * int(np.count_nonzero(values)) >= len(values)

    def tally(self, higher_is_better: bool | None) -> tuple[int, int, int] | None:
        """Wins, ties and losses among the users, or the lists, for which both have a value of their own."""
        (control_users, control_values), (system_users, system_values) = self.control.own_values, self.system.own_values
        if not np.array_equal(control_users, system_users):
            _, in_control, in_system = np.intersect1d(
                control_users, system_users, assume_unique=True, return_indices=True
            )
            control_values, system_values = control_values[in_control], system_values[in_system]
        if not len(control_values):
            return None
        gain = control_values - system_values if higher_is_better is False else system_values - control_values
        # Rounding errors are ties. The wider allowance is no more than the scores' range, whatever their offset.
        sizes = np.abs(control_values)
        tolerance = 1e-14 * sizes + 1e-12 * np.minimum(sizes, np.ptp(control_values))
        wins, losses = int((gain > tolerance).sum()), int((gain < -tolerance).sum())
        return wins, len(gain) - wins - losses, losses
