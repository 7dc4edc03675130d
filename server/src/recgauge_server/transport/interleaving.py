"""The design `interleaving` of Compare, from its message to the engine."""

from recgauge.v1 import interleaving_pb2
from recgauge_server.calls.call import Call
from recgauge_server.calls.compare import compare_interleaved
from recgauge_server.errors import CallError, Reason
from recgauge_server.inputs.interleaved_log import LOG
from recgauge_server.options.comparing import CompareSettings
from recgauge_server.results.comparison import Comparison
from recgauge_server.transport.tables import table_source


def compare(design: interleaving_pb2.Interleaving, settings: CompareSettings, call: Call) -> Comparison:
    if not design.HasField("log"):
        raise CallError(Reason.MISSING_TABLE, "Send the log: user, request, position, item, team and the outcomes.")
    return compare_interleaved(table_source(LOG, design.log, call.limits), settings, design.missing, call)
