"""The Evaluate call, between its messages and the engine."""

import functools
from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from recgauge.v1.compare_pb2 import OfflineComparison
from recgauge.v1.evaluate_pb2 import Change, EvaluateRequest, EvaluateResponse, SystemResult
from recgauge.v1.table_pb2 import Table
from recgauge_server.offline import evaluate as engine
from recgauge_server.partitions import scoring as partitioned
from recgauge_server.results.trade_off import Axes
from recgauge_server.scoring.request import Request
from recgauge_server.tables.kinds import TARGET_ITEMS, Kind, TableKey
from recgauge_server.tables.raw import RawTable
from recgauge_server.transport.call import Call
from recgauge_server.transport.results import (
    checks_message,
    estimate_message,
    provenance_message,
    result_message,
    trade_off_message,
)


def scoring_request(
    message: EvaluateRequest | OfflineComparison, outputs: Mapping[TableKey, Table], call: Call, **more: Any
) -> Request:
    """From the fields that both messages have."""
    tables = {TableKey(Kind(field.name)): value for field, value in message.ListFields() if isinstance(value, Table)}
    tables |= outputs
    datasets = {
        name: call.dataset(name, table)
        for name, table in tables.items()
        if table.location and not name.kind.traits.is_shared and name.kind not in (Kind.USERS, Kind.SCORES)
    }
    raw = {
        name: RawTable(datasets[name].head) if name in datasets else call.table(name, tables[name]) for name in tables
    }
    if datasets:
        more["score"] = functools.partial(partitioned.score, datasets, call.runner, call.engine.partition_rows)
    if message.target_items:
        raw[TARGET_ITEMS] = RawTable(pa.table({"item": list(message.target_items)}))
    axes = message.trade_off
    return Request(
        tables=raw,
        trade_off=Axes(axes.x, axes.y, list(axes.cutoffs)) if message.HasField("trade_off") else None,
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
        changes=[
            Change(
                metric=change.metric,
                before=estimate_message(change.before),
                after=estimate_message(change.after),
                difference=estimate_message(change.contrast.estimate),
                p_value=change.contrast.p_value,
                users=change.contrast.users,
            )
            for change in evaluation.changes
        ],
        trade_off=trade_off_message(asked.trade_off, evaluation.trade_off),
        checks=checks_message(evaluation.checks),
        provenance=provenance_message(evaluation.provenance),
    )
