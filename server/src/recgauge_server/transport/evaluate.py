"""The Evaluate call, between its messages and the engine."""

from recgauge.v1.evaluate_pb2 import EvaluateRequest, EvaluateResponse, SystemResult
from recgauge_server.evaluation import evaluate as engine
from recgauge_server.transport.call import Call
from recgauge_server.transport.results import checks_message, provenance_message, result_message

_TABLES = ("test", "recommendations", "predictions", "train", "users")


def evaluate(request: EvaluateRequest, call: Call) -> EvaluateResponse:
    asked = engine.Request(
        metrics=list(request.metrics),
        tables={
            field.name: call.table(field.name, table) for field, table in request.ListFields() if field.name in _TABLES
        },
        columns=dict(request.columns),
        convention=request.convention,
        confidence=request.confidence if request.HasField("confidence") else None,
        segment_by=list(request.segment_by),
        per_user=request.per_user,
        sampled_negatives=request.sampled_negatives,
        baselines=request.baselines,
        repeats_normal=request.repeats_normal,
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
