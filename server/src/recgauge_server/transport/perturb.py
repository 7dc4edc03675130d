"""The Perturb call, between its messages and the engine."""

import pyarrow as pa

from recgauge.v1.perturb_pb2 import PerturbRequest, PerturbResponse
from recgauge.v1.table_pb2 import Table
from recgauge_server.inputs.fold_data import MissingTable
from recgauge_server.perturbation import perturb as engine
from recgauge_server.perturbation.options import PerturbOptions, checked
from recgauge_server.tables.kinds import TEST, TRAIN, TableKey
from recgauge_server.tables.raw import RawTable
from recgauge_server.tables.table import with_numbers
from recgauge_server.transport import encode
from recgauge_server.transport.call import Call
from recgauge_server.transport.results import checks_message, provenance_message


def perturb(request: PerturbRequest, call: Call) -> PerturbResponse:
    given = {field.name: value for field, value in request.ListFields()}
    columns = dict(given.pop("columns", {}))
    tables: dict[TableKey, Table] = {key: given.pop(key.kind) for key in (TRAIN, TEST) if key.kind in given}
    if TRAIN not in tables:
        raise MissingTable(TRAIN)
    options = checked(PerturbOptions(**given), call.limits)
    raw = {key: call.table(key, table) for key, table in tables.items()}
    result = engine.perturb(raw, columns, options, call.limits, call.checkpoint)

    fake_users = call.reply_table(pa.table({"user": result.fake_users}))
    upload_id, rows = call.store.put(result.copy), result.copy.data.num_rows
    copy = Table(upload_id=upload_id)
    if call.has_room(rows, result.copy.data.nbytes):
        copy = call.reply_table(encode.expanded(with_numbers(result.copy)))
    growth = rows - raw[TRAIN].data.num_rows
    return PerturbResponse(
        train=copy,
        upload_id=upload_id,
        fake_users=fake_users,
        sources_id=call.store.put(RawTable(result.sources)),
        rows=rows,
        rows_added=max(growth, 0),
        rows_changed=result.rows_changed,
        rows_dropped=max(-growth, 0),
        options=result.options.as_text,
        checks=checks_message(result.checks),
        provenance=provenance_message(result.provenance),
    )
