"""Finds what each entry of `segment_by` means."""

from recgauge_server.inputs.slices import from_items, from_test
from recgauge_server.inputs.slices.from_train import ItemPopularity, UserActivity
from recgauge_server.inputs.slices.slicer import Slicer
from recgauge_server.tables.table import Table

_BY_NAME: dict[str, type[Slicer]] = {
    "user_activity": UserActivity,
    "item_popularity": ItemPopularity,
    "fold": from_test.FoldSlicer,
    **dict.fromkeys(from_test.PERIODS, from_test.PeriodSlicer),
}
_BY_PREFIX: dict[str, type[Slicer]] = {from_items.PREFIX: from_items.ItemColumn, from_test.PREFIX: from_test.TestColumn}


def slicer_for(column: str, users: Table | None) -> type[Slicer] | None:
    """The kind of slicer that this entry asks for; None if it means a column of `users`, which wins."""
    if users is not None and (users.has(column) or users.finder.named(column)):
        return None
    return _BY_NAME.get(column) or next((kind for start, kind in _BY_PREFIX.items() if column.startswith(start)), None)
