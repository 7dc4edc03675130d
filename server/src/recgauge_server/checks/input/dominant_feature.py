"""Checks that no one column drowns the others in the items' vectors."""

import numpy as np

from recgauge_server.checks.check import Check, Gather
from recgauge_server.checks.stats import Same
from recgauge_server.checks.views import NumericFeatures
from recgauge_server.errors import listed, quoted
from recgauge_server.results.findings import PASSED, CheckResult, Problem, Severity, percent

_NEARLY_ALL = 0.95


def _gather(features: NumericFeatures) -> Same[CheckResult]:
    """The result itself, since every fold and part has the same items."""
    vectors = features.vectors[~np.isnan(features.vectors[:, 0])]
    if len(vectors) < 2:
        return Same(PASSED)
    first = vectors[0].copy()
    vectors -= first  # So that the variance does not drown in rounding, and is exactly 0 for a constant.
    shifts, squares = vectors.mean(axis=0), np.einsum("ij,ij->j", vectors, vectors) / len(vectors)
    variances, means, varies = squares - shifts**2, first + shifts, squares > 0
    # A column far from zero, such as a year, makes all the vectors point one way, however little it varies.
    for what, amounts in (("variation", variances), ("squared length", variances + means**2)):
        leader = int(amounts.argmax())
        if np.delete(varies, leader).any() and amounts[leader] > _NEARLY_ALL * amounts.sum():
            return Same(_problem(features, leader, what, float(amounts[leader] / amounts.sum())))
    return Same(PASSED)


def _problem(features: NumericFeatures, leader: int, what: str, share: float) -> Problem:
    others = [header for position, header in enumerate(features.headers) if position != leader]
    return Problem(
        Severity.WARNING,
        f"The column {quoted(features.headers[leader])} holds {percent(share)} of the {what} of the items' vectors, "
        f"which leaves next to no weight to {listed(others, 6)}. Every numeric column of items is a feature: drop "
        "this one if it is an id, or scale the columns alike.",
        {"share": share},
        subject="items",
    )


def _judge(result: Same[CheckResult]) -> CheckResult:
    return result.value


CHECK = Check(
    code="dominant_feature",
    title="No one column decides the items' vectors",
    needs="a metric that reads vectors from the numeric columns of `items`",
    fires_when="One column holds over 95% of the vectors' variance, or of their squared length, and another one varies",
    severity="warning",
    steps=[Gather(NumericFeatures, _gather, _judge)],
)
