"""What the plan of an experiment shows."""

from recgauge._replies.plan import PlannedMetric, SampleSizeReply
from recgauge._show.blocks import Block, Remark, Sheet, check_counts
from recgauge._show.notices import notices
from recgauge._show.reading import reading


def blocks(plan: SampleSizeReply) -> list[Block]:
    setting = f"At {100 * plan.reply.provenance.confidence:g}% confidence"
    if plan.options["comparisons"] != "1" and plan.options["adjustment"] != "none":
        setting += f", adjusted for {plan.options['comparisons']} comparisons"
    groups = Sheet("", ["group", "users"], list(plan.users_by_group.items()))
    if not plan.metrics:
        return [Remark(plan.sentence), groups, Remark(f"{setting}.", minor=True)]
    headers = ["metric", "role", "mean", "deviation", "difference", "users needed"]
    metrics = Sheet("Metrics in the past data", headers, list(map(_row, plan.metrics.values())), labels=2)
    notes = [f"{setting}.", "The plan holds if future users are like these."]
    if any(each.role == "guardrail" for each in plan.metrics.values()):
        notes.append("A guardrail's difference is the margin that is held as often, if nothing changes.")
    return [
        Remark(plan.sentence),
        *notices(plan.findings),
        groups,
        metrics,
        Remark(" ".join(notes), minor=True),
        *reading(plan.reply.provenance),
        *check_counts(plan),
    ]


def _row(each: PlannedMetric) -> list[str]:
    difference = "" if each.difference is None else _figure(each.difference)
    if each.relative_difference is not None:
        difference += f" ({_figure(100 * each.relative_difference)}%)"
    users = f"{each.users:,}" if each.users else ""
    return [each.metric, each.role, _figure(each.mean), _figure(each.standard_deviation), difference, users]


def _figure(number: float) -> str:
    """The number to three significant digits."""
    return f"{float(f'{number:.3g}'):,.12g}"
