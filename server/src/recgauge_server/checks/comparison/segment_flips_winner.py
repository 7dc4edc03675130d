"""Checks that no segment of the users clearly prefers the system that loses overall."""

from collections.abc import Sequence

import numpy as np

from recgauge_server.checks.check import Check, Inspect
from recgauge_server.checks.experiment_views import GroupDifferences
from recgauge_server.checks.policies.views import PolicyDifferences
from recgauge_server.checks.views import PairedDifferences
from recgauge_server.errors import quoted
from recgauge_server.results.differences import Difference, SecondLook
from recgauge_server.results.findings import PASSED, CheckResult, Passed, Problem, Severity
from recgauge_server.statistics.adjustment import adjusted


def _judge_systems(compared: PairedDifferences | PolicyDifferences) -> CheckResult:
    return _judge(compared.differences, compared.confidence)


def _judge_groups(compared: GroupDifferences) -> CheckResult:
    return _judge(compared.differences, compared.analysis.rule.confidence)


def _judge(differences: Sequence[Difference], confidence: float) -> CheckResult:
    results: list[CheckResult] = []
    for difference in differences:
        if views := [view for view in difference.views if view.kind == "segment"]:
            results.append(_flips(difference, views, confidence))
    return results


def _flips(difference: Difference, views: Sequence[SecondLook], confidence: float) -> Problem | Passed:
    # Among many segments some flip by chance, so these p-values are adjusted.
    p_values = adjusted(np.array([view.contrast.p_value or 1.0 for view in views]), "holm")
    flipped = [
        view for view, p in zip(views, p_values, strict=True) if difference.is_flipped_in(view) and p < 1 - confidence
    ]
    if not flipped:
        return PASSED
    return Problem(
        Severity.NOTE,
        f"On {difference.metric_in_prose}, the difference between {quoted(difference.system)} and "
        f"{quoted(difference.control)} goes the other way where {quoted(flipped[0].column)} is "
        f"{quoted(flipped[0].name)}: {flipped[0].contrast.estimate.display}. "
        "Consider another system for that segment.",
        {"segments": len(flipped)},
        difference.system,
    )


CHECK = Check(
    code="segment_flips_winner",
    title="No segment has another winner",
    needs="`segment_by`",
    fires_when=(
        "A segment's difference has the other sign from the whole, and is significant after Holm's adjustment over "
        "the segments"
    ),
    severity="note",
    steps=[
        Inspect(PairedDifferences, _judge_systems),
        Inspect(GroupDifferences, _judge_groups),
        Inspect(PolicyDifferences, _judge_systems),
    ],
)
