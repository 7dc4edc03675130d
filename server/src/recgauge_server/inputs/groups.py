"""Reads the names of an experiment's groups, however a table or a caller spells them."""

import re
from collections.abc import Mapping, Sequence

from recgauge_plugin import Integers
from recgauge_server.errors import Reason, listed, quoted, refuse
from recgauge_server.limits import Limits
from recgauge_server.tables.column import Column
from recgauge_server.tables.null_words import NULL_WORDS

_LONGEST_NAME = 60
# A group may really be called "none": the one that got no treatment.
_NULL_GROUPS = NULL_WORDS - {"none"}


def _key(name: str) -> str:
    """A form of the name that is the same for all its spellings.

    Clients may send "a" as " A", 1 as 1.0, and TRUE as 1.
    """
    word = re.sub(r"(?<=\d)\.0+$", "", name.strip().casefold())
    return {"true": "1", "false": "0"}.get(word, word)


def fault_in(names: Sequence[str]) -> tuple[int, str] | None:
    """The first name that cannot stand for a group, and why."""
    seen: dict[str, str] = {}
    for place, name in enumerate(names):
        if not 0 < len(name.strip()) <= _LONGEST_NAME:
            return place, f"{quoted(name)} cannot name a group. Give each a name of 1 to {_LONGEST_NAME} characters."
        if _key(name) in seen:
            problem = f"{quoted(seen[_key(name)])} and {quoted(name)} look like one group."
            return place, f"{problem} Spell them alike if they are, or else name them clearly apart."
        seen[_key(name)] = name
    return None


def read_groups(column: Column, limits: Limits) -> tuple[Integers, list[str]]:
    """Each row's group, and the names in order."""
    codes, names = column.categories
    limits.check("max_systems", len(names), table=column.table)
    for code, name in enumerate(names):
        if not name.strip() or (column.from_text and name.casefold() in _NULL_GROUPS):
            cure = "Fill it in or drop the row." if not name.strip() else f"Drop the row, or rename {quoted(name)}."
            column.refuse_rows(Reason.MISSING_VALUE, codes == code, "the group is missing", cure)
    if fault := fault_in(names):
        column.refuse(Reason.INVALID_VALUE, fault[1], int((codes == fault[0]).argmax()))
    return codes, names


def as_among(name: str, names: Sequence[str]) -> str:
    """A caller's name for a group, as the data spell it."""
    return next((known for known in names if _key(known) == _key(name)), name)


def control_among(control: str, names: Sequence[str]) -> str:
    """The control: the group that the caller names, or else one called "control", or else the first."""
    if len(names) < 2:
        refuse(f"A comparison needs two groups or more, but there is only {listed(names)}.")
    found = as_among(control or "control", names)
    return found if control or found in names else names[0]


def shares_among(shares: Mapping[str, float], names: Sequence[str]) -> dict[str, float]:
    """The planned shares, under the data's names. A planned group may have no users."""
    if fault := fault_in(list(shares)):
        refuse(f"planned_shares: {fault[1]}")
    planned = {as_among(name, names): share for name, share in shares.items()}
    if planned and (unplanned := [name for name in names if name not in planned]):
        refuse(f"planned_shares names {listed(shares)}, but not {listed(unplanned)}. Give each group its share.")
    return planned
