"""The design `experiment` of Compare, between its message and the engine."""

from recgauge.v1 import experiment_pb2, options_pb2
from recgauge_server.calls.call import Call
from recgauge_server.calls.compare import compare_aggregates, compare_events, compare_logs
from recgauge_server.errors import CallError, Reason, refuse
from recgauge_server.inputs.groups import fault_in
from recgauge_server.options.comparing import CompareSettings
from recgauge_server.options.experiment import ExperimentOptions
from recgauge_server.results.comparison import Comparison
from recgauge_server.tables.kinds import ASSIGNMENTS, EVENTS, Kind, TableKey
from recgauge_server.transport.options import options_from
from recgauge_server.transport.tables import table_source


def compare(
    design: experiment_pb2.Experiment, shared: options_pb2.SharedOptions, settings: CompareSettings, call: Call
) -> Comparison:
    two_tables = {ASSIGNMENTS: design.assignments, EVENTS: design.events}
    absent = [str(key) for key in two_tables if not design.HasField(str(key))]  # type: ignore[arg-type]
    if len(absent) == 1:
        raise CallError(Reason.MISSING_TABLE, f"assignments and events go together. Send {absent[0]} too.")
    sent = sum((design.HasField("log"), bool(design.group_logs), design.HasField("aggregates"), not absent))
    if sent != 1:
        reason = Reason.INVALID_REQUEST if sent else Reason.MISSING_TABLE
        raise CallError(reason, "Send one of a log, a log for each group, and aggregates; or assignments with events.")
    options = options_from(ExperimentOptions, shared, design).checked(design.HasField("aggregates"))
    if not absent:
        given = {key: table_source(key, table, call.limits) for key, table in two_tables.items()}
        return compare_events(given, settings, options, call)
    if timed := [name for name in ("window", "until", "lookback") if getattr(options, name)]:
        refuse(f"{timed[0]} counts from each user's assignment, so it needs two tables: assignments and events.")
    if design.HasField("aggregates"):
        source = table_source(TableKey(Kind.AGGREGATES), design.aggregates, call.limits)
        return compare_aggregates(source, settings, options, call)
    call.limits.check("max_systems", len(design.group_logs))
    if fault := fault_in([each.group for each in design.group_logs]):
        refuse(fault[1])
    logs = {TableKey(Kind.LOG, each.group): each.log for each in design.group_logs} or {TableKey(Kind.LOG): design.log}
    sources = {key: table_source(key, log, call.limits) for key, log in logs.items()}
    return compare_logs(sources, settings, options, call)
