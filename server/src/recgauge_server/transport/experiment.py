"""The designs `experiment` and `plan` of Compare, between their messages and the engine."""

from recgauge.v1 import compare_pb2, experiment_pb2
from recgauge_server.errors import CallError, Reason
from recgauge_server.experiments.compare import compare_aggregates, compare_logs
from recgauge_server.experiments.plan import ExperimentPlan, sample_size
from recgauge_server.options.comparing import CompareSettings
from recgauge_server.options.experiment import ExperimentOptions
from recgauge_server.results.differences import Comparison
from recgauge_server.results.provenance import Provenance
from recgauge_server.tables.kinds import Kind, TableKey
from recgauge_server.transport.call import Call
from recgauge_server.transport.results import provenance_message


def compare(design: experiment_pb2.Experiment, settings: CompareSettings, call: Call) -> Comparison:
    sent = sum((design.HasField("log"), bool(design.group_logs), design.HasField("aggregates")))
    if sent != 1:
        reason = Reason.INVALID_REQUEST if sent else Reason.MISSING_TABLE
        raise CallError(reason, "Send one of a log, a log for each group, and aggregates.")
    options = ExperimentOptions(
        assignment=design.assignment,
        planned_shares=dict(design.planned_shares),
        planned_users=design.planned_users if design.HasField("planned_users") else None,
        always_valid=design.always_valid,
        covariates=list(design.covariates),
        missing=design.missing,
        method=design.method,
    ).checked(design.HasField("aggregates"))
    if design.HasField("aggregates"):
        table = call.table(TableKey(Kind.AGGREGATES), design.aggregates)
        return compare_aggregates(table, settings, options, call.limits, call.checkpoint)
    call.limits.check("max_systems", len(design.group_logs))
    logs = {TableKey(Kind.LOG, each.group): each.log for each in design.group_logs} or {TableKey(Kind.LOG): design.log}
    tables = {key: call.table(key, log) for key, log in logs.items()}
    groups = [each.group for each in design.group_logs]
    return compare_logs(tables, groups, settings, options, call.limits, call.checkpoint)


def plan(design: experiment_pb2.ExperimentPlan, settings: CompareSettings, call: Call) -> compare_pb2.CompareResponse:
    asked = ExperimentPlan(**{field.name: value for field, value in design.ListFields()})
    size, options = sample_size(asked, settings, call.limits)
    return compare_pb2.CompareResponse(
        sample_size=experiment_pb2.SampleSize(**vars(size)),
        provenance=provenance_message(Provenance(settings.confidence, "", [])),
        options=options,
    )
