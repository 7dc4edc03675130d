"""The design `plan` of Compare, between its messages and the engine."""

import dataclasses

from recgauge.v1 import compare_pb2, experiment_pb2
from recgauge_server.calls.call import Call
from recgauge_server.calls.compare import plan_from_history
from recgauge_server.errors import CallError, Reason, refuse
from recgauge_server.experiments.plan import ExperimentPlan, Plan, sample_size
from recgauge_server.options.comparing import CompareSettings
from recgauge_server.options.experiment import ExperimentOptions
from recgauge_server.results.provenance import Provenance
from recgauge_server.tables.kinds import ASSIGNMENTS, EVENTS, Kind, TableKey
from recgauge_server.transport.options import options_from
from recgauge_server.transport.results import checks_message, provenance_message
from recgauge_server.transport.tables import table_source

_KEYS = {"history": TableKey(Kind.LOG), "assignments": ASSIGNMENTS, "events": EVENTS}


def plan(design: experiment_pb2.ExperimentPlan, settings: CompareSettings, call: Call) -> compare_pb2.CompareResponse:
    planned = _planned(design, settings, call)
    return compare_pb2.CompareResponse(
        sample_size=experiment_pb2.SampleSize(**dataclasses.asdict(planned.size)),
        checks=checks_message(planned.checks) if planned.checks else None,
        provenance=provenance_message(Provenance(settings.confidence, "", planned.tables)),
        options=planned.options,
    )


def _planned(design: experiment_pb2.ExperimentPlan, settings: CompareSettings, call: Call) -> Plan:
    asked = options_from(ExperimentPlan, design)
    tables = {_KEYS[field.name]: table for field, table in design.ListFields() if field.name in _KEYS}
    if settings.relative_thresholds:
        refuse("A plan takes no thresholds. Give the size that matters as relative_difference.")
    if design.HasField("history") and len(tables) > 1:
        refuse("Send the past either as history, or as events with or without assignments.")
    if ASSIGNMENTS in tables and EVENTS not in tables:
        raise CallError(Reason.MISSING_TABLE, "assignments hold no outcomes. Send events too.")
    if (design.window or design.lookback) and EVENTS not in tables:
        refuse("window and lookback divide past events by their time. Send those as events, or leave both out.")
    if not tables:
        if design.missing:
            refuse("missing is for a history. Send one, or leave it out.")
        return sample_size(asked, settings, call.limits)
    options = ExperimentOptions("random", missing=design.missing, window=design.window, lookback=design.lookback)
    sources = {key: table_source(key, table, call.limits) for key, table in tables.items()}
    return plan_from_history(sources, asked, settings, options.checked(is_aggregated=False), call)
