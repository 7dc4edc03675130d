"""What a comparison of policies shows of its own: the weights' diagnostics, and the estimators side by side."""

from recgauge._replies.comparison import ComparisonReply
from recgauge._replies.policies import EstimatorValue
from recgauge._show.blocks import Sheet, with_interval

_ABOUT_WEIGHTS = (
    "A row's weight is the policy's probability of the logged item over its propensity, and should average 1. "
    "Effective counts are what the weighted log is worth. Unsupported is the policy's share on items that the logger "
    "never shows."
)
_ABOUT_ESTIMATORS = (
    "Estimators that disagree by more than their intervals point to wrong propensities or missing support. All assume "
    "that an item's reward does not depend on the items beside it."
)


def diagnostics(comparison: ComparisonReply) -> list[Sheet]:
    """A table of each policy's weights. Any other design has none."""
    own, unit = list(comparison.diagnostics.values()), comparison.options.get("unit", "row")
    if not own:
        return []
    columns: dict[str, list[str | int]] = {
        "rows": [each.rows for each in own],
        "effective rows": [round(each.effective_rows) for each in own],
    }
    if unit != "row":
        columns[f"effective {unit}s"] = [round(each.effective_clusters) for each in own]
    columns["mean weight"] = [f"{each.mean_weight:,.3f}" for each in own]
    columns["largest"] = [f"{each.largest_weight:,.1f}" for each in own]
    if "clip" in comparison.options:
        columns["clipped"] = [_percent(each.clipped_share) for each in own]
    if any(each.unfilled_share for each in own):
        columns["empty slots"] = [_percent(each.unfilled_share) for each in own]
    columns["unsupported"] = [
        "not checked" if each.unsupported_share is None else _percent(each.unsupported_share) for each in own
    ]
    rows = [[each.policy, *cells] for each, *cells in zip(own, *columns.values(), strict=True)]
    return [Sheet("Weights", ["policy", *columns], rows, caption=_ABOUT_WEIGHTS)]


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def estimator_values(comparison: ComparisonReply) -> list[list[EstimatorValue]]:
    """For each policy and metric, its value by each estimator."""
    return [list(values.values()) for by_metric in comparison.estimators.values() for values in by_metric.values()]


def side_by_side(comparison: ComparisonReply) -> list[Sheet]:
    """A table of each policy's value by every estimator that the tables allow."""
    rows = [
        [each.metric, each.policy, each.estimator, each.per, each.display, "decides" if each.decides else ""]
        for values in estimator_values(comparison)
        for each in values
    ]
    value = with_interval("value", comparison.reply.provenance.confidence)
    headers = ["metric", "policy", "estimator", "per", value, ""]
    return [Sheet("By estimator", headers, rows, labels=3, caption=_ABOUT_ESTIMATORS)] if rows else []
