"""Analyses one metric of an experiment in every group, by the method that its text asks for."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from recgauge_plugin import Floats
from recgauge_server.arrays import parallel
from recgauge_server.caching import cached_property
from recgauge_server.inputs.outcome import Outcome
from recgauge_server.results.differences import Difference, Scale
from recgauge_server.statistics import welch
from recgauge_server.statistics.arms import Arm, arms_of, pooled
from recgauge_server.statistics.cluster_arms import ClusterTotals, arms_by_unit
from recgauge_server.statistics.clustered import clustered_beta
from recgauge_server.statistics.clustered_ranks import ClusteredQuantile, as_ranks, clustered_mann_whitney
from recgauge_server.statistics.contrast import Contrast, Omnibus
from recgauge_server.statistics.fit import ClusterSums
from recgauge_server.statistics.intervals import Estimate, padded_beta
from recgauge_server.statistics.moments import PowerSums
from recgauge_server.statistics.observed import Observed
from recgauge_server.statistics.ranks import (
    Quantile,
    log_ratio,
    mann_whitney,
    quantile_contrast,
    rank_shares,
)
from recgauge_server.statistics.stopping_rule import StoppingRule
from recgauge_server.statistics.units import Unit

SCALES: Mapping[str, Scale] = {"log": "logarithmic", "log1p": "other", "mann_whitney": "other"}


@dataclass(frozen=True)
class Analysis:
    """One metric of an experiment in every group, from which estimates and differences are taken."""

    outcome: Outcome
    """The metric, with any `cap` turned into the `cap_at` that it comes to."""
    rule: StoppingRule
    arms: Mapping[str, Arm]
    observed: Mapping[str, Observed] = field(default_factory=dict)
    """The outcomes after any cap and logarithm. Independent ones are sorted for ranks. Empty for aggregates."""
    quantiles: Mapping[str, Quantile] = field(default_factory=dict)

    @property
    def clustered_by(self) -> Unit | None:
        """What the errors are taken over; None if the outcomes are independent of each other."""
        return next((each.clustering.unit for each in self.observed.values() if each.clustering), None)

    def estimate(self, group: str) -> Estimate:
        """A group's own value, with an interval for a single look."""
        confidence = self.rule.confidence
        if self.quantiles:
            return self.quantiles[group].estimate(confidence)
        arm, observed = self.arms[group], self.observed.get(group)
        plain = arm.estimate(confidence, "jackknife" if observed and self.rule.guarded else "t")
        if observed and arm.value is not None and arm.users > 1 and self.is_rate:
            if observed.clustering:
                totals, method = ClusterTotals.of(observed), "clustered_beta"
                low, high, degrees = clustered_beta(ClusterSums(totals.values, totals.users), (0, 1), confidence)
            else:
                (low, high), degrees = padded_beta(observed.values, (0, 1), confidence), arm.users - 1
                method = "padded_beta"
            return Estimate(arm.value, min(low, arm.value), max(high, arm.value), method, degrees, plain.error)
        return plain

    @cached_property
    def is_binary(self) -> bool:
        return bool(self.observed) and all(_is_binary(each.values) for each in self.observed.values())

    @property
    def entries(self) -> int:
        return sum(len(each.values) for each in self.observed.values())

    @property
    def ascending(self) -> list[Floats]:
        """Each group's outcomes in order."""
        return parallel.each(lambda each: each.ascending, self.observed.values(), self.entries)

    @cached_property
    def deviation_powers(self) -> PowerSums | None:
        """The powers of each user's deviation from their group's value, summed over all the groups.

        None for a method of ranks, a 0/1 outcome, and an outcome that does not vary.
        """
        varies = any(arm.spread and arm.spread.error for arm in self.arms.values())
        if self.outcome.is_ranked or self.is_binary or not varies:
            return None
        groups = [each for each in self.observed.values() if len(each.values)]
        powers = PowerSums.of_all(parallel.each(lambda each: each.linear_moments.powers, groups, self.entries))
        return powers if powers.scale else None

    @property
    def is_rate(self) -> bool:
        return self.outcome.function == "mean" and not self.outcome.cuped and self.is_binary

    def contrast(self, control: str, system: str) -> Contrast:
        """The difference `system` minus `control`, with its test."""
        if self.quantiles:
            return quantile_contrast(self.quantiles[control], self.quantiles[system], self.rule)
        if self.outcome.is_ranked and self.clustered_by:
            return clustered_mann_whitney(self.observed[control], self.observed[system], self.rule)
        if self.outcome.is_ranked:
            return mann_whitney(self.observed[control].values, self.observed[system].values, self.rule)
        return welch.contrast(self.arms[control], self.arms[system], self.rule)

    def difference(self, control: str, system: str, higher_is_better: bool) -> Difference:
        """The contrast of two groups, with its relative change, effect size and detectable difference."""
        contrast = self.contrast(control, system)
        error, errors = contrast.estimate.error, self.rule.detectable(contrast.estimate.degrees_of_freedom)
        # The spread of clusters is no measure of an effect on users.
        has_effect_size = not (self.outcome.is_ranked or self.clustered_by)
        return Difference(
            system,
            control,
            self.outcome.text,
            higher_is_better,
            contrast,
            self._relative(control, system, contrast.estimate),
            welch.effect_size(self.arms[control], self.arms[system]) if has_effect_size else None,
            errors * error if error else None,
            settling=self.rule.settled / errors,
            scale=SCALES.get(self.outcome.function, "linear"),
            unit=self.clustered_by or Unit.USER,
        )

    def omnibus(self) -> Omnibus:
        """The test of whether any of the groups differ."""
        if self.quantiles or self.rule.progress is not None:
            reason = "there is no such test for quantiles" if self.quantiles else "there is no always-valid test of it"
            return Omnibus(self.outcome.text, "welch_anova", reason=reason)
        return welch.anova(self.outcome.text, list(self.arms.values()))

    def _relative(self, control: str, system: str, difference: Estimate) -> Estimate:
        if self.outcome.function == "log":
            return welch.as_lift(difference, "geometric_mean")
        if self.outcome.function in ("mean", "ratio"):
            return welch.relative(self.arms[control], self.arms[system], self.rule)
        if self.quantiles:
            return welch.as_lift(log_ratio(self.quantiles[control], self.quantiles[system], self.rule), "log_ratio")
        return Estimate(None, reason=f"{self.outcome.function} has no relative change")


