"""Works out the fields that a reply of version 0.1 lacks, whether it was saved or came from an older server.

Such a reply holds these facts only as prose. This is the one place where the client parses that prose.
"""

import json
import re
from typing import Any

from recgauge._tables.keys import TableKey
from recgauge.v1.evaluate_pb2 import TableSummary
from recgauge.v1.metric_pb2 import ListMetricsResponse

_ROUNDED = re.compile(r"undefined|\S*(?: \[[^]]*\])?")
_AT_USERS = re.compile(r" at (\d[\d,]*) users$")
_KIND_AND_SYSTEM = re.compile(r'(\w+) (".*")')


def upgraded_estimate(fields: dict[str, Any]) -> dict[str, Any]:
    """An estimate's fields, with `rounded` and `at_users` taken from `display` if they are absent."""
    if fields.get("rounded"):
        return fields
    rounded, at_users = _ROUNDED.match(fields["display"]), _AT_USERS.search(fields["display"])
    return {
        **fields,
        "rounded": rounded[0] if rounded else "",
        "at_users": int(at_users[1].replace(",", "")) if at_users else None,
    }


def table_key(table: TableSummary) -> TableKey:
    """A table's kind and system, taken from its name if they are absent."""
    if table.kind:
        return TableKey(table.kind, table.system or None)
    if named := _KIND_AND_SYSTEM.fullmatch(table.name):
        return TableKey(named[1], json.loads(named[2]))
    return TableKey(table.name)


def upgrade_catalog(catalog: ListMetricsResponse) -> None:
    """Fill in each metric's `tables` from its `needs`, if they are absent."""
    for metric in catalog.metrics:
        if metric.tables:
            continue
        for need in metric.needs:  # Such as "train, or items" and "test, unless predictions has a rating column".
            tables, _, exception = need.partition(", unless ")
            metric.tables.add(any_of=tables.split(", or "), optional=bool(exception))
