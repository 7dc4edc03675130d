"""Differences between samples of one metric on the same users."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from recgauge_plugin import Floats
from recgauge_server.caching import cached_property
from recgauge_server.statistics import importance, weighted
from recgauge_server.statistics.clustered import clustered_difference
from recgauge_server.statistics.contrast import Contrast, Omnibus, never_zero, two_sided
from recgauge_server.statistics.fit import ClusterSums, lined_up_influences
from recgauge_server.statistics.intervals import Estimate, score_range, why_no_spread, why_undefined
from recgauge_server.statistics.jackknife import Spread, spread_of
from recgauge_server.statistics.runs import share_from_runs, with_runs
from recgauge_server.statistics.sample import Sample
from recgauge_server.statistics.units import Unit


def on_shared_users(samples: Mapping[str, Sample]) -> dict[str, Sample]:
    """The samples, cut to the users or items for which the metric is defined in all of them, in every run.

    A sample that has no value at all does not restrict the others.
    """
    defined = [sample for sample in samples.values() if not math.isnan(sample.fit.value)]
    if not defined or defined[0].average == "global":
        return dict(samples)
    by_item = defined[0].average == "item"
    owners = [sample.fit.items if by_item else sample.fit.scored for sample in defined]
    owners += [sample.fit.in_every_run for sample in defined if sample.fit.in_every_run is not None]
    if all(np.array_equal(owners[0], other) for other in owners[1:]):  # type: ignore[arg-type]
        return dict(samples)
    shared = functools.reduce(np.intersect1d, owners)  # type: ignore[arg-type]
    return {
        name: sample.take(np.flatnonzero(np.isin(sample.item if by_item else sample.user, shared)))  # type: ignore[arg-type]
        for name, sample in samples.items()
    }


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


def omnibus(metric: str, samples: Sequence[Sample]) -> Omnibus:
    """Hotelling's test that all the differences from the first system are 0, on their jackknife covariance."""
    samples = [sample for sample in samples if not math.isnan(sample.fit.value)]
    if len(samples) < 2:
        return Omnibus(metric, "hotelling", reason="fewer than two systems have a value")
    if any(sample.fit.runs for sample in samples):
        return Omnibus(metric, "hotelling", reason="this test cannot allow for training runs")
    if samples[0].is_weighted_across_users:
        return Omnibus(metric, "hotelling", reason="this test cannot allow for heavy weights")
    influences = np.array(lined_up_influences([sample.fit for sample in samples]))
    users = influences.shape[1]
    if users <= len(samples) or not np.isfinite(influences).all():
        return Omnibus(metric, "hotelling", reason="too few users")
    pairs = [Paired(samples[0], sample) for sample in samples[1:]]
    # Each difference is in its own standard errors, so that neither offsets nor scales matter. A constant one has none.
    errors = np.array([pair.spread.error if pair.spread else 0.0 for pair in pairs])
    constant = Omnibus(metric, "hotelling", reason="two systems differ by the same amount for every user")
    values, kept = np.array([pair.value for pair in pairs]), errors > 0
    if values[~kept].any():
        return constant
    if not kept.any():
        return Omnibus(metric, "hotelling", 0.0, 1.0)
    centred = (influences[1:] - influences[0])[kept] / errors[kept, None]
    centred -= centred.mean(axis=1, keepdims=True)
    variances, directions = np.linalg.eigh(centred @ centred.T * (users - 1) / users)
    # Identical systems leave directions with no variance, which hold no evidence if nothing differs along them.
    varies, along = variances > 1e-10, directions.T @ (values[kept] / errors[kept])
    if (np.abs(along[~varies]) > 1e-4 + 1e-14 * pairs[0].magnitude / errors[kept].min()).any():
        return constant
    rank = int(varies.sum())
    statistic = float((along[varies] ** 2 / variances[varies]).sum()) * (users - rank) / (rank * (users - 1))
    return Omnibus(metric, "hotelling", statistic, never_zero(special.fdtrc(rank, users - rank, statistic)))
