"""The Evaluate call, between its messages and the engine."""

from collections.abc import Mapping
from typing import Any

from recgauge.v1.compare_pb2 import OfflineComparison
from recgauge.v1.evaluate_pb2 import EvaluateRequest, EvaluateResponse, SystemResult
from recgauge.v1.table_pb2 import Table
from recgauge_server.evaluation import evaluate as engine
from recgauge_server.evaluation.request import Request
from recgauge_server.transport.call import Call
from recgauge_server.transport.results import checks_message, provenance_message, result_message


def scoring_request(
    message: EvaluateRequest | OfflineComparison, outputs: Mapping[str, Table], call: Call, **more: Any
) -> Request:
    """From the fields that both messages have."""
    tables = {field.name: value for field, value in message.ListFields() if isinstance(value, Table)}
    return Request(
        tables={name: call.table(name, table) for name, table in {**tables, **outputs}.items()},
        convention=message.convention,
        segment_by=list(message.segment_by),
        sampled_negatives=message.sampled_negatives,
        baselines=message.baselines,
        repeats_normal=message.repeats_normal,
        **more,
    )


def evaluate(request: EvaluateRequest, call: Call) -> EvaluateResponse:
    asked = scoring_request(
        request,
        {},
        call,
        metrics=list(request.metrics),
        columns=dict(request.columns),
        confidence=request.confidence if request.HasField("confidence") else None,
        per_user=request.per_user,
    )
    evaluation = engine.evaluate(asked, call.registry, call.limits, call.checkpoint)
    return EvaluateResponse(
        results=[result_message(result, call) for result in evaluation.results],
        baselines=[
            SystemResult(name=name, results=[result_message(result, call) for result in results])
            for name, results in evaluation.baselines.items()
        ],
        checks=checks_message(evaluation.checks),
        provenance=provenance_message(evaluation.provenance),
    )
