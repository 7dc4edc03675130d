"""Checks what a metric returned, and puts it in the form that the statistics work on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from recgauge_plugin import (
    Correlation,
    Curve,
    Evidence,
    Floats,
    LabelledScores,
    PairOrders,
    RowLosses,
    RowSums,
    UserSums,
    UserValues,
)
from recgauge_server.errors import CallError, Reason
from recgauge_server.inputs.census import Census
from recgauge_server.inputs.pairs import JoinedPairs
from recgauge_server.plugins.asked import Asked
from recgauge_server.plugins.guard import guarded, plugin_fault
from recgauge_server.statistics.concordance import Concordance
from recgauge_server.statistics.correlation import LinearCorrelation, RankCorrelation
from recgauge_server.statistics.roc import RocArea
from recgauge_server.statistics.sample import Sample
from recgauge_server.statistics.statistic import Columns, Statistic
from recgauge_server.statistics.sums import BinnedTotals, Mean, Totals

_SLACK = 1e-9
_MOST_CURVE_POINTS = 1000


@dataclass(frozen=True)
class Reader:
    """Reads one metric's evidence about the users or rows of its first input."""

    asked: Asked
    census: Census
    pairs: JoinedPairs | None

    def sample(self, evidence: Evidence) -> Sample:
        if self.pairs is None and isinstance(evidence, UserValues):
            return self._user_values(evidence)
        if self.pairs is None and isinstance(evidence, UserSums):
            users = np.flatnonzero(self.census.usable_rows)
            terms = [self._finite(self._array(term)[users]) for term in evidence.terms]
            return Sample(users, None, terms, Totals(self._finish(evidence.finish)), "global", self._bounds)
        if self.pairs is not None and (shape := self._row_shape(evidence)):
            return self._rows(self.pairs, *shape, is_loss=isinstance(evidence, RowLosses))
        unit = "user" if self.pairs is None else "row"
        raise plugin_fault(self.asked, f"returned {type(evidence).__name__}, which is not evidence per {unit}.")

    def counts(self, evidence: Evidence) -> dict[str, NDArray[Any]]:
        """The metric's own counts, per user."""
        counts = {str(name): self._array(flags) for name, flags in evidence.counts.items()}
        if self.pairs is not None:
            return {name: self.pairs.groups.total(self._finite(flags)) for name, flags in counts.items()}
        return {name: self._finite(np.where(self.census.usable_rows, flags, False)) for name, flags in counts.items()}

    @property
    def _bounds(self) -> tuple[float, float]:
        return self.asked.offered.metric.bounds

    def _user_values(self, evidence: UserValues) -> Sample:
        users = np.flatnonzero(self.census.usable_rows)
        values = np.where(self.census.zeroed, 0.0, self._array(evidence.values))[users]
        self.check_bounds(values)
        best = None
        if evidence.best is not None:
            best = self._array(evidence.best)[users]
            best = np.fmax(np.where(np.isfinite(best), best, self._bounds[0]), values)
        return Sample(users, None, [values], Mean(skips_undefined=True), "user", self._bounds, best)

    def _row_shape(self, evidence: Evidence) -> tuple[Statistic, Columns] | None:
        match evidence:
            case RowLosses():
                return Mean(evidence.finish and self._finish(evidence.finish)), self._columns(evidence.losses)
            case RowSums(bins=None):
                totals = Totals(self._finish(evidence.finish), evidence.curve and self._curve(evidence.curve))
                return totals, self._columns(*evidence.terms)
            case RowSums(bins=(bins, count)):
                (codes,) = self._columns(bins)
                if codes.dtype.kind not in "iu" or ((codes < 0) | (codes >= count)).any():
                    raise plugin_fault(self.asked, f"returned bins that are not whole numbers in range({count}).")
                draw = evidence.curve and self._curve(evidence.curve)
                binned = BinnedTotals(self._finish(evidence.finish), count, draw)
                return binned, [codes.astype(np.int64), *self._columns(*evidence.terms)]
            case LabelledScores():
                labels, scores = self._columns(evidence.labels, evidence.scores)
                return RocArea(), [labels.astype(bool, copy=False), scores]
            case Correlation():
                columns = [column.astype(np.float64, copy=False) for column in self._columns(evidence.x, evidence.y)]
                return RankCorrelation() if evidence.ranked else LinearCorrelation(), columns
            case PairOrders():
                return Concordance(self._finish(evidence.finish)), self._columns(evidence.x, evidence.y)
        return None

    def _rows(self, pairs: JoinedPairs, statistic: Statistic, columns: Columns, is_loss: bool) -> Sample:
        average: Any = self.asked.options["average"]
        if (average == "item" and pairs.item is None) or (average == "user" and not pairs.has_users):
            raise CallError(
                Reason.MISSING_COLUMN,
                f"{self.asked.offered.name} with average={average} needs this column. Add it, or ask for "
                f"{self.asked.offered.name}(average=global).",
                table=pairs.predictions.table.name,
                column=average,
            )
        is_loss = is_loss and self.asked.offered.metric.higher_is_better is False
        return Sample(pairs.groups.owners, pairs.item, columns, statistic, average, self._bounds, is_loss=is_loss)

    def _columns(self, *columns: ArrayLike) -> Columns:
        return [self._finite(self._array(column)) for column in columns]

    def _array(self, values: ArrayLike) -> NDArray[Any]:
        """One number for each user or row. A single number stands for all."""
        length, unit = (len(self.census.rows), "user") if self.pairs is None else (self.pairs.groups.rows, "row")
        array = np.asarray(values)
        if array.dtype.kind not in "biuf" or array.shape not in ((), (length,)):
            problem = f"returned {array.dtype} of shape {array.shape}, not one number per {unit} ({length:,})."
            raise plugin_fault(self.asked, problem)
        return array if array.ndim else np.full(length, array)

    def _finite(self, values: NDArray[Any]) -> NDArray[Any]:
        if values.dtype.kind == "f" and not np.isfinite(values).all():
            raise plugin_fault(self.asked, "returned NaN or an infinity among its terms.")
        return values

    def check_bounds(self, values: Floats) -> None:
        least, most = self._bounds
        faulty = np.isinf(values) | (values < least - _SLACK) | (values > most + _SLACK)
        if faulty.any():
            problem = f"gave {values[faulty][0]:g}, but its values must be finite and from {least:g} to {most:g}."
            raise plugin_fault(self.asked, problem)

    def _finish(self, finish: Callable[..., Floats]) -> Callable[..., Floats]:
        def checked(*totals: Floats) -> Floats:
            with guarded(self.asked):
                values = np.asarray(finish(*totals), np.float64)
            if values.shape != totals[0].shape[:1]:
                raise plugin_fault(self.asked, f"has a finish that made {values.shape} of {totals[0].shape}.")
            # A total divided by zero is undefined, whether NumPy makes it NaN or infinite.
            return np.where(np.isinf(values), np.nan, values)

        return checked

    def _curve(self, draw: Callable[..., Curve]) -> Callable[..., Curve]:
        def checked(*totals: Floats) -> Curve:
            with guarded(self.asked):
                curve = draw(*totals)
                points = np.stack([curve.x, curve.y]).astype(np.float64)
                x, y = points[:, np.isfinite(points).all(axis=0)]
                kept = np.unique(np.linspace(0, len(x) - 1, min(len(x), _MOST_CURVE_POINTS)).astype(int))
                return Curve(str(curve.name), str(curve.x_label), str(curve.y_label), x[kept], y[kept])

        return checked
