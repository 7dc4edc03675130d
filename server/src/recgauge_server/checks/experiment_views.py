"""The things that the checks of an experiment look at."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from recgauge_plugin import Floats
from recgauge_server.checks.log_sample import LogRows
from recgauge_server.inputs.experiment_log import ExperimentLog
from recgauge_server.inputs.outcome import Outcome
from recgauge_server.metrics.analysis import Analysis
from recgauge_server.metrics.outlier import Outlier
from recgauge_server.options.experiment import ExperimentOptions
from recgauge_server.results.differences import Difference
from recgauge_server.results.metric import Counts
from recgauge_server.statistics.arms import Arm
from recgauge_server.statistics.observed import Observed
from recgauge_server.statistics.stopping_rule import StoppingRule


@dataclass(frozen=True)
class ExperimentDesign:
    """How an experiment was meant to run, and how many users each group got."""

    sizes: Mapping[str, int]
    options: ExperimentOptions
    clusters: Mapping[str, int] | None = None
    """How many clusters each group got, if those were randomised."""


@dataclass(frozen=True)
class LoggedExperiment:
    """An experiment that was sent as a log."""

    log: ExperimentLog
    covariates: Sequence[str]
    """The columns that the caller says were measured beforehand, those of CUPED included."""


@dataclass(frozen=True)
class AggregatedExperiment:
    """An experiment that was sent as each group's count, mean and variance."""

    arms: Mapping[str, Mapping[str, Arm]]
    """By metric, and then by group."""
    sizes: Mapping[str, int]
    rule: StoppingRule


@dataclass(frozen=True)
class Covariate:
    """A column of the log that was measured before the experiment."""

    name: str
    values: Floats
    """One for each user, and NaN where it is unknown."""
    log: ExperimentLog
    control: str
    is_for_cuped: bool
    is_category: bool = False
    """Whether the values are the codes of levels."""


@dataclass(frozen=True)
class LoggedOutcome:
    """One metric of a log, in every group."""

    analysis: Analysis
    counts: Mapping[str, Counts]
    outlier: Outlier | None
    log: ExperimentLog
    control: str
    missing: str
    """What the caller asked to be done with missing values."""


@dataclass(frozen=True)
class OutcomeAsRead:
    """One metric of a log, before any cap or logarithm."""

    outcome: Outcome
    observed: Mapping[str, Observed]
    cap_at: float | None
    """The value that the metric's cap comes to, if it has one."""
    sample: LogRows


@dataclass(frozen=True)
class UnreadColumns:
    """The columns of a randomised experiment's log that no role, metric or numeric covariate has read."""

    headers: Sequence[str]
    outcomes: Sequence[Outcome]
    sample: LogRows


@dataclass(frozen=True)
class GroupDifferences:
    """The differences between groups on one metric, from a log or from aggregates."""

    analysis: Analysis
    counts: Mapping[str, Counts]
    differences: Sequence[Difference]
