"""What a perturbation and a stress test show."""

from collections.abc import Mapping

from recgauge._replies.robustness import PerturbationReply, StressTestReply
from recgauge._show.blocks import Block, Remark, Sheet, checks, with_interval
from recgauge._show.reading import reading


def perturbation_blocks(result: PerturbationReply) -> list[Block]:
    counts, fakes = result._records()[0], result.fake_users
    shown: list[Block] = [
        Remark(_setting(result.options["kind"], result.options)),
        Sheet("", ["rows", "added", "changed", "dropped"], [list(counts.values())]),
    ]
    if fakes:
        shown.append(Remark(f"Fake users: {', '.join(fakes if len(fakes) <= 3 else [*fakes[:2], '...', fakes[-1]])}."))
    return shown + reading(result.reply.provenance) + checks(result)


def stress_blocks(result: StressTestReply) -> list[Block]:
    reply, rows = result.reply, []
    for record in result._records():
        strength = record[reply.varied]
        change = result.evaluations[strength].changes.get(record["metric"])
        shift = change.display if change else ""
        rows.append([record["metric"], f"{strength:,.10g}", record["display"], shift, record["users"]])
    headers = ["metric", reply.varied, with_interval("value", reply.provenance.confidence), "change", "users"]
    targets = f" Target items: {', '.join(reply.target_items)}." if reply.target_items else ""
    shown: list[Block] = [Remark(_setting(reply.kind, result.options) + targets), Sheet("", headers, rows)]
    return shown + reading(reply.provenance) + checks(result)


def _setting(kind: str, options: Mapping[str, str]) -> str:
    cause = {"noise": "rating noise", "drop": "dropping rows"}.get(kind, f"{kind} profiles")
    settings = ", ".join(f"{name}={value}" for name, value in options.items() if name != "kind")
    return f"Perturbed by {cause}, with {settings}."
