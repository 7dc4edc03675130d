"""The Split call's request as plain types, and its result as a reply."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa

from recgauge.v1 import split_pb2, table_pb2
from recgauge_server.calls import split as calls
from recgauge_server.calls.call import Call
from recgauge_server.splitting.labels import PARTS, rows_of
from recgauge_server.splitting.options import SplitOptions
from recgauge_server.splitting.summary import Fold
from recgauge_server.storage.store import row_numbers
from recgauge_server.transport.options import options_from
from recgauge_server.transport.results import checks_message, provenance_message
from recgauge_server.transport.tables import ReplyTables, table_sources

_MOST_BYTES_PER_ROW = 32


def split(request: split_pb2.SplitRequest, call: Call) -> split_pb2.SplitResponse:
    tables = ReplyTables(call.store)
    inline: list[dict[str, table_pb2.Table]] = []
    stored = calls.split(
        table_sources(request, call.limits),
        dict(request.columns),
        options_from(SplitOptions, request),
        request.out,
        call,
        on_labels=lambda labels: inline.append(_inline_row_numbers(labels, tables)),
    )
    if stored.folder:
        folds = [_written_fold(fold, stored.folder) for fold in stored.split.folds]
    else:
        folds = [_cached_fold(fold, numbers) for fold, numbers in zip(stored.split.folds, inline, strict=True)]
    return split_pb2.SplitResponse(
        folds=folds,
        checks=checks_message(stored.split.checks),
        provenance=provenance_message(stored.split.provenance),
        options=stored.options.as_text,
        interactions_id=stored.interactions_id,
        file_format=stored.file_format,
    )


def _inline_row_numbers(labels: pa.Table, tables: ReplyTables) -> dict[str, table_pb2.Table]:
    """The row numbers of each part of a fold for which the reply has room."""
    inline, of_row = {}, labels["part"].to_numpy()
    for part in PARTS:
        flags = rows_of(of_row, part)
        rows = int(np.count_nonzero(flags))
        if tables.has_room(rows, _MOST_BYTES_PER_ROW * rows):
            inline[part] = tables.message(row_numbers(labels, part, np.flatnonzero(flags)))
    return inline


def _cached_fold(fold: Fold, inline: Mapping[str, table_pb2.Table]) -> split_pb2.Fold:
    """The message of a fold in the cache, whose parts are named by upload ids."""
    parts = {}
    for name, part in fold.parts.items():
        upload_id = f"{fold.stored_as}.{name}"
        numbers = inline.get(name, table_pb2.Table(upload_id=f"{upload_id}.rows"))
        parts[name] = split_pb2.FoldPart(row_numbers=numbers, upload_id=upload_id, **vars(part))
    return _fold_message(fold, parts, parts_id=fold.stored_as)


def _written_fold(fold: Fold, folder: Path) -> split_pb2.Fold:
    """The message of a fold that was written under `folder`, whose parts are named by locations."""
    parts = {}
    for name, part in fold.parts.items():
        location = str(folder / fold.stored_as / name)
        numbers = table_pb2.Table(location=f"{location}_rows")
        parts[name] = split_pb2.FoldPart(row_numbers=numbers, location=location, **vars(part))
    return _fold_message(fold, parts)


def _fold_message(fold: Fold, parts: Mapping[str, split_pb2.FoldPart], parts_id: str = "") -> split_pb2.Fold:
    return split_pb2.Fold(
        **parts,
        parts_id=parts_id,
        dropped=fold.dropped,
        cold_users=fold.cold_users,
        cold_items=fold.cold_items,
        users_too_short=fold.users_too_short,
    )
