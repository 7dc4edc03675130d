"""Yes-or-no decisions made by cutting predictions at a threshold."""

from typing import Annotated, NamedTuple

import numpy as np

from recgauge_metrics.outcomes import Positive
from recgauge_plugin import Caution, Flags, Metric, Option, RowLosses, RowSums, ScoredPairs, at_least, hookimpl, metric

Threshold = Annotated[float, Option("The least prediction that means yes.")]

_thresholded = metric(higher_is_better=True, bounds=(0.0, 1.0), cautions=[Caution.THRESHOLDED])


class _Confusion(NamedTuple):
    true_positives: Flags
    false_positives: Flags
    false_negatives: Flags
    true_negatives: Flags


@_thresholded
def accuracy(pairs: ScoredPairs, threshold: Threshold = 0.5, positive: Positive = None) -> RowLosses:
    """Share of the yes-or-no decisions that are right.

    `(true positives + true negatives) / rows`

    The reply has the four confusion counts.
    """
    rows = _confusion(pairs, threshold, positive)
    return RowLosses(rows.true_positives | rows.true_negatives, counts=rows._asdict())


@_thresholded
def binary_precision(pairs: ScoredPairs, threshold: Threshold = 0.5, positive: Positive = None) -> RowSums:
    """Share of the rows called positive that are positive.

    `true positives / (true positives + false positives)`

    It is undefined where no row is called positive. The reply has the four confusion counts.
    """
    rows = _confusion(pairs, threshold, positive)
    called = rows.true_positives | rows.false_positives
    return RowSums([rows.true_positives, called], np.divide, counts=rows._asdict())


@_thresholded
def binary_recall(pairs: ScoredPairs, threshold: Threshold = 0.5, positive: Positive = None) -> RowSums:
    """Share of the positive rows that are called positive.

    `true positives / (true positives + false negatives)`

    It is undefined where no row is positive. The reply has the four confusion counts.
    """
    rows = _confusion(pairs, threshold, positive)
    positives = rows.true_positives | rows.false_negatives
    return RowSums([rows.true_positives, positives], np.divide, counts=rows._asdict())


@_thresholded
def binary_f1(pairs: ScoredPairs, threshold: Threshold = 0.5, positive: Positive = None) -> RowSums:
    """Harmonic mean of `binary_precision` and `binary_recall`.

    `2 x true positives / (2 x true positives + false positives + false negatives)`

    It is undefined only where every row is a true negative. The reply has the four confusion counts.
    """
    rows = _confusion(pairs, threshold, positive)
    terms = [rows.true_positives, rows.false_positives | rows.false_negatives]
    return RowSums(terms, lambda found, wrong: 2 * found / (2 * found + wrong), counts=rows._asdict())


def _confusion(pairs: ScoredPairs, threshold: float, positive: float | None) -> _Confusion:
    actual, called = pairs.labels(positive), at_least(pairs.predicted, threshold)
    return _Confusion(called & actual, called & ~actual, ~called & actual, ~called & ~actual)


@hookimpl
def recgauge_metrics() -> list[Metric]:
    return [accuracy, binary_precision, binary_recall, binary_f1]
