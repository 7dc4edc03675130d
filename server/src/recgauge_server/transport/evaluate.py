"""The Evaluate call, between its messages and the engine."""

import itertools

import pyarrow as pa

from recgauge.v1.compare_pb2 import OfflineComparison
from recgauge.v1.evaluate_pb2 import Change, EvaluateRequest, EvaluateResponse, SystemResult
from recgauge_server.calls import evaluate as calls
from recgauge_server.calls.call import Call
from recgauge_server.calls.sources import ScoredSource
from recgauge_server.options.scoring import ScoringOptions
from recgauge_server.tables.kinds import TARGET_ITEMS, TableKey
from recgauge_server.tables.raw import RawTable
from recgauge_server.transport.options import options_from
from recgauge_server.transport.results import (
    checks_message,
    estimate_message,
    guide_messages,
    provenance_message,
    result_message,
    trade_off_message,
)
from recgauge_server.transport.tables import ReplyTables, scored_sources


def evaluate(request: EvaluateRequest, call: Call) -> EvaluateResponse:
    options = options_from(ScoringOptions, request, request.shared)
    evaluation = calls.evaluate(scored_sources(request, call.limits) | target_items(request), options, call)
    tables = ReplyTables(call.store)
    return EvaluateResponse(
        results=[result_message(result, tables) for result in evaluation.results],
        baselines=[
            SystemResult(name=name, results=[result_message(result, tables) for result in results])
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
        trade_off=trade_off_message(options.trade_off, evaluation.trade_off),
        checks=checks_message(evaluation.checks),
        provenance=provenance_message(evaluation.provenance),
        guides=guide_messages(itertools.chain(evaluation.results, *evaluation.baselines.values())),
    )


def target_items(message: EvaluateRequest | OfflineComparison) -> dict[TableKey, ScoredSource]:
    """The message's target items as a table, if it has any."""
    if not message.target_items:
        return {}
    return {TARGET_ITEMS: RawTable(pa.table({"item": list(message.target_items)}))}
