"""What the caller says about an experiment, beside its data."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from recgauge_server.errors import quoted, refuse, suggestion
from recgauge_server.options.offline import METHODS as OFFLINE_METHODS


@dataclass(frozen=True)
class ExperimentOptions:
    """How an experiment was designed, and how to analyse it. experiment.proto explains each field."""

    assignment: str = ""
    planned_shares: Mapping[str, float] = field(default_factory=dict)
    planned_users: int | None = None
    always_valid: bool = False
    covariates: Sequence[str] = ()
    missing: str = ""
    method: str = ""
    window: str = ""
    until: str = ""
    lookback: str = ""
    segment_by: Sequence[str] = ()
    cluster_by: str = ""

    def checked(self, is_aggregated: bool) -> "ExperimentOptions":
        """The options with their defaults filled in. Invalid ones are refused."""
        if not self.assignment.strip():
            refuse(
                "Say how users came to their groups, which the data cannot show: assignment is random, or "
                "self_selected if users or anything about them chose the group."
            )
        if self.planned_users is not None and self.planned_users < 2:
            refuse("planned_users counts the users of all groups together, so it must be at least 2.")
        if self.always_valid and not self.planned_users:
            refuse("always_valid needs planned_users: the size, fixed beforehand, at which the test is sharpest.")
        if is_aggregated and (self.covariates or self.missing):
            refuse("covariates and missing are for a log. Leave them out with aggregates.")
        if is_aggregated and self.cluster_by:
            refuse("cluster_by needs rows. Leave it out, and give the count, mean and variance of the clusters.")
        if self.method in OFFLINE_METHODS:
            refuse(f"{self.method} is a method of a comparison on one test set. Choose one of guarded_welch, welch.")
        if is_aggregated and self.segment_by:
            refuse("segment_by is for a log. With aggregates, leave it out and send each segment as a metric.")
        usual_method = "welch" if is_aggregated else "guarded_welch"
        return dataclasses.replace(
            self,
            assignment=_one_of("assignment", self.assignment, ("random", "self_selected")),
            planned_shares=checked_shares(self.planned_shares),
            covariates=list(dict.fromkeys(self.covariates)),
            segment_by=list(dict.fromkeys(self.segment_by)),
            missing=_one_of("missing", self.missing or "refuse", ("refuse", "drop", "zero")),
            method=_one_of("method", self.method or usual_method, ("guarded_welch", "welch")),
        )

    def as_text(self) -> dict[str, str]:
        """The options as the reply states them."""
        texts = {
            "assignment": self.assignment,
            "method": self.method,
            "missing": self.missing,
            "always_valid": str(self.always_valid).lower(),
            "planned_users": str(self.planned_users or ""),
            "planned_shares": shares_as_text(self.planned_shares),
            "covariates": ",".join(self.covariates),
            "segment_by": ",".join(self.segment_by),
            "window": self.window,
            "until": self.until,
            "lookback": self.lookback,
            "cluster_by": self.cluster_by,
        }
        return {name: text for name, text in texts.items() if text}


def checked_shares(shares: Mapping[str, float]) -> dict[str, float]:
    """The planned shares, scaled to sum to 1, in the order of the groups' names."""
    total = sum(sorted(shares.values()))
    if len(shares) == 1 or not all(0 < total * 1e-9 <= share < math.inf for share in shares.values()):
        refuse("planned_shares needs a share above 0 for each group, such as A=90 and B=10.")
    return {name: share / total for name, share in sorted(shares.items())}


def shares_as_text(shares: Mapping[str, float]) -> str:
    return ",".join(f"{name}={share:g}" for name, share in shares.items())


def _one_of(option: str, text: str, choices: Sequence[str]) -> str:
    word = text.strip().lower().replace("-", "_").replace(" ", "_")
    if word not in choices:
        refuse(f"{option} is one of {', '.join(choices)}, not {quoted(text)}.{suggestion(word, choices)}")
    return word
