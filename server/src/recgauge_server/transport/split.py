"""The Split call, between its messages and the engine."""

from recgauge.v1 import split_pb2, table_pb2
from recgauge_server.errors import CallError, Reason
from recgauge_server.splitting import split as engine
from recgauge_server.splitting.labels import Label
from recgauge_server.splitting.plan import Plan, resolved
from recgauge_server.transport.call import Call
from recgauge_server.transport.results import checks_message, provenance_message

_PARTS = {
    "train": [Label.TRAIN, Label.HISTORY],
    "test": [Label.TEST],
    "validation": [Label.VALIDATION],
    "history": [Label.HISTORY],
}


def split(request: split_pb2.SplitRequest, call: Call) -> split_pb2.SplitResponse:
    options = {field.name: value for field, value in request.ListFields()}
    columns = dict(options.pop("columns", {}))
    if options.pop("interactions", None) is None:
        problem = "a split needs this table. Send it, with the columns user, item and perhaps timestamp."
        raise CallError(Reason.MISSING_TABLE, problem, table=engine.TABLE)
    plan = resolved(Plan(**options), call.limits)
    raw = call.table(engine.TABLE, request.interactions)
    source = request.interactions.upload_id or call.store.put(raw)
    result = engine.split(
        raw, columns, plan, call.limits, lambda labels: call.store.put_fold(labels, source, _PARTS), call.checkpoint
    )
    return split_pb2.SplitResponse(
        folds=[_fold_message(fold, call) for fold in result.folds],
        checks=checks_message(result.checks),
        provenance=provenance_message(result.provenance),
        options=plan.spelt,
        interactions_id=source,
    )


def _fold_message(fold: engine.Fold, call: Call) -> split_pb2.Fold:
    message = split_pb2.Fold(
        dropped=fold.dropped,
        cold_users=fold.cold_users,
        cold_items=fold.cold_items,
        users_too_short=fold.users_too_short,
        parts_id=fold.stored_as,
    )
    for name, part in fold.parts.items():
        upload_id = f"{fold.stored_as}.{name}"
        numbers = table_pb2.Table(upload_id=f"{upload_id}.rows")
        if call.has_room(part.rows, 32 * part.rows):
            numbers = call.reply_table(call.store.get(numbers.upload_id, name).data)
        getattr(message, name).CopyFrom(split_pb2.FoldPart(row_numbers=numbers, upload_id=upload_id, **vars(part)))
    return message