def _is_binary(values: Floats) -> bool:
    """Whether all are 0 or 1. The first few settle it for most outcomes."""
    return all(((some == 0) | (some == 1)).all() for some in (values[:1000], values))


def analyse(outcome: Outcome, observed: Mapping[str, Observed], rule: StoppingRule) -> Analysis:
    """The analysis of the users' outcomes, after any cap and logarithm."""

    def changed(values: Mapping[str, Floats]) -> dict[str, Observed]:
        return {name: dataclasses.replace(each, values=values[name]) for name, each in observed.items()}

    if outcome.cap is not None:
        outcome = outcome.with_fixed_cap(pooled(observed).values)
    values = {name: outcome.transformed(each.values) for name, each in observed.items()}
    if not outcome.is_ranked:
        analysed = changed(values)
        return Analysis(outcome, rule, arms_by_unit(analysed, rule.guarded), analysed)
    if any(each.clustering for each in observed.values()):
        return _of_clustered_ranks(outcome, observed, rule)

    values = {name: np.sort(each) for name, each in values.items()}
    if outcome.quantile is not None:
        quantiles = {name: Quantile(each, outcome.quantile) for name, each in values.items()}
        return Analysis(outcome, rule, {}, changed(values), quantiles)
    everyone = np.sort(pooled(observed).values)
    ranks = changed({name: rank_shares(each, everyone) for name, each in values.items()})
    return Analysis(outcome, rule, arms_of(ranks, rule.guarded), changed(values))


def _of_clustered_ranks(outcome: Outcome, observed: Mapping[str, Observed], rule: StoppingRule) -> Analysis:
    if outcome.quantile is None:
        return Analysis(outcome, rule, arms_by_unit(as_ranks(observed), rule.guarded), observed)
    quantiles = {name: ClusteredQuantile.of(each, outcome.quantile) for name, each in observed.items()}
    return Analysis(outcome, rule, {}, observed, quantiles)
