"""Judging interleaving tests."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from recgauge._calls.basic import BasicCalls
from recgauge._options import VerdictOptions, check_names, lists_options, several, verdict_fields
from recgauge._results.kinds import Comparison
from recgauge._results.origin import remembers_call
from recgauge._tables.sources import Table
from recgauge.v1 import compare_pb2, interleaving_pb2


class InterleavingCalls(BasicCalls):
    """The method for interleaving tests."""

    @remembers_call
    @lists_options
    def compare_interleaved(
        self,
        log: Table,
        *,
        metrics: str | Sequence[str] | None = None,
        missing: str | None = None,
        columns: Mapping[str, str] | None = None,
        **options: Unpack[VerdictOptions],
    ) -> Comparison:
        """Say which of two rankers the users prefer, from lists that were drafted from both.

        A ranker's value is the share of users who had more of the outcome on its items. It is not a lift.

        Args:
            log: A row for each item served: user, request, position, [item], team, and the outcomes. The team is
                "both" for an item that both rankers wanted.
            metrics: Outcome columns.
            missing: What to do with a missing outcome: refuse (the default) or zero.
            columns: Your names for roles.
        """
        check_names(options, VerdictOptions)

        def request(messages: dict[str, Any]) -> compare_pb2.CompareRequest:
            design = interleaving_pb2.Interleaving(log=messages.get("log"), missing=missing or "")
            shared = verdict_fields(options, several(metrics))
            return compare_pb2.CompareRequest(interleaving=design, columns=columns, **shared)

        return Comparison(self._sender.call("Compare", {"log": log}, request))
