"""Turns differences into verdicts, given their number, the practical threshold and the findings."""

from collections.abc import Collection, Sequence

import numpy as np

from recgauge_server.errors import quoted
from recgauge_server.options.comparing import CompareSettings
from recgauge_server.options.margins import Margin
from recgauge_server.results.differences import Difference, JudgedDifference, Verdict
from recgauge_server.results.findings import Finding, Severity
from recgauge_server.results.gains import gain_range, in_units, users_to_settle, why_no_share
from recgauge_server.statistics.adjustment import adjusted
from recgauge_server.statistics.chances import chances_of
from recgauge_server.statistics.rounding import significant


def judge(
    differences: Sequence[Difference],
    settings: CompareSettings,
    findings: Sequence[Finding],
    candidates: Collection[tuple[str, str]] = (),
) -> list[JudgedDifference]:
    """Each difference with its verdict. A severe finding withholds the verdicts that it is about.

    `candidates` are the pairs of control and system that a decision is about. Their differences on the primary metric,
    and on each guardrail, are adjusted among themselves, so that watching another metric cannot change them.
    """
    families: dict[str | None, list[int]] = {}
    for place, each in enumerate(differences):
        decides = each.metric in settings.deciding_metrics and (each.control, each.system) in candidates
        if each.contrast.p_value is not None:
            families.setdefault(each.metric if decides else None, []).append(place)
    p_adjusted: dict[int, float] = {}
    for places in families.values():
        p_values = np.array([differences[place].contrast.p_value for place in places])
        p_adjusted.update(zip(places, adjusted(p_values, settings.adjustment).tolist(), strict=True))
    return [_judged(each, p_adjusted.get(place), settings, findings) for place, each in enumerate(differences)]


def barring_codes(difference: Difference, findings: Sequence[Finding]) -> list[str]:
    """The codes of the severe findings about this difference's systems, its metric or the whole call."""
    about = ("", difference.system, difference.control, difference.metric)
    severe = [each for each in findings if each.problem.severity == Severity.SEVERE and each.subject in about]
    return list(dict.fromkeys(each.code for each in severe))


def _judged(
    difference: Difference, p_adjusted: float | None, settings: CompareSettings, findings: Sequence[Finding]
) -> JudgedDifference:
    threshold, estimate = settings.threshold_of(difference.metric), difference.contrast.estimate
    barred = barring_codes(difference, findings)
    is_significant = p_adjusted is not None and p_adjusted < 1 - settings.confidence and bool(estimate.value)
    verdict: Verdict = "inconclusive"
    if barred:
        verdict = "withheld"
    elif threshold and _lies_within(difference, threshold):
        verdict = "equivalent"
    elif is_significant and difference.higher_is_better is not None:
        verdict = "better" if ((estimate.value or 0) > 0) == difference.higher_is_better else "worse"
    size = in_units(difference, threshold) if threshold else None
    needed = users_to_settle(difference, size or 0.0)
    sentence = _sentence(difference, verdict, is_significant, threshold, barred, 1 - settings.confidence)
    chances = None
    if not barred and difference.higher_is_better is not None:
        chances = chances_of(difference.contrast, difference.higher_is_better)
    return JudgedDifference(difference, p_adjusted, size, needed, verdict, sentence, chances=chances)


def _lies_within(difference: Difference, threshold: Margin) -> bool:
    """Whether the difference is shown to be smaller than the threshold, in both directions."""
    gain = gain_range(difference, threshold.is_share)
    return gain is not None and max(-gain.least, gain.most) < threshold.size


def _sentence(
    difference: Difference,
    verdict: Verdict,
    is_significant: bool,
    threshold: Margin | None,
    barred: Sequence[str],
    alpha: float,
) -> str:
    system, control, metric = quoted(difference.system), quoted(difference.control), difference.metric_in_prose
    contrast, estimate = difference.contrast, difference.contrast.estimate
    # Without the interval, whose outward rounding could seem to pass a threshold that it lies within.
    value = estimate.rounded.value
    no_verdict = f"There is no verdict on {system} against {control} for {metric}"
    if verdict == "withheld":
        return f"{no_verdict}, because of {' and '.join(barred)}."
    if verdict == "equivalent" and estimate.low is None:
        return f"{system} and {control} are equivalent on {metric}: no user differs."
    if verdict == "equivalent":
        return (
            f"{system} and {control} are equivalent on {metric}: the difference is {value}, and its whole interval "
            f"lies within ±{threshold}."
        )
    if verdict != "inconclusive":
        doubt = _doubt(difference, threshold)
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


def _doubt(difference: Difference, threshold: Margin | None) -> str:
    """The clause that qualifies a significant difference, if any.

    A test such as randomisation need not agree with the interval.
    """
    contrast = difference.contrast
    low, high = contrast.estimate.low, contrast.estimate.high
    size = in_units(difference, threshold) if threshold else 0.0
    if size is None:
        return f", though the threshold of {threshold} has no meaning, as {why_no_share(difference)}"
    if low is None or high is None:
        is_small = abs(contrast.estimate.value or 0) < size
        return f", which is less than the {threshold} that matters" if is_small else ""
    if not contrast.side:
        return ", though that rests on the test alone, as the interval includes 0"
    gain = gain_range(difference, threshold.is_share) if threshold else None
    if threshold and gain and gain.least < threshold.size and gain.most > -threshold.size:
        return f", though perhaps by less than the {threshold} that matters"
    return ""
