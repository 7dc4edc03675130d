"""The Split call, between its messages and the engine."""

import numpy as np
import pyarrow as pa

from recgauge.v1 import split_pb2, table_pb2
from recgauge_server.errors import CallError, Reason
from recgauge_server.partitions import splitting as partitioned
from recgauge_server.splitting import split as engine
from recgauge_server.splitting.labels import PARTS, rows_of
from recgauge_server.splitting.log import Log
from recgauge_server.splitting.logs import OneLog
from recgauge_server.splitting.options import SplitOptions, resolved
from recgauge_server.splitting.summary import Fold
from recgauge_server.storage.store import row_numbers
from recgauge_server.tables.kinds import INTERACTIONS
from recgauge_server.transport.call import Call
from recgauge_server.transport.results import checks_message, provenance_message


def split(request: split_pb2.SplitRequest, call: Call) -> split_pb2.SplitResponse:
    given = {field.name: value for field, value in request.ListFields()}
    columns = dict(given.pop("columns", {}))
    if given.pop("interactions", None) is None:
        problem = "a split needs this table. Send it, with the columns user, item and perhaps timestamp."
        raise CallError(Reason.MISSING_TABLE, problem, table=INTERACTIONS)
    if bool(given.pop("out", "")) != bool(request.interactions.location):
        problem = "A dataset's split is written to `out`, a new folder under --output-root. Other tables take no `out`."
        raise CallError(Reason.INVALID_REQUEST, problem)
    options = resolved(SplitOptions(**given), call.limits)
    if request.out:
        return _written(request, columns, options, call)
    raw = call.table(INTERACTIONS, request.interactions)
    source = request.interactions.upload_id or call.store.put(raw)
    inline: list[dict[str, table_pb2.Table]] = []

    def keep(fold: int, partition: int, log: Log, labels: pa.Table) -> str:
        inline.append(_small_parts(labels, call))
        return call.store.put_fold(labels, source, PARTS)

    logs = OneLog.read(engine.interactions_table(raw, columns, call.limits), options, call.checkpoint)
    result = engine.split(logs, options, keep)
    return split_pb2.SplitResponse(
        folds=[_fold_message(fold, small) for fold, small in zip(result.folds, inline, strict=True)],
        checks=checks_message(result.checks),
        provenance=provenance_message(result.provenance),
        options=options.as_text,
        interactions_id=source,
    )


def _written(
    request: split_pb2.SplitRequest, columns: dict[str, str], options: SplitOptions, call: Call
) -> split_pb2.SplitResponse:
    dataset, out = call.dataset(INTERACTIONS, request.interactions), call.engine.roots.to_write(request.out)
    result = partitioned.split_dataset(
        dataset, columns, options, out, call.limits, call.runner, call.engine.partition_rows
    )
    reply = split_pb2.SplitResponse(
        checks=checks_message(result.checks), provenance=provenance_message(result.provenance), options=options.as_text
    )
    for fold in result.folds:
        reply.folds.append(_statistics(fold))
        for name, part in fold.parts.items():
            location = str(out / fold.stored_as / name)
            numbers = table_pb2.Table(location=f"{location}_rows")
            getattr(reply.folds[-1], name).CopyFrom(
                split_pb2.FoldPart(row_numbers=numbers, location=location, **vars(part))
            )
    return reply


def _statistics(fold: Fold) -> split_pb2.Fold:
    return split_pb2.Fold(
        dropped=fold.dropped,
        cold_users=fold.cold_users,
        cold_items=fold.cold_items,
        users_too_short=fold.users_too_short,
    )


def _small_parts(labels: pa.Table, call: Call) -> dict[str, table_pb2.Table]:
    """The row numbers that fit in the reply. They are not read back from the cache, which may evict them first."""
    small, labelled = {}, labels["part"].to_numpy()
    for name in PARTS:
        flags = rows_of(labelled, name)
        if call.has_room(rows := int(np.count_nonzero(flags)), 32 * rows):
            small[name] = call.reply_table(row_numbers(labels, name, np.flatnonzero(flags)))
    return small


def _fold_message(fold: Fold, small: dict[str, table_pb2.Table]) -> split_pb2.Fold:
    message = _statistics(fold)
    message.parts_id = fold.stored_as
    for name, part in fold.parts.items():
        upload_id = f"{fold.stored_as}.{name}"
        numbers = small.get(name, table_pb2.Table(upload_id=f"{upload_id}.rows"))
        getattr(message, name).CopyFrom(split_pb2.FoldPart(row_numbers=numbers, upload_id=upload_id, **vars(part)))
    return message
