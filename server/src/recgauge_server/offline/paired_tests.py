"""Each system's result and each pair's difference, by the method that the request and its units call for."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from recgauge_server.caching import cached_property
from recgauge_server.errors import refuse
from recgauge_server.metrics.measure import Measurement
from recgauge_server.metrics.request import MetricRequest
from recgauge_server.metrics.run import ScoringRun
from recgauge_server.offline.per_user import per_user_differences, worst_cases
from recgauge_server.options.comparing import CompareSettings
from recgauge_server.options.offline import OfflineOptions
from recgauge_server.results.differences import Difference, SecondLook
from recgauge_server.results.metric import MetricResult
from recgauge_server.scoring.summary import summarise
from recgauge_server.statistics.across_folds import across_folds, tested_across_folds
from recgauge_server.statistics.contrast import Contrast, detectable
from recgauge_server.statistics.intervals import Estimate
from recgauge_server.statistics.paired import Paired
from recgauge_server.statistics.randomisation import randomised
from recgauge_server.statistics.sample import Sample
from recgauge_server.statistics.units import BY_FOLD
from recgauge_server.tables.list_index import ListIndex


@dataclass(frozen=True)
class PairedTests:
    """The statistics of one comparison of systems on one test set."""

    run: ScoringRun
    settings: CompareSettings
    options: OfflineOptions

    def __post_init__(self) -> None:
        if self.options.method != "closed_form" and max(self.run.runs.values(), default=1) > 1:
            refuse(f"The method {self.options.method} cannot allow for training runs. Leave out method.")
        if self.options.method != "closed_form" and self.run.job.options.has_random_sample:
            refuse(f"The method {self.options.method} cannot allow for the doubt in random_sample. Leave out method.")
        is_misplaced = self.options.method != "closed_form" if self.are_over_folds else self.options.test_train_ratio
        if is_misplaced:
            refuse("Scores that are one per fold have a method of their own, and only they take test_train_ratio.")

    @cached_property
    def are_over_folds(self) -> bool:
        """Whether there is only one score for each fold, so that folds are the unit of chance."""
        return next(iter(self.run.measured.values())).units == BY_FOLD

    @property
    def _per_user(self) -> ListIndex | None:
        """The lists, if each one's own values were asked for."""
        return self.run.lists if self.run.job.options.per_user else None

    def result(self, measured: Measurement) -> MetricResult:
        """One system's own value and interval."""
        confidence = self.settings.confidence
        result = summarise(measured, confidence, self.run.segments, self._per_user)
        if not self.are_over_folds:
            return result
        widened = across_folds(result.estimate, result.counts.users, self.options.test_train_ratio, confidence)
        return dataclasses.replace(result, estimate=widened)

    def difference(
        self, metric: MetricRequest, pair: tuple[str, str], samples: Mapping[str, Sample], views: Sequence[SecondLook]
    ) -> Difference:
        """The second system of the pair minus the first. `samples` holds each system's, on their shared users."""
        (control, system), confidence = pair, self.settings.confidence
        paired = Paired(samples[control], samples[system])
        contrast, relative = self._contrast(paired), paired.relative(confidence)
        if self.are_over_folds:
            relative = Estimate(relative.value, reason=relative.reason or "there is one score per fold")
        higher_is_better, error = metric.registered.declaration.higher_is_better, contrast.estimate.error
        smallest = detectable(error, confidence, contrast.estimate.degrees_of_freedom)
        with_many_users = detectable(error, confidence)
        # More users do not shrink what comes from training runs.
        users_would_settle = not self.are_over_folds and not contrast.estimate.share_from_runs
        worst = self.options.worst
        return Difference(
            system,
            control,
            metric.text,
            higher_is_better,
            contrast,
            relative,
            paired.effect_size,
            detectable=smallest,
            tally=None if math.isnan(paired.value) else paired.tally(higher_is_better),
            views=views,
            per_user=None if self._per_user is None else per_user_differences(paired, self._per_user),
            worst=worst_cases(paired, higher_is_better, self.run.lists, worst) if worst else (),
            settling=with_many_users / smallest if with_many_users and smallest and users_would_settle else None,
            is_exactly_zero=paired.is_exactly_zero(higher_is_better),
            few_differ=paired.few_differ,
            unit=paired.unit,
        )

    def closed_form(self, paired: Paired) -> Contrast:
        """The difference with its interval, and the test that goes with that interval."""
        confidence = self.settings.confidence
        contrast = paired.contrast(confidence, textbook=self.options.method == "paired_t")
        if self.are_over_folds:
            return tested_across_folds(contrast, self.options.test_train_ratio, confidence)
        return contrast

    def _contrast(self, paired: Paired) -> Contrast:
        contrast, options = self.closed_form(paired), self.options
        if options.method == "randomisation" and options.resamples:
            return randomised(paired, contrast, options.resamples, options.seed, self.run.job.context.checkpoint)
        return contrast
