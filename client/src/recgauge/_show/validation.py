"""What the validation of offline metrics shows."""

from recgauge._replies.estimates import Estimate
from recgauge._replies.validation import MetricValidationReply, ValidatedMetric
from recgauge._show.blocks import Block, Remark, Sheet, check_counts, with_interval
from recgauge._show.notices import notices
from recgauge._show.reading import reading

_ABOUT_THE_RECORD = (
    "Same sign is the share of the experiments that gained or lost online as they had offline. Guessing is what always "
    "guessing the commoner result would score. The correlation is that of the gains, corrected for noise."
)
_ABOUT_THE_FORECAST = (
    "Each forecast goes by one metric alone. It holds if the candidate is the same kind of change as the past ones, "
    "and if the history leaves out no failures."
)


def blocks(result: MetricValidationReply) -> list[Block]:
    return [
        Remark(result.sentence),
        *notices(result.findings),
        *record(result),
        *forecasts(result),
        *reading(result.reply.provenance),
        *check_counts(result),
    ]


def record(result: MetricValidationReply) -> list[Sheet]:
    """The table of how well each metric foretold the past."""
    confidence = result.reply.provenance.confidence
    headers = ["metric", "experiments", "same sign", "guessing", with_interval("correlation", confidence)]
    rows: list[list[str | int]] = [
        [
            label(each),
            len(each.experiments),
            each.sign_agreement.rounded,
            "" if each.commoner_sign is None else f"{each.commoner_sign:.2f}",
            _shown(each.correlation),
        ]
        for each in result.metrics.values()
    ]
    bold = frozenset((row, 0) for row, metric in enumerate(result.metrics) if metric == result.best)
    reasons = _reasons({metric: each.correlation for metric, each in result.metrics.items()})
    return [Sheet("Offline against online", headers, rows, bold=bold, caption=" ".join([_ABOUT_THE_RECORD, *reasons]))]


def forecasts(result: MetricValidationReply) -> list[Sheet]:
    """The table of the candidate's likely online difference, if there is a candidate."""
    online = with_interval("online difference", result.reply.provenance.confidence)
    rows = [
        [label(each), each.candidate.rounded, _shown(each.forecast), _chance(each.chance_to_win)]
        for each in result.metrics.values()
        if each.candidate is not None and each.forecast is not None
    ]
    reasons = _reasons({metric: each.forecast for metric, each in result.metrics.items() if each.forecast is not None})
    headers = ["metric", "offline difference", online, "chance to win"]
    caption = " ".join([_ABOUT_THE_FORECAST, *reasons])
    return [Sheet("Forecast for the candidate", headers, rows, caption=caption)] if rows else []


def label(metric: ValidatedMetric) -> str:
    return metric.metric if metric.higher_is_better else f"{metric.metric} (lower is better)"


def _shown(estimate: Estimate) -> str:
    if estimate.value is None:
        return "withheld"
    return f"{estimate.rounded} (no interval)" if estimate.low is None else estimate.rounded


def _reasons(estimates: dict[str, Estimate]) -> list[str]:
    """A sentence for each metric whose estimate lacks its value or its interval."""
    return [f"For {metric}, {each.reason}." for metric, each in estimates.items() if each.reason]


def _chance(chance: float | None) -> str:
    if chance is None:
        return ""
    if chance > 0.99:
        return "over 99%"
    return "under 1%" if chance < 0.01 else f"{chance:.0%}"
