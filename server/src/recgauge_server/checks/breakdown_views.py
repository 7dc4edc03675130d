"""The things that the checks of an experiment's segments look at."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from recgauge_plugin import Floats
from recgauge_server.caching import cached_property
from recgauge_server.inputs.experiment_log import ExperimentLog
from recgauge_server.inputs.outcome import Outcome
from recgauge_server.inputs.user_segments import UserSegments
from recgauge_server.options.experiment import ExperimentOptions


@dataclass(frozen=True)
class SegmentedExperiment:
    """An experiment's users, divided by one entry of `segment_by`."""

    segments: UserSegments
    log: ExperimentLog
    outcomes: Sequence[Outcome]
    options: ExperimentOptions

    @cached_property
    def sizes(self) -> Floats:
        """The number of users, or of the randomised clusters that have any, shaped (segments, groups)."""
        count = self.log.clusters.among if self.log.clusters else len
        sizes = [count(own[group]) for own in self.segments.members.values() for group in self.log.names]
        return np.array(sizes, float).reshape(-1, len(self.log.names))

    @cached_property
    def users_by_cluster(self) -> dict[str, Floats]:
        """For each group, its number of users in every cluster. Clusters must have been randomised."""
        assert self.log.clusters is not None
        cluster = self.log.clusters.of_user
        return {group: np.bincount(cluster[users]).astype(np.float64) for group, users in self.log.members.items()}
