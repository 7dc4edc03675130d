"""What the plan of an experiment shows."""

from recgauge._replies.plan import SampleSizeReply
from recgauge._show.blocks import Block, Remark, Sheet


def blocks(plan: SampleSizeReply) -> list[Block]:
    setting = f"At {100 * plan.reply.provenance.confidence:g}% confidence"
    if plan.options["comparisons"] != "1" and plan.options["adjustment"] != "none":
        setting += f", adjusted for {plan.options['comparisons']} comparisons"
    groups = Sheet("", ["group", "users"], list(plan.users_by_group.items()))
    return [Remark(plan.sentence), groups, Remark(f"{setting}.", minor=True)]
