"""Turns differences into verdicts, given their number, the practical threshold and the findings."""

import math
from collections.abc import Sequence

import numpy as np

from recgauge_server.errors import quoted
from recgauge_server.options.comparing import CompareSettings
from recgauge_server.results.differences import Difference, JudgedDifference, Verdict
from recgauge_server.results.findings import Finding, Severity
from recgauge_server.statistics.adjustment import adjusted
from recgauge_server.statistics.contrast import Contrast
from recgauge_server.statistics.rounding import significant


def judge(
    differences: Sequence[Difference], settings: CompareSettings, findings: Sequence[Finding]
) -> list[JudgedDifference]:
    """Each difference with its verdict. A severe finding withholds the verdicts that it is about."""
    tested = [each.contrast.p_value for each in differences if each.contrast.p_value is not None]
    remaining = iter(adjusted(np.array(tested), settings.adjustment).tolist())
    return [
        _judged(each, None if each.contrast.p_value is None else next(remaining), settings, findings)
        for each in differences
    ]


def _judged(
    difference: Difference, p_adjusted: float | None, settings: CompareSettings, findings: Sequence[Finding]
) -> JudgedDifference:
    threshold, estimate = settings.thresholds.get(difference.metric), difference.contrast.estimate
    about = ("", difference.system, difference.control, difference.metric)
    barred = [each.code for each in findings if each.problem.severity == Severity.SEVERE and each.subject in about]
    is_significant = p_adjusted is not None and p_adjusted < 1 - settings.confidence and bool(estimate.value)
    verdict: Verdict = "inconclusive"
    if barred:
        verdict = "withheld"
    elif threshold and _lies_within(difference, threshold):
        verdict = "equivalent"
    elif is_significant and difference.higher_is_better is not None:
        verdict = "better" if ((estimate.value or 0) > 0) == difference.higher_is_better else "worse"
    needed = None
    if threshold and difference.detectable and difference.settling:
        ratio = min(difference.detectable * difference.settling / threshold, 1e100)
        needed = float(max(math.ceil(difference.contrast.users * ratio**2), 2))
    sentence = _sentence(difference, verdict, is_significant, threshold, barred, 1 - settings.confidence)
    return JudgedDifference(difference, p_adjusted, threshold, needed, verdict, sentence)


def _lies_within(difference: Difference, threshold: float) -> bool:
    """Whether the difference is shown to be smaller than the threshold, in both directions."""
    low, high = difference.contrast.estimate.low, difference.contrast.estimate.high
    if low is None or high is None:
        return difference.is_exactly_zero
    return max(-low, high) < threshold


def _sentence(
    difference: Difference,
    verdict: Verdict,
    is_significant: bool,
    threshold: float | None,
    barred: Sequence[str],
    alpha: float,
) -> str:
    system, control, metric = quoted(difference.system), quoted(difference.control), difference.metric_in_prose
    contrast, estimate = difference.contrast, difference.contrast.estimate
    # Without the interval, whose outward rounding could seem to pass a threshold that it lies within.
    value = estimate.rounded.value
    no_verdict = f"There is no verdict on {system} against {control} for {metric}"
    if verdict == "withheld":
        return f"{no_verdict}, because of {' and '.join(dict.fromkeys(barred))}."
    if verdict == "equivalent" and estimate.low is None:
        return f"{system} and {control} are equivalent on {metric}: no user differs."
    if verdict == "equivalent":
        return (
            f"{system} and {control} are equivalent on {metric}: the difference is {value}, and its whole interval "
            f"lies within ±{threshold:g}."
        )
    if verdict != "inconclusive":
        doubt = _doubt(contrast, threshold)
        return f"{system} is {verdict} than {control} on {metric}, with a difference of {estimate.display}{doubt}."
    if is_significant:
        way = "higher" if (estimate.value or 0) > 0 else "lower"
        return f"{system} is {way} than {control} on {metric}, by {estimate.display}, but neither direction is better."
    if contrast.p_value is None:
        return f"{no_verdict}: the difference is {estimate.display}."
    limit = ""
    if contrast.p_value < alpha and estimate.value:
        limit = ", which the test does not confirm for this many comparisons"
    elif contrast.side:
        limit = ", which the test does not confirm"
    elif difference.detectable:
        limit = f", and a true one under {significant(difference.detectable, 2)} could well be missed"
    return f"These data cannot tell {system} from {control} on {metric}: the difference is {estimate.display}{limit}."


def _doubt(contrast: Contrast, threshold: float | None) -> str:
    """The clause that qualifies a significant difference, if any.

    A test such as randomisation need not agree with the interval.
    """
    low, high = contrast.estimate.low, contrast.estimate.high
    if low is None or high is None:
        is_small = threshold and abs(contrast.estimate.value or 0) < threshold
        return f", which is less than the {threshold:g} that matters" if is_small else ""
    if not contrast.side:
        return ", though that rests on the test alone, as the interval includes 0"
    if threshold and min(abs(low), abs(high)) < threshold:
        return f", though perhaps by less than the {threshold:g} that matters"
    return ""
