"""The design `validation` of Compare, between its messages and the engine."""

from recgauge.v1 import compare_pb2, validation_pb2
from recgauge_server.calls.call import Call
from recgauge_server.calls.compare import validate_metrics
from recgauge_server.errors import CallError, Reason, quoted, refuse
from recgauge_server.experiments.metric_validation import OfflineDifference
from recgauge_server.inputs.past_experiments import HISTORY
from recgauge_server.options.comparing import CompareSettings
from recgauge_server.results.validation import ValidatedMetric
from recgauge_server.transport.results import checks_message, estimate_message, provenance_message
from recgauge_server.transport.tables import table_source

_TAKEN = ("validation", "metrics", "lower_is_better", "confidence", "columns", "shared")


def validate(request: compare_pb2.CompareRequest, settings: CompareSettings, call: Call) -> compare_pb2.CompareResponse:
    design = request.validation
    if others := [field.name for field, _ in request.ListFields() if field.name not in _TAKEN]:
        refuse(f"Validating metrics compares no systems. Leave out {', '.join(others)}.")
    if not design.HasField("history"):
        problem = f"Send the history, with the columns {HISTORY.kind.traits.columns}."
        raise CallError(Reason.MISSING_TABLE, problem)
    candidate = {metric: _difference(metric, message) for metric, message in design.candidate.items()}
    result = validate_metrics(table_source(HISTORY, design.history, call.limits), candidate, settings, call)
    return compare_pb2.CompareResponse(
        validation=validation_pb2.MetricValidation(
            sentence=result.sentence, best=result.best, metrics=map(_metric_message, result.metrics)
        ),
        checks=checks_message(result.checks),
        provenance=provenance_message(result.provenance),
        options=result.options,
    )


def _difference(metric: str, message: validation_pb2.OfflineDifference) -> OfflineDifference:
    if not (message.HasField("value") and message.HasField("standard_error")):
        refuse(f"Give the candidate's difference in {quoted(metric)} with both its value and its standard error.")
    return OfflineDifference(message.value, message.standard_error)


def _metric_message(metric: ValidatedMetric) -> validation_pb2.ValidatedMetric:
    candidate = metric.candidate
    return validation_pb2.ValidatedMetric(
        metric=metric.metric,
        higher_is_better=metric.higher_is_better,
        sign_agreement=estimate_message(metric.sign_agreement),
        commoner_sign=metric.commoner_sign,
        correlation=estimate_message(metric.correlation),
        offline_reliability=metric.offline_reliability,
        online_reliability=metric.online_reliability,
        experiments=[
            validation_pb2.PastExperiment(
                experiment=each.experiment, offline=estimate_message(each.offline), online=estimate_message(each.online)
            )
            for each in metric.experiments
        ],
        candidate=estimate_message(candidate.offline) if candidate else None,
        forecast=estimate_message(candidate.online) if candidate else None,
        chance_to_win=candidate.chance_to_win if candidate else None,
    )
