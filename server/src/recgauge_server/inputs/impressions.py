"""Holds the systems that share the labels of one impression log to that log."""

import numpy as np

from recgauge_plugin import Flags
from recgauge_server.arrays.grouping import pick
from recgauge_server.errors import Reason
from recgauge_server.tables.coded import Rows
from recgauge_server.tables.column import Column

_CURE = "Every system must score the same impressions. If they did not, send the labels of all of them once, as test."


def refuse_other_impressions(lists: Rows, log: Rows) -> None:
    """Refuse a system's lists if they hold an impression that the log lacks, or label one differently."""
    if not len(lists):
        return

    def refuse(column: Column, rows: Flags, problem: str) -> None:
        faulty = np.zeros(len(lists.table), bool)
        faulty[pick(np.arange(len(faulty)), lists.source)] = rows
        column.refuse_rows(Reason.CONFLICTING_ROWS, faulty, problem, _CURE)

    found, at = lists.join(log)
    is_absent = np.ones(len(lists), bool)
    is_absent[found] = False
    refuse(lists.table["item"], is_absent, "{} is not in this list of the first system, whose labels serve for all")
    label = log.table["relevance"].name
    if named := lists.table.finder.named(label):
        column = lists.table.at(named[0])
        is_shown_once = np.isin(at, log.take(log.repeated).join(log)[1], invert=True)
        differs = pick(column.numbers, lists.source) != log.numbers("relevance")[at]
        refuse(column, is_shown_once & differs, "{} is not the label that the first system's log gives this impression")
