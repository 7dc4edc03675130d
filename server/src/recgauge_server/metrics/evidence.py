"""Checks what a metric returned, and puts it in the form that the statistics work on."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from recgauge_plugin import (
    Correlation,
    Evidence,
    Exposure,
    ExposureInequality,
    Floats,
    GroupExposure,
    GroupInequality,
    LabelledScores,
    PairOrders,
    RankedLosses,
    RowLosses,
    RowSums,
    UserSums,
    UserValues,
)
from recgauge_server.arrays.grouping import subset
from recgauge_server.errors import CallError, Reason, quoted
from recgauge_server.inputs.eligibility import Eligibility
from recgauge_server.inputs.pairs import JoinedPairs
from recgauge_server.inputs.slots import SlotArrays
from recgauge_server.metrics.callbacks import Finish, checked_curve, sendable, unmasked
from recgauge_server.metrics.group_evidence import group_sample
from recgauge_server.metrics.guard import plugin_fault
from recgauge_server.metrics.request import MetricRequest
from recgauge_server.statistics.concordance import Concordance
from recgauge_server.statistics.correlation import LinearCorrelation, RankCorrelation
from recgauge_server.statistics.exposure import ExposureTotal, Gini
from recgauge_server.statistics.risk import RiskArea
from recgauge_server.statistics.roc import RocArea
from recgauge_server.statistics.sample import Average, Sample
from recgauge_server.statistics.statistic import Columns, Statistic
from recgauge_server.statistics.sums import BinnedTotals, Mean, Totals
from recgauge_server.statistics.units import Units

_SLACK = 1e-9
_LARGEST_COUNT = 2**53
# The statistics add these to the details themselves.
_ENGINE_COUNTS = ("items", "items_undefined", "users_undefined")


@dataclass(frozen=True)
class Reader:
    """Reads one metric's evidence about the users or rows of its first input."""

    metric: MetricRequest
    eligibility: Eligibility
    pairs: JoinedPairs | None
    units: Units
    item_count: int
    bounds: tuple[float, float]

    def sample(self, evidence: Evidence) -> Sample:
        sample = replace(self._sample(evidence), units=self.units)
        for value in evidence.resolved.values():
            sendable(value)
        self._refuse_infinity(sample)
        return sample

    def _refuse_infinity(self, sample: Sample) -> None:
        """Fail the call if the metric's value is infinite.

        Skipping the users or items with an infinity would leave a mean of the others that looks sound.
        """
        statistic: Any = sample.statistic
        if not isinstance(finish := getattr(statistic, "finish", None), Finish):
            return
        value = sample.fit.value
        if finish.gave_infinity:
            value = replace(sample, statistic=replace(statistic, finish=replace(finish, keeps_infinity=True))).fit.value
        if np.isinf(value):
            raise plugin_fault(self.metric, "gave an infinity from `finish`. Return NaN where it is undefined.")

    def _sample(self, evidence: Evidence) -> Sample:
        if self.pairs is None and isinstance(evidence, UserValues):
            return self._user_values(evidence)
        if self.pairs is None and isinstance(evidence, UserSums):
            users = self.eligibility.usable
            terms = [self._finite(term[users]) for term in self._terms(evidence.terms)]
            average: Average = "user" if self._weighs_users_alike else "global"
            return Sample(users, None, terms, Totals(Finish(self.metric, evidence.finish)), average, self.bounds)
        if self.pairs is None and isinstance(evidence, (Exposure, ExposureInequality)):
            return self._of_all_lists(self._exposure(evidence))
        if self.pairs is None and isinstance(evidence, (GroupExposure, GroupInequality)):
            return self._of_all_lists(group_sample(self.metric, evidence))
        if self.pairs is not None and (shape := self._row_shape(evidence)):
            return self._rows(self.pairs, *shape, is_loss=isinstance(evidence, (RowLosses, RankedLosses)))
        unit = "user" if self.pairs is None else "row"
        raise plugin_fault(self.metric, f"returned {type(evidence).__name__}, which is not evidence per {unit}.")

    def counts(self, evidence: Evidence) -> dict[str, NDArray[Any]]:
        """The metric's own counts, per user."""
        counts = {sendable(name): self._spread(flags) for name, flags in evidence.counts.items()}
        if taken := counts.keys() & {*self.eligibility.details, *_ENGINE_COUNTS}:
            name = min(taken)
            raise plugin_fault(self.metric, f"returned the count {name}, which the server gives itself. Rename it.")
        if isinstance(evidence, (Exposure, ExposureInequality)) and evidence.among is not None:
            counts["slots_left_out"] = evidence.slots.total(~evidence.among[evidence.slots.item])
        if self.pairs is not None:
            return {name: self.pairs.groups.total(self._whole(flags)) for name, flags in counts.items()}
        return {
            name: self._whole(np.where(self.eligibility.usable_rows, flags, False)) for name, flags in counts.items()
        }

    def _whole(self, counts: NDArray[Any]) -> NDArray[Any]:
        if counts.dtype != bool and not (
            ((counts >= 0) & (counts == np.floor(counts))).all() and counts.sum(dtype=np.float64) <= _LARGEST_COUNT
        ):
            raise plugin_fault(self.metric, "returned counts that are not flags, or whole numbers from 0 to 2^53.")
        return counts

    @property
    def _weighs_users_alike(self) -> bool:
        """Whether a metric of lists was asked to give every user the same weight, however many lists they have."""
        return "average" in self.metric.registered.shared_options and self.metric.options.get("average") == "user"

    def _user_values(self, evidence: UserValues) -> Sample:
        users = self.eligibility.usable
        values = self._array(evidence.values)[users].astype(np.float64, copy=False)
        values[self.eligibility.zeroed_among_usable] = 0.0
        if evidence.among is not None:
            values = np.where(subset(self._spread(evidence.among), users), values, np.nan)
        self.check_bounds(values)
        best = None
        if evidence.best is not None:
            best = subset(self._spread(evidence.best), users)
            if not (is_finite := np.isfinite(best)).all():
                best = np.where(is_finite, best, self.bounds[0])
            best = np.fmax(best, values)
        average: Average = "user" if self._weighs_users_alike else "list"
        return Sample(users, None, [values], Mean(skips_undefined=True), average, self.bounds, best)

    def _of_all_lists(self, sample: Sample) -> Sample:
        """A sample that describes all the lists together, cut to the users who are scored."""
        if self._weighs_users_alike:
            problem = "it describes all the lists together, so a user has no value of their own. Leave out average."
            raise CallError(Reason.INVALID_OPTION, f"{quoted(self.metric.text)}: {problem}")
        is_scored = (self.eligibility.usable_rows > 0)[sample.user]
        return sample if is_scored.all() else sample.take(np.flatnonzero(is_scored))

    def _exposure(self, evidence: Exposure | ExposureInequality) -> Sample:
        slots = evidence.slots
        among = np.ones(self.item_count, bool) if evidence.among is None else np.asarray(evidence.among)
        if not isinstance(slots, SlotArrays) or among.dtype != bool or among.shape != (self.item_count,):
            raise plugin_fault(
                self.metric, "must return slots from one of its inputs, and in `among` one flag per item."
            )
        statistic: Statistic = Gini(int(among.sum()))
        if isinstance(evidence, Exposure):
            # NaN will do at 0, as c log c gives: the statistic leaves those items out.
            if np.nan_to_num(Finish(self.metric, evidence.term)(np.zeros(1))).any():
                raise plugin_fault(self.metric, "has a `term` that is not 0 for an item that nobody is shown.")
            term = Finish(self.metric, evidence.term, keeps_infinity=True)
            statistic = ExposureTotal(term, Finish(self.metric, evidence.finish), evidence.grows_with_users)
        return Sample(slots.user, None, [slots.item, among[slots.item]], statistic, "global", self.bounds)

    def _row_shape(self, evidence: Evidence) -> tuple[Statistic, Columns] | None:
        match evidence:
            case RowLosses():
                return Mean(evidence.finish and Finish(self.metric, evidence.finish)), self._columns(evidence.losses)
            case RowSums(bins=None):
                draw = evidence.curve and checked_curve(self.metric, evidence.curve)
                return Totals(Finish(self.metric, evidence.finish), draw), self._columns(*self._terms(evidence.terms))
            case RowSums(bins=(bins, count)):
                (codes,) = self._columns(bins)
                if codes.dtype.kind not in "iu" or ((codes < 0) | (codes >= count)).any():
                    raise plugin_fault(self.metric, f"returned bins that are not whole numbers in range({count}).")
                draw = evidence.curve and checked_curve(self.metric, evidence.curve)
                binned = BinnedTotals(Finish(self.metric, evidence.finish), operator.index(count), draw)
                return binned, [codes.astype(np.int64), *self._columns(*self._terms(evidence.terms))]
            case RowSums():
                raise plugin_fault(self.metric, "returned bins that are not a pair: each row's bin, and their number.")
            case LabelledScores():
                labels, scores = self._columns(evidence.labels, evidence.scores)
                if labels.dtype != bool and ((labels != 0) & (labels != 1)).any():
                    raise plugin_fault(self.metric, "returned labels that are neither 0 nor 1.")
                return RocArea(), [labels.astype(bool, copy=False), scores]
            case Correlation():
                columns = [column.astype(np.float64, copy=False) for column in self._columns(evidence.x, evidence.y)]
                return RankCorrelation() if evidence.ranked else LinearCorrelation(), columns
            case RankedLosses():
                return RiskArea(), [
                    column.astype(np.float64) for column in self._columns(evidence.losses, evidence.confidence)
                ]
            case PairOrders():
                return Concordance(Finish(self.metric, evidence.finish)), self._columns(evidence.x, evidence.y)
        return None

    def _rows(self, pairs: JoinedPairs, statistic: Statistic, columns: Columns, is_loss: bool) -> Sample:
        average: Any = self.metric.options["average"]
        if (average == "item" and pairs.item is None) or (
            average not in ("global", "item") and not self.units.has_users
        ):
            raise CallError(
                Reason.MISSING_COLUMN,
                f"{self.metric.registered.name} with average={average} needs this column. Add it, or ask for "
                f"{self.metric.registered.name}(average=global).",
                table=pairs.predictions.table.name,
                column="item" if average == "item" else "user",
            )
        is_loss = is_loss and self.metric.registered.declaration.higher_is_better is False
        return Sample(pairs.groups.owners, pairs.item, columns, statistic, average, self.bounds, is_loss=is_loss)

    def _columns(self, *columns: ArrayLike) -> Columns:
        return [self._finite(self._array(column)) for column in columns]

    def _terms(self, terms: Sequence[ArrayLike]) -> Columns:
        if not len(terms):
            raise plugin_fault(self.metric, "returned no terms to add up.")
        return [self._spread(term) for term in terms]

    @property
    def _length(self) -> int:
        return len(self.eligibility.rows) if self.pairs is None else self.pairs.groups.rows

    def _spread(self, values: ArrayLike) -> NDArray[Any]:
        """One number for each user or row, where a single number may stand for all of them."""
        array = unmasked(values)
        return self._array(array if array.ndim else np.full(self._length, array))

    def _array(self, values: ArrayLike) -> NDArray[Any]:
        """The values, checked to be one number for each user or row.

        A single number would be a mean already, whose interval cannot be known.
        """
        array, unit = unmasked(values), "user" if self.pairs is None else "row"
        if array.dtype.kind not in "biuf" or array.shape != (self._length,):
            problem = f"returned {array.dtype} of shape {array.shape}, not one number per {unit} ({self._length:,})."
            raise plugin_fault(self.metric, problem)
        return array.astype(np.float64) if array.itemsize > 8 else array

    def _finite(self, values: NDArray[Any]) -> NDArray[Any]:
        if values.dtype.kind == "f" and not np.isfinite(values).all():
            raise plugin_fault(self.metric, "returned NaN or an infinity among its terms.")
        return values

    def check_bounds(self, values: Floats) -> None:
        least, most = self.bounds
        faulty = np.isinf(values) | (values < least - _SLACK) | (values > most + _SLACK)
        if faulty.any():
            problem = f"gave {values[faulty][0]:g}, but its values must be finite and from {least:g} to {most:g}."
            raise plugin_fault(self.metric, problem)
