"""The options of a comparison of policies."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass

from recgauge_server.errors import CallError, Reason, in_words, quoted, refuse, suggestion
from recgauge_server.limits import Limits
from recgauge_server.policies.estimators import ESTIMATORS, POSITION_BASED

LOGGED = "logged"
"""The name of the policy that made the log."""
_LONGEST_NAME = 60


@dataclass(frozen=True)
class PolicyOptions:
    """The fields of PolicyComparison that are not tables, with the policies' names and `cluster_by`."""

    names: Sequence[str]
    estimator: str = ""
    clip: float | None = None
    position_bias: Sequence[float] = ()
    segment_by: Sequence[str] = ()
    cluster_by: str = ""
    missing: str = ""

    def checked(self, limits: Limits) -> "PolicyOptions":
        """The options in their usual spelling. Invalid ones are refused."""
        self._check_names(limits)
        estimator = self.estimator.strip().lower().replace("-", "_")
        if estimator and estimator not in ESTIMATORS:
            hint = suggestion(estimator, ESTIMATORS)
            refuse(f"There is no estimator {quoted(self.estimator)}.{hint} They are {in_words(ESTIMATORS, 6)}.")
        if estimator == POSITION_BASED.name and not self.position_bias:
            refuse("position_based needs position_bias: the chance that each position is seen, such as 1, 0.6, 0.4.")
        if self.position_bias and not estimator:
            estimator = POSITION_BASED.name
        for chance in self.position_bias:
            if not 1e-9 <= chance <= 1:
                refuse(f"position_bias has {chance:g}. Give the chance that each position is seen, from 1e-9 to 1.")
        if self.clip is not None and not 1 <= self.clip < math.inf:
            refuse(f"clip is {self.clip:g}, but it is the most that a row may weigh. Give a number of 1 or more.")
        missing = self.missing.strip().lower() or "refuse"
        if missing not in ("refuse", "zero"):
            refuse(f"For a log's rewards, missing is refuse or zero, not {quoted(self.missing)}.")
        segment_by = list(dict.fromkeys(self.segment_by))
        limits.check("max_segments", len(segment_by))
        return dataclasses.replace(self, estimator=estimator, missing=missing, segment_by=segment_by)

    def _check_names(self, limits: Limits) -> None:
        if not self.names:
            raise CallError(Reason.MISSING_TABLE, "Send a policy to value: a table of probabilities, or plain lists.")
        limits.check("max_systems", len(self.names) + 1)
        for place, name in enumerate(self.names):
            if name == LOGGED:
                refuse(f"{quoted(LOGGED)} stands for the policy that made the log. Give this one another name.")
            if not name.strip() or len(name) > _LONGEST_NAME:
                refuse(f"{quoted(name)} cannot name a policy. Give each a name of 1 to {_LONGEST_NAME} characters.")
            if name in self.names[:place]:
                refuse(f"Two policies are named {quoted(name)}. Give each a name of its own.")
