"""Says how each table was read: the columns' roles, what was made of them, and which were not read."""

from collections.abc import Sequence

from recgauge._show.blocks import Block, Remark
from recgauge.v1.evaluate_pb2 import Provenance, TableSummary

_MOST_NAMES = 6
_LONGEST_NAME = 40
_FIRST_ROLES = ("user", "item", "group")


def reading(provenance: Provenance) -> list[Block]:
    """A remark with a sentence for each table. Tables that were read alike share one."""
    tables: dict[tuple[str, str], list[str]] = {}
    for table in provenance.tables:
        tables.setdefault((how_read(table), not_read(table)), []).append(table.name)
    sentences = []
    for (read, unread), names in tables.items():
        start = f"Read {_listed(names, len(names))} as {read}" if read else f"Read nothing of {', '.join(names)}"
        sentences.append(f"{start}; not read: {unread}." if unread else f"{start}.")
    return [Remark(" ".join(sentences), minor=True)] if sentences else []


def how_read(table: TableSummary, most: int = _MOST_NAMES) -> str:
    """The columns that were read and what was made of them, as in "user=uid, group; summed per user: clicks"."""
    roles = dict(table.columns)
    if table.uses:
        roles.pop("features", None)  # The uses name them.
    in_order = [role for role in _FIRST_ROLES if role in roles] + sorted(roles.keys() - set(_FIRST_ROLES))
    used = {column for use in table.uses for column in use.columns}
    named = [column for column in table.named_columns if column not in used]
    parts = [", ".join(role if roles[role] == role else f"{role}={_short(roles[role])}" for role in in_order)]
    for use in table.uses:
        parts.append(f"{use.use}: {_listed(use.columns, use.column_count, most)}" if use.column_count else use.use)
    if named:
        names = _listed(named, len(named), most)
        parts.append(f"by name: {names}" if any(parts) else names)
    return "; ".join(filter(None, parts))


def not_read(table: TableSummary, most: int = _MOST_NAMES) -> str:
    """The columns that were not read, or the empty text if there are none."""
    return _listed(table.unread_columns, table.unread_count, most)


def _listed(names: Sequence[str], count: int, most: int = _MOST_NAMES) -> str:
    """The first few of `count` names, and the number of the others."""
    shown = [_short(name) for name in names[:most]]
    if count == len(shown):
        return ", ".join(shown)
    return f"{', '.join(shown)} and {count - len(shown):,} more" if shown else f"{count:,} in all"


def _short(name: str) -> str:
    if not name.strip():
        return "(no name)"
    return name if len(name) <= _LONGEST_NAME else name[:_LONGEST_NAME] + "..."
