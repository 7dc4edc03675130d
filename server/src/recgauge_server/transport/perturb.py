"""The Perturb call's request as plain types, and its result as a reply."""

import pyarrow as pa

from recgauge.v1.perturb_pb2 import PerturbRequest, PerturbResponse
from recgauge.v1.table_pb2 import Table
from recgauge_server.calls import perturb as calls
from recgauge_server.calls.call import Call
from recgauge_server.perturbation.options import PerturbOptions
from recgauge_server.tables.table import with_numbers
from recgauge_server.transport import encode
from recgauge_server.transport.options import options_from
from recgauge_server.transport.results import checks_message, provenance_message
from recgauge_server.transport.tables import ReplyTables, table_sources


def perturb(request: PerturbRequest, call: Call) -> PerturbResponse:
    options = options_from(PerturbOptions, request)
    stored = calls.perturb(table_sources(request, call.limits), dict(request.columns), options, call)
    result, tables = stored.perturbation, ReplyTables(call.store)
    fake_users = tables.message(pa.table({"user": result.fake_users}))
    rows = result.copy.data.num_rows
    copy = Table(upload_id=stored.copy_id)
    if tables.has_room(rows, result.copy.data.nbytes):
        copy = tables.message(encode.expanded(with_numbers(result.copy)))
    return PerturbResponse(
        train=copy,
        upload_id=stored.copy_id,
        fake_users=fake_users,
        sources_id=stored.sources_id,
        rows=rows,
        rows_added=result.rows_added,
        rows_changed=result.rows_changed,
        rows_dropped=result.rows_dropped,
        options=result.options.as_text,
        checks=checks_message(result.checks),
        provenance=provenance_message(result.provenance),
    )
