"""The result of `Client.plan_experiment`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from recgauge._results.checks import Result
from recgauge._results.fields import fields
from recgauge.v1 import compare_pb2

if TYPE_CHECKING:
    from recgauge._show.blocks import Block


class SampleSize(Result):
    """So many `users` detect a true `difference` with the chance `power`."""

    def __init__(self, reply: compare_pb2.CompareResponse) -> None:
        super().__init__(reply)
        size = fields(reply.sample_size)
        self.users: int = size["users"]
        self.users_by_group: Mapping[str, int] = size["users_by_group"]
        self.difference: float = size["difference"]
        self.relative_difference: float | None = size["relative_difference"]
        self.power: float = size["power"]
        self.sentence: str = size["sentence"]
        self.options: Mapping[str, str] = dict(sorted(reply.options.items()))

    def _records(self) -> list[dict[str, Any]]:
        return [{"group": group, "users": users} for group, users in self.users_by_group.items()]

    def _blocks(self) -> "list[Block]":
        from recgauge._show.blocks import Remark, Sheet

        setting = f"At {100 * self.reply.provenance.confidence:g}% confidence"
        if self.options["comparisons"] != "1" and self.options["adjustment"] != "none":
            setting += f", adjusted for {self.options['comparisons']} comparisons"
        groups = Sheet("", ["group", "users"], list(self.users_by_group.items()))
        return [Remark(self.sentence), groups, Remark(f"{setting}.", minor=True)]
