"""Valuing policies on a log that another policy made."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from recgauge._calls.basic import BasicCalls
from recgauge._errors import InvalidInput
from recgauge._options import VerdictOptions, check_names, lists_options, several, verdict_fields
from recgauge._results.kinds import Comparison
from recgauge._results.origin import remembers_call
from recgauge._tables.by_user import as_columns
from recgauge._tables.keys import TableKey
from recgauge._tables.sources import Table
from recgauge.v1 import compare_pb2, options_pb2, policies_pb2


class PolicyCalls(BasicCalls):
    """The method for off-policy evaluation."""

    @remembers_call
    @lists_options
    def compare_policies(
        self,
        log: Table,
        *,
        policies: Mapping[str, Table],
        metrics: str | Sequence[str] | None = None,
        estimator: str | None = None,
        predictions: Table = None,
        logger: Table = None,
        clip: float | None = None,
        position_bias: Sequence[float] | None = None,
        segment_by: str | Sequence[str] | None = None,
        cluster_by: str | None = None,
        missing: str | None = None,
        columns: Mapping[str, str] | None = None,
        **options: Unpack[VerdictOptions],
    ) -> Comparison:
        """Say what each policy would have earned on a log with propensities. The control is "logged".

        The result's `diagnostics` say whether the log can tell, and its `estimators` hold every estimator's value.

        Args:
            log: A row for each item shown: [user], [request], item, [position], propensity, and the rewards.
            policies: By name, probabilities ([user], [request], item, [position], probability) or plain lists.
            metrics: Columns of rewards.
            estimator: ips, snips, direct, dr, sndr or position_based. By default snips, or sndr with `predictions`,
                or position_based with `position_bias`.
            predictions: Predicted rewards: [user], [request], item, [position], prediction.
            logger: The logging policy's own probabilities, by which support is checked.
            clip: The most that a row may weigh.
            position_bias: The chance that each position is seen, from the top. It needs `logger`.
            segment_by: Columns of the log that no policy changes.
            cluster_by: The column of the log that the intervals are over, if not the user.
            missing: What to do with a missing reward: refuse (the default) or zero.
            columns: Your names for roles.
        """
        check_names(options, VerdictOptions)
        if not isinstance(policies, Mapping):
            raise InvalidInput(
                'policies is a dict of tables by name, such as {"new": table}.', reason="INVALID_REQUEST"
            )
        keys = {TableKey("policy", str(name)): table for name, table in policies.items()}
        tables = {str(key): as_columns(key, table, columns) for key, table in keys.items()}

        def request(messages: dict[str, Any]) -> compare_pb2.CompareRequest:
            design = policies_pb2.PolicyComparison(
                log=messages.get("log"),
                policies=[policies_pb2.Policy(name=key.system or "", policy=messages.get(str(key))) for key in keys],
                predictions=messages.get("predictions"),
                logger=messages.get("logger"),
                estimator=estimator or "",
                clip=clip,
                position_bias=position_bias,
                segment_by=several(segment_by),
                missing=missing or "",
            )
            shared = options_pb2.SharedOptions(cluster_by=cluster_by) if cluster_by else None
            fields = verdict_fields(options, several(metrics))
            return compare_pb2.CompareRequest(policies=design, shared=shared, columns=columns, **fields)

        predictions = as_columns(TableKey("predictions"), predictions, columns)
        others = {"log": log, "predictions": predictions, "logger": logger}
        return Comparison(self._sender.call("Compare", others | tables, request))
