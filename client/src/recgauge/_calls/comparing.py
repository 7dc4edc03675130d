"""Comparing systems offline."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from recgauge._calls.basic import BasicCalls
from recgauge._errors import InvalidInput
from recgauge._options import (
    CompareOptions,
    OfflineOptions,
    check_names,
    lists_options,
    named_metrics,
    request_fields,
    scoring_fields,
    several,
    verdict_fields,
)
from recgauge._results.kinds import Comparison
from recgauge._results.origin import remembers_call
from recgauge._tables.by_user import as_columns
from recgauge._tables.keys import TableKey
from recgauge._tables.sources import Table
from recgauge.v1 import compare_pb2


class ComparingCalls(BasicCalls):
    """The method that compares systems on one test set."""

    @remembers_call
    @lists_options
    def compare(
        self,
        *,
        metrics: str | Sequence[str] | None = None,
        test: Table = None,
        recommendations: Mapping[str, Table] | None = None,
        predictions: Mapping[str, Table] | None = None,
        scores: Mapping[str, Table] | None = None,
        train: Table = None,
        perturbed_recommendations: Mapping[str, Table] | None = None,
        perturbed_predictions: Mapping[str, Table] | None = None,
        columns: Mapping[str, str] | None = None,
        **options: Unpack[CompareOptions],
    ) -> Comparison:
        """Compare systems on the same users and rows. The first is the control, unless `control` names another.

        Args:
            recommendations: Each system's lists, by its name.
            predictions: Each system's predictions, by its name.
            scores: Instead of those, each system's own scores: user, [fold], and a column for each metric.
        """
        check_names(options, CompareOptions)
        if not named_metrics(metrics, options) and not isinstance(options.get("threshold"), Mapping | None):
            raise InvalidInput("A threshold is in a metric's own unit, so name the metric.", reason="INVALID_REQUEST")
        tables, fields = scoring_fields(options)
        fields.pop("confidence", None)  # It is a field of CompareRequest, and not of the design.
        shared_options = fields.pop("shared", None)
        fields |= request_fields(options, OfflineOptions)
        shared = {"test": test, "train": train, **tables}
        systems = _by_system(
            {
                "recommendations": recommendations,
                "predictions": predictions,
                "scores": scores,
                "perturbed_recommendations": perturbed_recommendations,
                "perturbed_predictions": perturbed_predictions,
            }
        )

        def request(messages: dict[str, Any]) -> compare_pb2.CompareRequest:
            sent = {name: messages[name] for name in shared if name in messages}
            design = compare_pb2.OfflineComparison(**sent, **fields)
            for system, outputs in systems.items():
                own = {kind: messages.get(str(TableKey(kind, system))) for kind in outputs}
                design.systems.add(name=system, **own)
            return compare_pb2.CompareRequest(
                offline=design, columns=columns, shared=shared_options, **verdict_fields(options, several(metrics))
            )

        given = {TableKey(kind): table for kind, table in shared.items()}
        given |= {TableKey(kind, name): table for name, own in systems.items() for kind, table in own.items()}
        to_send = {str(key): as_columns(key, table, columns) for key, table in given.items()}
        return Comparison(self._sender.call("Compare", to_send, request), self._sender.download)


def _by_system(outputs: Mapping[str, Any]) -> dict[str, dict[str, Table]]:
    """The tables that were given by kind and then by system, regrouped by system and then by kind."""
    systems: dict[str, dict[str, Table]] = {}
    for kind, tables in outputs.items():
        if tables is not None and not isinstance(tables, Mapping):
            raise InvalidInput(
                f'{kind}: pass a table for each system, as {{"old": a, "new": b}}.', reason="INVALID_REQUEST"
            )
        for name, table in (tables or {}).items():
            systems.setdefault(str(name), {})[kind] = table
    return systems
