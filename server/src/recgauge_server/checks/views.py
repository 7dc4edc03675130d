"""The things that checks look at. A check names one of these, or `ScoringRun`, in each of its steps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from recgauge_plugin import Flags, Floats
from recgauge_server.inputs.fold_data import FoldData
from recgauge_server.inputs.lists import OrderedLists
from recgauge_server.inputs.pairs import JoinedPairs
from recgauge_server.inputs.system_inputs import SystemInputs
from recgauge_server.inputs.systems import System
from recgauge_server.metrics.job import Job
from recgauge_server.metrics.measure import Measurement
from recgauge_server.metrics.request import MetricRequest
from recgauge_server.metrics.run import ScoringRun
from recgauge_server.options.comparing import CompareSettings
from recgauge_server.results.differences import Difference, JudgedDifference
from recgauge_server.results.metric import MetricResult
from recgauge_server.results.weighting import ValueAtPower
from recgauge_server.statistics.intervals import Estimate
from recgauge_server.statistics.units import Units
from recgauge_server.tables.coded import CodedTables, Rows
from recgauge_server.tables.events import Events

GLANCE = 10_000
"""How many rows a check tries first, where one matching row would settle it."""


@dataclass(frozen=True)
class AllTables:
    """Every table of one part of the users, with the rows of all its folds."""

    coded: CodedTables


@dataclass(frozen=True)
class SplitInFold:
    """The train and test rows of one fold, for one part of the users."""

    fold: int
    train: Events
    test: Events
    train_items: Flags
    """Per item: whether any user has it in this fold's train, in any part."""
    last_train_time: Any
    """The latest time in this fold's train, in any part; None if there are no times."""
    why_no_timestamps: str
    repeats_normal: bool
    validation: Events | None = None
    is_ordered_by_row: bool = False
    """Whether the split took the order of the rows as time."""


@dataclass(frozen=True)
class ListsInFold:
    """One system's lists in one fold, for one part of the users."""

    inputs: SystemInputs
    lists: OrderedLists
    """The lists in order, cut at the largest k."""
    metrics: Sequence[MetricRequest]
    """The metrics of lists that were asked for. There may be none, as when only coverage of users is."""

    @property
    def data(self) -> FoldData:
        return self.inputs.data

    @property
    def sent(self) -> Rows:
        """All the rows that were sent, before any is ordered, dropped or cut."""
        return self.inputs.recommendations

    @property
    def slots(self) -> Rows:
        """The rows within the largest k, in order."""
        return self.lists.rows


@dataclass(frozen=True)
class PredictionsInFold:
    """One system's predictions in one fold, for one part of the users."""

    inputs: SystemInputs
    pairs: JoinedPairs
    """All that it predicted, whether or not the other systems did."""
    metrics: Sequence[MetricRequest]

    @property
    def data(self) -> FoldData:
        return self.inputs.data


@dataclass(frozen=True)
class SystemsInFold:
    """The systems of a comparison in one fold, for one part of the users."""

    job: Job
    data: FoldData
    inputs: Sequence[SystemInputs]
    """These and `lists` may be built each time that they are read, so do not hold many at once."""
    measured: Mapping[tuple[System, str], Measurement]
    """Each system's metrics of lists are still on all the users that it serves, not only on the shared ones."""
    lists: Sequence[ListsInFold]
    """Each system's lists; empty if no metric of lists was asked for."""


@dataclass(frozen=True)
class NumericFeatures:
    """The numeric columns of `items`, when a metric has read them as the items' vectors."""

    headers: Sequence[str]
    vectors: Floats
    """Shaped (items, columns), with NaN throughout for an undescribed item."""


@dataclass(frozen=True)
class OwnScores:
    """Scores that the caller computed: one for each user, each user and fold, or each fold."""

    rows: Mapping[str, int]
    """The number that each system has."""
    shared_rows: int
    distinct_rows: int
    shared_users: int
    units: Units
    has_folds: bool
    sampled_negatives: bool


@dataclass(frozen=True)
class RunsOfScores:
    """The caller's own scores as measurements, for the checks of their training runs."""

    run: ScoringRun


@dataclass(frozen=True)
class ModelResults:
    """The model's results in an Evaluate call."""

    results: Sequence[tuple[Measurement, Estimate]]


@dataclass(frozen=True)
class PairedDifferences:
    """The differences between systems on one test set."""

    differences: Sequence[Difference]
    confidence: float
    are_over_folds: bool


@dataclass(frozen=True)
class PowersOfPopularity:
    """The systems' values with propensities from each of several powers of popularity, and their differences."""

    values: Sequence[ValueAtPower]
    differences: Sequence[Difference]


@dataclass(frozen=True)
class ComparedSystems:
    """The systems or groups of a comparison of any design, with their results."""

    results: Mapping[str, Sequence[MetricResult]]
    """By name, without the built-in baselines. If the caller named no control, it is the first."""
    is_control_named: bool
    thresholds: Mapping[str, float]


@dataclass(frozen=True)
class Verdicts:
    """The judged differences of a comparison of any design."""

    judged: Sequence[JudgedDifference]
    settings: CompareSettings


@dataclass(frozen=True)
class PerturbedCopy:
    """What noise, or the dropping of rows, did to a copy of `train`."""

    rows_changed: int
    rows_dropped: int
